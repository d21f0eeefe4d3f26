"""Many small fits in one call: a stack of problems, groups of rows, or windows that slide.

`functions` checks the arguments, `calls` describes each fit as a range of rows, and `route` chooses how to solve it.
"""

"""What is compiled for many fits.

`rows` reads the input. `groups` and `sliding` sum its Gram matrices, one to each lane of a `batch`, and `solve`
turns a batch into results, with the help of `factor`, `refine` and `least_norm`.
"""

"""The process that calls contenders, so that none of them can harm a run. `remote.py` drives it.

It may run in any Python from 3.10 on, with nothing installed and with another revision of fastreg as the
code under test. So it, and all that it imports, needs only the standard library.
"""

"""Least squares as a benchmark suite: its problems, data, peers and exact answers.

It also measures other revisions of fastreg, through `fastreg.bench.overlay`. So it reaches the library
by public names alone, and imports it only inside the functions that list or call its methods.
"""

from .cases import Budget, Case, Contender, bind, cases, contenders, load_function, skip_reason
from .problems import PROBLEMS, Problem
from .scoring import WRONG_BELOW, Instance
from .workloads import Workload, workloads

__all__ = [
    "PROBLEMS",
    "WRONG_BELOW",
    "Budget",
    "Case",
    "Contender",
    "Instance",
    "Problem",
    "Workload",
    "bind",
    "cases",
    "contenders",
    "load_function",
    "skip_reason",
    "workloads",
]

"""Least squares as a benchmark suite: its problems, data, peers and exact answers.

It also measures other revisions of fastreg, through `fastreg.bench.overlay`. So it reaches the library
by public names alone, and imports it only inside the functions that list or call its methods.
"""

from fastreg.bench.results import WRONG_BELOW

from .cases import Budget, Contender, bind, cases, contenders, function_of, skip_reason
from .columns import CORRELATED as DEFAULT_DATA
from .problems import PROBLEMS, Problem
from .scoring import Instance
from .workloads import VERSION, Workload, workloads

__all__ = [
    "DEFAULT_DATA",
    "PROBLEMS",
    "VERSION",
    "WRONG_BELOW",
    "Budget",
    "Contender",
    "Instance",
    "Problem",
    "Workload",
    "bind",
    "cases",
    "contenders",
    "function_of",
    "skip_reason",
    "workloads",
]

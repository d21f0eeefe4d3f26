"""Least squares as a benchmark suite: its problems, data, peers and exact answers.

It also measures other revisions of fastreg, through `fastreg.bench.overlay`. So it reaches the library
by public names alone, and imports it only inside the functions that list or call its methods.
"""

from fastreg.bench.results import WRONG_BELOW

from .cases import Budget, Contender, bind, cases, contenders, skip_reason
from .problems import PROBLEMS, Problem
from .scoring import Instance
from .workloads import Workload, workloads

__all__ = [
    "PROBLEMS",
    "WRONG_BELOW",
    "Budget",
    "Contender",
    "Instance",
    "Problem",
    "Workload",
    "bind",
    "cases",
    "contenders",
    "skip_reason",
    "workloads",
]

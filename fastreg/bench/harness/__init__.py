"""The catalog: what is measured, on which data, and how an answer is scored.

A commit must not set its own exam, so this package can be loaded by path from the working tree while
another revision of fastreg is installed. It uses relative imports alone, and imports `fastreg` only
inside the functions that list or call its methods.
"""

from .cases import Budget, Case, Contender, bind, cases, contenders, load_function, skip_reason
from .memory import peak_bytes
from .problems import PROBLEMS, Problem
from .scoring import WRONG_BELOW, Exam
from .workloads import Workload, workloads

__all__ = [
    "PROBLEMS",
    "WRONG_BELOW",
    "Budget",
    "Case",
    "Contender",
    "Exam",
    "Problem",
    "Workload",
    "bind",
    "cases",
    "contenders",
    "load_function",
    "peak_bytes",
    "skip_reason",
    "workloads",
]

"""What the report says about each problem and built-in contender."""

from dataclasses import replace

from fastreg.bench.functions import describe
from fastreg.bench.results import ContenderInfo
from fastreg.catalog.cases import Contender
from fastreg.catalog.columns import CORRELATED, INDEPENDENT, ONE_HOT
from fastreg.catalog.datasets import CONDITIONED, FLOAT32, LAYOUTS, RANK_DEFICIENT
from fastreg.catalog.problems import PROBLEMS
from fastreg.catalog.real_tables import REAL
from fastreg.catalog.synthetic.many import OUTLIER, SHUFFLED, TIMESTAMPS

AUTO = "fastreg's default, which chooses its route from the data."
DATA = {
    CORRELATED: "Columns with three common factors, unequal scales and large means, as real tables have.",
    INDEPENDENT: "Independent standard Gaussian columns, the easiest case.",
    ONE_HOT: "Half the columns are a full set of indicators, which sum to the intercept. The rest are Gaussian.",
    **dict.fromkeys(LAYOUTS, "The correlated data, in this form."),
    FLOAT32: "The correlated data, rounded to float32.",
    RANK_DEFICIENT: "The correlated data, with one column repeated.",
    **dict.fromkeys(CONDITIONED, "Gaussian columns, mixed to have about this condition number."),
    **{name: table.description for name, table in REAL.items()},
    **{name: f"The {kind} data, with the rows of all groups mixed." for name, kind in SHUFFLED.items()},
    OUTLIER: "Independent columns, with 1e9 in the second row of X and y.",
    TIMESTAMPS: "Independent columns, beside a constant and timestamps a second apart.",
}
# For the textbook methods that have no docstring.
TEXTBOOK = {
    "naive": "The formula in plain Python loops.",
    "comprehension": "The formula in a list comprehension.",
    "numba": "The plain loops, compiled by numba.",
    "numpy": "The formula as it is written, in numpy.",
    "numpy_left": "The formula in numpy, multiplied from the left.",
    "dot": "The dot product of the errors with themselves.",
    "cholesky": "The normal equations, by Cholesky factorisation.",
    "qr": "A QR factorisation, which never squares the condition number.",
    "svd": "The singular value decomposition, which allows dependent columns.",
    "via_gls": "GLS with weights of one.",
    "via_ols": "OLS on the whitened rows.",
    "gradient_descent": "Gradient descent on standardised columns, until it converges.",
    "adam": "Adam on standardised columns, until it converges.",
}
# For the problems whose inputs are no such table.
OWN_DATA = {
    ("mse", CORRELATED): "Values with a mean of 10, and predictions that follow them.",
    ("ols_sparse", CORRELATED): "Categories that often share their level with one another.",
    ("ols_sparse", ONE_HOT): "Independent categories, with equally common levels.",
}


def data_description(problem: str, data: str) -> str:
    """Empty for the user's own data."""
    return OWN_DATA.get((problem, data)) or DATA.get(data, "")


def _ours(name: str, method: str) -> ContenderInfo:
    from fastreg.textbook import loops
    from fastreg.textbook.registry import METHODS

    problem = PROBLEMS[name]
    if not problem.registry:
        return ContenderInfo(AUTO, problem.call)
    if method == "auto":
        return ContenderInfo(AUTO, f"fastreg.{problem.registry}({problem.arguments})")
    call = f'fastreg.{problem.registry}({problem.arguments}, method="{method}")'
    info = describe(METHODS[problem.registry][method].function, call)
    if method in ("naive", "numba") and hasattr(loops, problem.registry):  # both only wrap the same loops
        info.source = describe(getattr(loops, problem.registry)).source
    return replace(info, description=info.description or TEXTBOOK.get(method, ""))


def _peer(name: str, method: str) -> ContenderInfo:
    peer = PROBLEMS[name].peers[method]
    source = describe(peer.lines).source if peer.lines else ""
    return ContenderInfo(peer.description, peer.call, source)


def contender_info(problem: str, contender: Contender) -> ContenderInfo:
    info = (_peer if contender.kind == "peer" else _ours)(problem, contender.name)
    cost = contender.cost
    return replace(info, cost=str(cost), n_power=cost.n, p_power=cost.p) if cost else info

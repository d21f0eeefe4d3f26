"""A run whose every time and count of digits is known by construction."""

from fastreg.bench.complexity import fit_all
from fastreg.bench.results import THREAD_SWEEP, ContenderInfo, ProblemInfo, Result, Run

HOSTILE = "_<b>$x^$</b>|[a](b)'\"</script>"
# Each method's kind, its time, and its digits at a condition number of 10**k.
METHODS = {
    "auto": ("fastreg", lambda n, p: 2e-5 + 1e-10 * n * p * p, lambda k: 15),
    "naive": ("fastreg", lambda n, p: 1e-7 * n * p * p, lambda k: max(14 - 2 * k, 0)),
    "normal_equations": ("peer", lambda n, p: 4e-6 + 4e-10 * n * p * p, lambda k: max(14 - 2 * k, 0)),
    "gelsy": ("peer", lambda n, p: 1e-5 + 1e-9 * n * p * p, lambda k: 15 - k),
    HOSTILE: ("user", lambda n, p: 1e-6, lambda k: 2),
}


def entries(n, p, power=0, **details):
    for method, (kind, cost, accuracy) in METHODS.items():
        time, digits = cost(n, p), accuracy(power)
        yield Result(
            *("ols", method, n, p, "ok" if digits >= 6 else "wrong", time, digits, kind),
            samples=[0.98 * time, time, 1.02 * time],
            spread=[0.99 * time, 1.01 * time],
            operations=n * p * p,
            input_bytes=8 * n * p,
            peak_bytes=4 * n * p,
            **details,
        )


def planted_run():
    sizes = [(n, 8) for n in (100, 1000, 10_000, 100_000)] + [(1000, p) for p in (2, 32, 128)]
    results = [result for size in sizes for result in entries(*size, data="correlated")]
    for power in (1, 8):
        results += entries(50, 10, power, data=f"condition 1e{power}", condition=10.0**power)
    for threads in (1, 2):
        results += entries(9000, 20, data=THREAD_SWEEP, threads=threads)
    for order in ("random", HOSTILE):
        for method, time in (("mine", 0.003), ("builtin", 0.001 if order == "random" else 0.006)):
            results.append(Result("sort", method, None, None, "ok", time, None, parameters={"order": order}))

    contenders = {
        method: ContenderInfo(f"About {method}", f"solve({method!r})", f"def solve():\n    return {method!r}")
        for method in METHODS
    }
    problems = {"ols": ProblemInfo("Least squares", contenders, {"correlated": HOSTILE})}
    machine = {"cpu": HOSTILE, "bytes_per_second": 1e10, "flops_per_second": 2e10}
    compilation = [{"problem": "ols", "method": "auto", "seconds": 1.5, "compiled": True}]
    return Run(results, machine, fit_all(results), compilation, problems=problems)

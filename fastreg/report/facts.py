"""What a run says of its machine and of compiling."""

from fastreg.bench import advice, tables, units
from fastreg.bench.results import Run
from fastreg.bench.text import Table


def short_commit(commit: str) -> str:
    digest, dash, state = commit.partition("-")
    return digest[:8] + dash + state


def subtitle(run: Run) -> str:
    parts = (run.machine.get("source"), run.suite, run.machine.get("cpu"), run.machine.get("date"))
    return " · ".join(str(part) for part in (*parts, run.commit and short_commit(run.commit)) if part)


def _noise(noise: dict[str, float]) -> str:
    return (
        f"a timing's quartiles lie {noise['median']:.1%} apart at the median, "
        f"and over {noise['p90']:.0%} apart in the worst tenth"
    )


def machine(run: Run) -> Table:
    facts, noise = run.machine, run.machine.get("noise")
    bandwidth, rate = facts.get("bytes_per_second"), facts.get("flops_per_second")
    coretype, memory, seconds = (facts.get(name) for name in ("blas_coretype", "memory_bytes", "run_seconds"))
    rows = {
        "Source": facts.get("source"),
        "Suite": run.suite,
        "Commit": run.commit,
        "Date": facts.get("date"),
        "Processor": facts.get("cpu"),
        "Usable cores": facts.get("cores"),
        "Threads, for every contender": facts.get("threads"),
        "Memory": memory and units.memory(memory),
        "System": facts.get("system"),
        "BLAS": facts.get("blas"),
        "OPENBLAS_CORETYPE": coretype
        and f"{coretype}: it overrides OpenBLAS's choice, and may slow the peers",
        "Memory bandwidth": bandwidth and f"{units.memory(bandwidth)}/s",
        "Matrix-product rate": rate and f"{units.figure(rate / 1e9)} GFLOP/s",
        "Versions": ", ".join(f"{name} {version}" for name, version in facts.get("versions", {}).items()),
        "Measured for": seconds and f"{seconds} s",
        "Noise": noise and _noise(noise),
        "Other programs": "other_load" in facts and f"kept {facts['other_load']:.2f} cores busy on average",
        "Not timings, so not shown": ", ".join(facts.get("left_out", ())),
    }
    return Table((), [(name, str(value)) for name, value in rows.items() if value], "<<")


def compilation(run: Run) -> Table:
    rows = [
        (
            str(entry["problem"]),
            str(entry["method"]),
            units.duration(entry["seconds"]),
            "compiled" if entry["compiled"] else "loaded from numba's cache",
        )
        for entry in run.compilation
    ]
    return Table(("Problem", "Method", "Time", "How"), rows, "<<><")


def check(run: Run) -> None:
    """Raise if a loaded run's records cannot be shown, before anything is written."""
    machine(run)
    compilation(run)
    advice.cautions(run)
    tables.exponents(run.complexity)
    if run.table:
        tables.data_facts(run.table)
        tables.coefficients(run.table)

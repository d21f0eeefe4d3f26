"""The sections that restate a run's records: the machine, the user's table, exponents, memory, compiling."""

from fastreg.bench import terminal, units
from fastreg.bench.ranking import grouped
from fastreg.bench.results import Run

from .blocks import Section, Table


def machine(run: Run) -> Section:
    facts, noise = run.machine, run.machine.get("noise")
    bandwidth, rate = facts.get("bytes_per_second"), facts.get("flops_per_second")
    rows = {
        "Source": facts.get("source"),
        "Date": facts.get("date"),
        "Processor": facts.get("cpu"),
        "Usable cores": facts.get("cores"),
        "Threads, for every contender": facts.get("threads"),
        "Memory": facts.get("memory_bytes") and units.memory(facts["memory_bytes"]),
        "System": facts.get("system"),
        "BLAS": facts.get("blas"),
        "OPENBLAS_CORETYPE": facts.get("blas_coretype")
        and f"{facts['blas_coretype']}: it overrides OpenBLAS's own choice, and may slow the peers",
        "Memory bandwidth": bandwidth and f"{units.memory(bandwidth)}/s",
        "Matrix-product rate": rate and f"{units.figure(rate / 1e9)} GFLOP/s",
        "Versions": ", ".join(f"{name} {version}" for name, version in facts.get("versions", {}).items()),
        "Measured for": facts.get("run_seconds") and f"{facts['run_seconds']} s",
        "Noise": noise
        and f"{'quiet' if noise['p90'] < 0.15 else 'noisy'}: a timing's quartiles lie {noise['median']:.1%} "
        f"apart at the median, and over {noise['p90']:.0%} apart in the worst tenth",
        "Other programs": "other_load" in facts and f"kept {facts['other_load']:.2f} cores busy on average",
    }
    known = [(name, str(value)) for name, value in rows.items() if value]
    return Section("Machine", [Table(("", ""), "<<", known)])


def user_table(run: Run) -> list[Section]:
    if not run.table:
        return []
    coefficients = Table(("Column", "Coefficient"), "<>", terminal.coefficient_rows(run.table))
    return [Section("Your data", [*terminal.table_facts(run.table), coefficients])]


def exponents(run: Run, problem: str) -> list[Table]:
    found = [row for row in run.complexity if row.problem == problem]
    rows = [
        (
            row.method,
            row.declared or units.NOTHING,
            units.exponent(row.n_exponent, row.n_interval),
            units.exponent(row.p_exponent, row.p_interval),
            row.note or "",
        )
        for row in found
    ]
    header = ("Method", "Declared cost", "Exponent in N", "Exponent in P", "Note")
    return [Table(header, "<<<<<", rows, "Measured exponents, with 95% intervals")] if rows else []


def memory(run: Run) -> list[Section]:
    measured = [r for r in run.results if r.timed and r.peak_bytes is not None and r.data != "thread sweep"]
    tables = []
    for problem, group in list(grouped(measured, lambda result: result.problem).items())[:2]:
        contest = terminal.featured(group, favour_yours=False)[-1]
        rows = [
            (
                r.method,
                units.memory(r.peak_bytes),
                f"{(r.peak_bytes or 0) / r.input_bytes:.2f}" if r.input_bytes else "",
            )
            for r in sorted(contest.results, key=lambda result: result.peak_bytes or 0)
        ]
        caption = f"{problem}, {units.shape(contest.first)}"
        tables.append(Table(("Method", "Peak memory", "Copies of the input"), "<>>", rows, caption))
    text = (
        "What one call allocates at its peak, without its inputs or any set-up. Every ranking "
        "gives it too. Under 2 MB, what a compiled library allocates for itself is not seen."
    )
    return [Section("Peak memory", [text, *tables])] if tables else []


def compilation(run: Run) -> list[Section]:
    rows = [
        (
            entry["problem"],
            entry["method"],
            units.duration(entry["seconds"]),
            "compiled" if entry["compiled"] else "loaded from numba's cache",
        )
        for entry in run.compilation
    ]
    text = (
        "Paid once, and part of no timing in this report. Methods share kernels, so each is charged for "
        "those that it was the first to need. A full run starts from an empty cache."
    )
    table = Table(("Problem", "Method", "Time", "How"), "<<><", rows)
    return [Section("Compile time", [text, table])] if rows else []


def check(run: Run) -> None:
    """Raise if a loaded run's records cannot be shown, before anything is written."""
    machine(run)
    terminal.cautions(run)
    user_table(run)
    compilation(run)
    for problem in {row.problem for row in run.complexity}:
        exponents(run, problem)

"""How close each method comes to the machine's measured memory bandwidth and matrix-product rate."""

from typing import Any, NamedTuple

from matplotlib.lines import Line2D

from fastreg.bench import units
from fastreg.bench.ranking import Problem, grouped
from fastreg.bench.results import Result
from fastreg.bench.text import Table, clipped

from . import palette, style


class Work(NamedTuple):
    result: Result
    operations: float
    input_bytes: float


class Roofline(NamedTuple):
    svg: str
    caption: str
    table: Table


def _largest(problem: Problem) -> dict[str, list[Work]]:
    """Each method's work at the end of each main sweep, or else in the featured contest."""
    # A function that declares no cost is credited with the least work that any method declares.
    declared = grouped((r for r in problem.results if r.operations), lambda result: result.workload)
    least = {workload: min(r.operations or 0 for r in group) for workload, group in declared.items()}
    ends: list[Result] = []
    for results in [sweep.results for sweep in problem.main_sweeps] or [problem.featured.timed]:
        ends += {r.method: r for r in results if r.workload in least}.values()
    works = (Work(r, r.operations or least[r.workload], r.input_bytes) for r in ends if r.input_bytes)
    return grouped(works, lambda work: work.result.method)


def _share(work: Work, bandwidth: float, rate: float) -> tuple[float, str]:
    reading, computing = work.input_bytes / bandwidth, work.operations / rate
    return max(reading, computing) / work.result.time, "memory" if reading > computing else "compute"


def _table(largest: dict[str, list[Work]], bandwidth: float, rate: float) -> Table:
    rows = []
    shares = {method: _share(works[0], bandwidth, rate) for method, works in largest.items()}
    for method in sorted(largest, key=lambda method: shares[method], reverse=True):
        row = [method]
        for work in (largest[method][0], largest[method][-1]):
            share, bound = _share(work, bandwidth, rate)
            percent = f"{100 * share:.0f}" if share > 0.1 else f"{100 * share:.2g}"
            row += [units.size(work.result), f"{percent}% of {bound}"]
        rows.append(row)
    header = ("Method", "Tallest input", "Share of the limit", "Widest input", "Share of the limit")
    return Table(header, rows, "<<><>")


def draw(problem: Problem, machine: dict[str, Any], colours: dict[str, str]) -> Roofline | None:
    """None without the machine's limits and declared costs, which `fastreg bench` records."""
    bandwidth, rate = machine.get("bytes_per_second"), machine.get("flops_per_second")
    largest = _largest(problem)
    if not (bandwidth and rate and largest):
        return None

    axes = style.canvas()
    shown = [method for method in colours if method in largest][: palette.MAX_LINES]
    handles, intensities = [], [rate / bandwidth]
    for method in shown:
        x = [work.operations / work.input_bytes for work in largest[method]]
        y = [work.operations / work.result.time / 1e9 for work in largest[method]]
        handles += axes.plot(x, y, "o", color=colours[method])
        intensities += x
    roof = [min(intensities) / 2, rate / bandwidth, max(intensities) * 2]
    axes.plot(roof, [min(rate, x * bandwidth) / 1e9 for x in roof], color=palette.INK)
    handles.append(Line2D([], [], color=palette.INK))
    style.legend(axes, handles, [*(clipped(method, 20) for method in shown), "the limit"])
    axes.set(xlabel="operations per byte of input", ylabel="GFLOP/s")
    style.logarithmic(axes, "x")
    style.logarithmic(axes, "y")
    style.title(axes, f"{problem.name}: roofline")

    caption = (
        f"This machine read memory at {units.memory(bandwidth)}/s and multiplied matrices at "
        f"{units.figure(rate / 1e9)} GFLOP/s. A method's limit is the longer of reading its input once and "
        "doing its declared operations at that rate. A share can pass 100% where the input fits in cache, "
        "or where a kernel uses wider instructions than the BLAS does."
    )
    return Roofline(style.svg(axes.figure), caption, _table(largest, bandwidth, rate))

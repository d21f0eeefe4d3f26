# mypy: disable-error-code="operator,arg-type,type-var,return-value"
"""How close each method comes to the machine's measured memory bandwidth and matrix-product rate."""

from matplotlib.lines import Line2D

from fastreg.bench import units
from fastreg.bench.ranking import grouped, sweep
from fastreg.bench.results import Result, Run

from .blocks import Section, Table
from .style import Styles, canvas, finish, logarithmic


def _largest(results: list[Result]) -> dict[str, list[Result]]:
    """Each method's tallest and widest input, or else the largest that it ran on."""
    usable = [r for r in results if r.timed and r.input_bytes and r.data != "thread sweep"]
    series = [found for axis in "np" if (found := sweep(usable, axis))] or [
        sorted(usable, key=lambda r: r.n * r.p)
    ]
    ends = [own[-1] for found in series for own in grouped(found, lambda result: result.method).values()]
    return grouped(ends, lambda result: result.method)


def roofline(run: Run, styles: Styles) -> list[Section]:
    bandwidth, rate = run.machine.get("bytes_per_second"), run.machine.get("flops_per_second")
    results = [result for result in run.results if result.problem == run.results[0].problem]
    # A function that declares no cost is credited with the least work that any method declares.
    least = {
        workload: min(result.operations or 0 for result in group)
        for workload, group in grouped((r for r in results if r.operations), lambda r: r.workload).items()
    }
    points = _largest([result for result in results if result.workload in least])
    if not (bandwidth and rate and points):
        return [
            Section(
                "Roofline", ["It needs the machine's limits and declared costs, which fastreg bench records."]
            )
        ]

    problem = results[0].problem
    axes = canvas(f"{problem}: roofline", "operations per byte of input", "GFLOP/s")
    rows, intensities = [], [rate / bandwidth]
    for method, own in points.items():
        cells = []
        for result in own:
            operations, size = result.operations or least[result.workload], result.input_bytes or 1
            intensities.append(operations / size)
            axes.plot(operations / size, operations / result.time / 1e9, **styles.line(method, markersize=7))
            reading, computing = size / bandwidth, operations / rate
            share = max(reading, computing) / result.time
            bound = "memory" if reading > computing else "compute"
            percent = f"{100 * share:.0f}" if share > 0.1 else f"{100 * share:.2g}"
            cells.append((share, units.shape(result), f"{percent}% of {bound}"))
        rows.append((cells[0][0], (method, *(text for cell in (cells[0], cells[-1]) for text in cell[1:]))))
    roof = [min(intensities) / 2, rate / bandwidth, max(intensities) * 2]
    axes.plot(roof, [min(rate, x * bandwidth) / 1e9 for x in roof], color="#555555", linewidth=2)
    logarithmic(axes, "x")
    logarithmic(axes, "y")
    rows.sort(reverse=True)
    limit = Line2D([], [], color="#555555", linewidth=2, label="the limit")
    styles.legend(axes, [row[0] for _, row in rows], [limit], linestyle="none", markersize=6)

    text = (
        f"This machine read memory at {units.memory(bandwidth)}/s and multiplied matrices at "
        f"{units.figure(rate / 1e9)} GFLOP/s. A method's limit is the longer of reading its input once and "
        "doing its declared operations at that rate. A share can pass 100% where the input fits in cache, "
        "or where a kernel uses wider instructions than the BLAS does."
    )
    header = ("Method", "Tallest input", "Share of the limit", "Widest input", "Share of the limit")
    table = Table(header, "<<><>", [row for _, row in rows])
    return [Section("Roofline", [text, [finish(axes, problem, "roofline")], table])]

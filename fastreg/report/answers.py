# mypy: disable-error-code="operator,arg-type,type-var,return-value"
"""The sections that draw conclusions: how `auto` compares with its peers, and why methods differ."""

from fastreg.bench import terminal, units
from fastreg.bench.ranking import Contest, contests, grouped
from fastreg.bench.results import Result, Run

from .blocks import Section, Table

MOST_LOSSES = 20


def recommendation(run: Run) -> Section:
    text = (
        "The fastest method that is still right, which means at least 6 correct digits. "
        "The lead is the next right method's time over the winner's."
    )
    if not any(result.digits is not None for result in run.results):
        text = "The fastest method. This source scored no answers, so the winners may be wrong."
    advice = Table(terminal.ADVICE_HEADER, "<<<<<", terminal.advice_rows(run.results))
    section = Section("What to use", [*terminal.cautions(run), text, advice])
    if troubles := terminal.troubles(run.results):
        section.blocks.append(Table(("Absent, failed or wrong",), "<", [(line,) for line in troubles]))
    return section


def _duel(contest: Contest) -> tuple[float, tuple[str, ...]] | None:
    """The fastest right peer's time over auto's, and the table row that says so."""
    auto, peers = contest.of("auto"), [r for r in contest.results if r.kind == "peer" and r.timed]
    if not auto or not peers:
        return None
    best = peers.pop(0) if peers[0].status == "ok" else None
    ratio = best.time / auto.time if best else float("inf")
    verdict = units.times(ratio) + " (a loss)" * (ratio < 1) if best else units.NOTHING
    others = (
        f"{r.method} {units.times(r.time / auto.time)}" + " (wrong)" * (r.status != "ok") for r in peers
    )
    return ratio * (auto.status == "ok"), (
        *(auto.problem, units.shape(auto), units.duration(auto.time), units.digits(auto.digits)),
        f"{best.method}, {units.duration(best.time)}" if best else "none is right",
        verdict if auto.status == "ok" else "auto is wrong",
        ", ".join(others),
    )


def against_peers(run: Run) -> list[Section]:
    duels = [(contest.first, *duel) for contest in contests(run.results) if (duel := _duel(contest))]
    if not duels:
        return []
    quoted = [row for first, _, row in duels if first.headline]
    for problem in () if quoted else dict.fromkeys(first.problem for first, *_ in duels):
        own = [duel for duel in duels if duel[0].problem == problem]
        quoted.append(max(own, key=lambda duel: (duel[0].data == "synthetic", duel[0].n, duel[0].p))[2])
    header = ("Problem", "Size", "auto", "Digits", "Fastest right peer", "Peer / auto", "Other peers / auto")
    losses = [row[:-1] for _, ratio, row in sorted(duels, key=lambda duel: duel[1]) if ratio < 1]
    text = (
        f"auto is fastreg's default. Of the {len(duels)} workloads on which both it and a peer were timed, "
        f"a right peer was faster on {len(losses) or 'none'}."
    )
    section = Section("auto against its peers", [text, Table(header, "<<>><><", quoted)])
    if losses:
        caption = "Every loss" if len(losses) <= MOST_LOSSES else f"The {MOST_LOSSES} worst losses"
        section.blocks.append(Table(header[:-1], "<<>><>", losses[:MOST_LOSSES], caption))
    return [section]


def _largest_with(run: Run, problem: str, *methods: str) -> list[Result]:
    """The methods' results on the heaviest workload that all of them got right."""
    wanted = (r for r in run.results if r.problem == problem and r.method in methods and r.status == "ok")
    groups = grouped(wanted, lambda result: result.workload).values()
    complete = [group for group in groups if len({r.method for r in group}) == len(group) == len(methods)]
    largest = max(complete, key=lambda group: group[0].n * group[0].p ** 2, default=[])
    return sorted(largest, key=lambda result: methods.index(result.method))


def _brackets(run: Run) -> list[Section]:
    if not (pair := _largest_with(run, "ols", "numpy", "numpy_left")):
        return []
    right, left = pair
    n, p = right.n, right.p
    text = (
        "Both form X'X and invert it. (X'X)⁻¹(X'y) then reduces y to P numbers and multiplies those by the "
        f"inverse: 2NP + 2P² operations, {2 * n * p + 2 * p * p:,} at {units.shape(right)}. ((X'X)⁻¹X')y "
        f"first multiplies the inverse by all of X': 2NP² + 2NP operations, {2 * n * p * (p + 1):,} here, "
        f"and it writes and rereads a P × N matrix of {units.memory(8 * n * p)}. In this run the first "
        f"(numpy) took {units.duration(right.time)} and the second (numpy_left) {units.duration(left.time)}, "
        f"{units.times(left.time / right.time)} as long."
    )
    return [Section("Why ((X'X)⁻¹X')y costs more than (X'X)⁻¹(X'y)", [text], level=3)]


def _loops(run: Run) -> list[Section]:
    for problem, unit in (("mse", "value"), ("ols", "row")):
        slow, fast = (
            _largest_with(run, problem, "naive", "numpy"),
            _largest_with(run, problem, "numpy", "auto"),
        )
        if not (slow and fast):
            continue
        naive, numpy, large, fused = (units.duration(result.time / result.n) for result in slow + fast)
        text = (
            f"For {problem} at {units.shape(slow[0])}, the Python loop took {naive} a {unit} and numpy "
            f"{numpy}, a ratio of {units.times(slow[0].time / slow[1].time)}. The interpreter dispatches "
            "every operation and boxes every number; numpy pays that once per array. But numpy finishes one "
            "operation on the whole array before it starts the next, so the data passes through memory "
            "several times. A fused kernel reads each value once and keeps the rest in registers. At "
            f"{units.shape(fast[0])}, numpy took {large} a {unit} and auto {fused}, a ratio of "
            f"{units.times(fast[0].time / fast[1].time)}."
        )
        if None not in (peaks := [result.peak_bytes for result in fast]):
            text += f" numpy allocated {units.memory(peaks[0])}, and auto {units.memory(peaks[1])}."
        return [Section("Why a Python loop loses to numpy, and numpy to a fused kernel", [text], level=3)]
    return []


def explanations(run: Run) -> list[Section]:
    found = _brackets(run) + _loops(run)
    return [Section("Explanations"), *found] if found else []

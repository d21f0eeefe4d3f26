"""A comparison as a terminal table, as JSON, and as Markdown for a pull request."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from fastreg.bench import machine, units
from fastreg.bench.folder import Folder
from fastreg.bench.gate.checkout import Side
from fastreg.bench.gate.compare import Comparison
from fastreg.bench.gate.verdicts import CONFIDENCE, Exit, Judgement, Observation, exit_status
from fastreg.bench.ranking import grouped
from fastreg.bench.text import first_few, printable, table

FILES = ("check.json", "check.md")
OUTCOMES = {Exit.PASSED: "passed", Exit.FAILED: "failed", Exit.CANNOT_JUDGE: "could not judge"}
MAX_SHOWN_RATIO = 1e6
HEADER = ("case", "base", "head", "ratio", "interval", "verdict", "notes")
PROFILE_HEADER = ("case", "function", "base", "head")
PROFILE_TITLE = "The functions whose own time grew most, for one call under a profiler:"


def label(side: Side) -> str:
    if side.commit is None:
        return side.label
    is_hash = side.commit.startswith(side.label)
    return f"{side.label:.12}" if is_hash else f"{side.label} ({side.commit:.8})"


def row(judgement: Judgement) -> tuple[str, ...]:
    trial, ratio = judgement.trial, judgement.ratio
    notes = [f"{name}: {figures}" for name, figures in judgement.worse.items()] + [judgement.note]
    return (
        trial.case.name,
        *map(units.duration, trial.seconds()),
        f"{ratio.estimate:.3f}" if ratio else units.NOTHING,
        f"{ratio.low:.3f} to {ratio.high:.3f}" if ratio and ratio.high < MAX_SHOWN_RATIO else units.NOTHING,
        judgement.verdict,
        "; ".join(filter(None, notes)),
    )


def _is_plain(judgement: Judgement) -> bool:
    return judgement.verdict == "same" and not judgement.fails and not judgement.note


def split(comparison: Comparison) -> tuple[list[Judgement], list[Judgement]]:
    """The cases that need no attention, and the others, with the failing ones first."""
    judgements = sorted(comparison.judgements(), key=lambda each: (not each.fails, not each.doubtful))
    plain = [each for each in judgements if _is_plain(each)]
    return plain, [each for each in judgements if not _is_plain(each)]


def summary(comparison: Comparison) -> list[str]:
    judgements = comparison.judgements()
    counts = Counter(each.verdict for each in judgements)
    counts.update(f"with {name}" for each in judgements for name in each.worse)
    tally = ", ".join(f"{count} {name}" for name, count in counts.most_common())
    pairs = units.counted(comparison.pairs, "pair")
    lines = [
        f"{units.counted(len(judgements), 'case')}: {tally}.",
        f"Threshold {100 * comparison.rules.threshold:g}%, {pairs} of processes, "
        f"{comparison.measure_seconds:.0f} s after {comparison.build_seconds:.0f} s of building. "
        f"A ratio is head over base, with a {CONFIDENCE:.0%} interval.",
    ]
    if exit_status(judgements) == Exit.CANNOT_JUDGE:
        lines.append(
            "Run it again with --filter on the inconclusive cases, or with a longer --time-limit."
            if any(each.doubtful for each in judgements)
            else "No case ran on both sides, so nothing was compared."
        )
    return lines


def remarks(comparison: Comparison) -> list[str]:
    """What the run did not judge. They hold names from the code under test."""
    by_reason = grouped(comparison.skipped, comparison.skipped.get)
    left_out = [f"Not judged ({reason}): {first_few(names)}." for reason, names in by_reason.items()]
    return left_out + comparison.notes


def profile_rows(judgements: list[Judgement]) -> list[tuple[str, ...]]:
    return [
        (each.trial.case.name, times.function, units.duration(times.base or None), units.duration(times.head))
        for each in judgements
        for times in each.trial.profile
    ]


def terminal(comparison: Comparison) -> str:
    plain, notable = split(comparison)
    base, head = map(label, comparison.sides)
    parts = [table(HEADER, list(map(row, plain + notable[::-1])), "<>>>><<")]  # the end stays on screen
    if grown := profile_rows(notable):
        parts.append(f"{PROFILE_TITLE}\n{table(PROFILE_HEADER, grown, '<<>>')}")
    outcome = OUTCOMES[exit_status(comparison.judgements())].capitalize()
    closing = [*remarks(comparison), f"{outcome}: {head} against {base}.", *summary(comparison)]
    return "\n\n".join([*parts, "\n".join(map(printable, closing))])


def code(text: str) -> str:
    """Names and error messages come from the code under test, and must stay text."""
    return "`" + printable(" ".join(text.split())).replace("`", "'").replace("|", "\\|") + "`" if text else ""


def markdown_rows(rows: Iterable[Sequence[str]]) -> list[str]:
    return ["", *("| " + " | ".join(cells) + " |" for cells in rows), ""]


def markdown_table(judgements: list[Judgement]) -> list[str]:
    rows: list[tuple[str, ...]] = [HEADER, ("---", *["--:"] * 4, "---", "---")]
    for each in judgements:
        name, *figures, verdict, notes = row(each)
        rows.append((code(name), *figures, f"**{verdict}**" if each.fails else verdict, code(notes)))
    return markdown_rows(rows)


def markdown(comparison: Comparison) -> str:
    plain, notable = split(comparison)
    base, head = (code(label(side)) for side in comparison.sides)
    lines = [f"## fastreg check: {OUTCOMES[exit_status(comparison.judgements())]}", ""]
    lines += [f"{head} against {base}.", *summary(comparison)]
    for remark in remarks(comparison):
        lines += ["", code(remark)]
    if notable:
        lines += markdown_table(notable)
    if grown := profile_rows(notable):
        rows = [(code(case), code(function), *figures) for case, function, *figures in grown]
        lines += ["", PROFILE_TITLE, *markdown_rows([PROFILE_HEADER, ("---", "---", "--:", "--:"), *rows])]
    if plain:
        lines += ["", f"<details><summary>{units.counted(len(plain), 'case')} stayed the same</summary>"]
        lines += [*markdown_table(plain), "</details>"]
    return "\n".join(lines) + "\n"


def side_record(seen: Observation, seconds: float | None) -> dict[str, Any]:
    kept = {name: getattr(seen, name) for name in ("absent", "error", "digits", "peak_bytes")}
    return kept | {"seconds": seconds}


def record(judgement: Judgement) -> dict[str, Any]:
    trial, ratio = judgement.trial, judgement.ratio
    case, (base_seconds, head_seconds) = trial.case, trial.seconds()
    return {
        "name": case.name,
        "problem": case.workload.problem,
        "method": case.method,
        "n": case.workload.n,
        "p": case.workload.p,
        "parameters": dict(case.workload.parameters),
        "data": case.workload.data,
        "threaded": case.threaded,
        "verdict": judgement.verdict,
        "fails": judgement.fails,
        "ratio": ratio.estimate if ratio else None,
        "interval": [ratio.low, ratio.high] if ratio and len(trial.log_ratios) > 1 else None,
        "pair_ratios": [math.exp(value) for value in trial.log_ratios],
        "worse": judgement.worse,
        "note": judgement.note,
        "profile": [times._asdict() for times in trial.profile],
        "base": side_record(trial.base, base_seconds),
        "head": side_record(trial.head, head_seconds),
    }


def save(folder: Path, status: Exit, fields: dict[str, Any], page: str) -> None:
    document = {"format": 1, "exit": status, "outcome": OUTCOMES[status], **fields}
    texts = json.dumps(document, indent=1, allow_nan=False) + "\n", page
    contents = (text.encode(errors="replace") for text in texts)
    Folder(folder).write(dict(zip(FILES, contents, strict=True)))


def save_comparison(folder: Path, comparison: Comparison) -> None:
    base, head = ({"revision": side.label, "commit": side.commit} for side in comparison.sides)
    fields = {
        "base": base,
        "head": head,
        "threshold": comparison.rules.threshold,
        "pairs": comparison.pairs,
        "build_seconds": round(comparison.build_seconds, 1),
        "measure_seconds": round(comparison.measure_seconds, 1),
        "machine": machine.describe(machine.usable_cores()),
        "skipped": list(comparison.skipped),
        "notes": comparison.notes,
        "cases": list(map(record, comparison.judgements())),
    }
    save(folder, exit_status(comparison.judgements()), fields, markdown(comparison))


def save_refusal(folder: Path, reason: str) -> None:
    """So that an earlier run's verdict is never taken for this one's."""
    page = f"## fastreg check: {OUTCOMES[Exit.CANNOT_JUDGE]}\n\n{code(reason)}\n"
    save(folder, Exit.CANNOT_JUDGE, {"error": reason, "cases": []}, page)

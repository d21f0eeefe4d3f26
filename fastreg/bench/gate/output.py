"""A comparison as a terminal table, as JSON, and as Markdown for a pull request."""

import json
import math
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fastreg.bench import machine, units
from fastreg.bench.folder import Folder
from fastreg.bench.gate.checkout import Side
from fastreg.bench.gate.compare import Comparison
from fastreg.bench.gate.verdicts import CONFIDENCE, Judgement, exit_status
from fastreg.bench.terminal import aligned

FILES = ("check.json", "check.md")
OUTCOMES = ("passed", "failed", "could not judge")
HEADER = ("case", "base", "head", "ratio", "interval", "verdict", "notes")


def label(side: Side) -> str:
    named = side.commit and not side.commit.startswith(side.label)
    return f"{side.label} ({side.commit:.8})" if named else f"{side.label:.12}"


def row(judgement: Judgement) -> tuple[str, ...]:
    trial, ratio = judgement.trial, judgement.ratio
    notes = [f"{name}: {figures}" for name, figures in judgement.worse.items()] + [judgement.note]
    return (
        trial.case.name,
        *map(units.duration, trial.seconds()),
        f"{ratio.estimate:.3f}" if ratio else units.NOTHING,
        f"{ratio.low:.3f} to {ratio.high:.3f}" if ratio and ratio.high < 1e6 else units.NOTHING,
        judgement.verdict,
        "; ".join(filter(None, notes)),
    )


def split(comparison: Comparison) -> tuple[list[Judgement], list[Judgement]]:
    """The cases that need no attention, and the others, with the failing ones first."""
    judgements = sorted(comparison.judgements(), key=lambda each: (not each.fails, not each.doubtful))
    plain = [each for each in judgements if each.verdict == "same" and not each.fails]
    return plain, [each for each in judgements if each.verdict != "same" or each.fails]


def summary(comparison: Comparison) -> list[str]:
    judgements = comparison.judgements()
    counts = Counter(each.verdict for each in judgements)
    counts.update(f"with {name}" for each in judgements for name in each.worse)
    lines = [
        f"{len(judgements)} cases: {', '.join(f'{count} {name}' for name, count in counts.most_common())}.",
        f"Threshold {100 * comparison.threshold:g}%, {comparison.pairs} pairs of processes, "
        f"{comparison.measure_seconds:.0f} s after {comparison.build_seconds:.0f} s of building. "
        f"A ratio is head over base, with a {CONFIDENCE:.0%} interval.",
    ]
    if comparison.skipped:
        lines.append(f"Left out {len(comparison.skipped)} sizes as too slow to time; check.json lists them.")
    if exit_status(judgements) == 2:
        lines.append("Run it again with --filter on the inconclusive cases, or with a longer --time-limit.")
    return lines


def terminal(comparison: Comparison) -> str:
    plain, notable = split(comparison)
    base, head = map(label, comparison.sides)
    table = aligned([HEADER, *map(row, plain + notable[::-1])], "<>>>><<")  # the end stays on screen
    outcome = OUTCOMES[exit_status(comparison.judgements())].capitalize()
    return "\n".join([*table, "", f"{outcome}: {head} against {base}.", *summary(comparison)])


def code(text: str) -> str:
    """Names and error messages come from the code under test, and must stay text."""
    return "`" + " ".join(text.split()).replace("`", "'").replace("|", "\\|") + "`" if text else ""


def markdown_table(judgements: list[Judgement]) -> list[str]:
    rows: list[tuple[str, ...]] = [HEADER, ("---", *["--:"] * 4, "---", "---")]
    for each in judgements:
        name, *figures, verdict, notes = row(each)
        rows.append((code(name), *figures, f"**{verdict}**" if each.fails else verdict, code(notes)))
    return ["", *("| " + " | ".join(cells) + " |" for cells in rows), ""]


def markdown(comparison: Comparison) -> str:
    plain, notable = split(comparison)
    base, head = (code(label(side)) for side in comparison.sides)
    lines = [f"## fastreg check: {OUTCOMES[exit_status(comparison.judgements())]}", ""]
    lines += [f"{head} against {base}.", *summary(comparison)]
    if notable:
        lines += markdown_table(notable)
    if plain:
        lines += ["", f"<details><summary>{len(plain)} cases are the same</summary>"]
        lines += [*markdown_table(plain), "</details>"]
    return "\n".join(lines) + "\n"


def record(judgement: Judgement) -> dict[str, Any]:
    trial, ratio = judgement.trial, judgement.ratio
    case, (base_seconds, head_seconds) = trial.case, trial.seconds()
    return {
        "name": case.name,
        "problem": case.workload.problem,
        "method": case.method,
        "n": case.workload.n,
        "p": case.workload.p,
        "data": case.workload.data,
        "threaded": case.threaded,
        "verdict": judgement.verdict,
        "fails": judgement.fails,
        "ratio": ratio.estimate if ratio else None,
        "interval": [ratio.low, ratio.high] if ratio and len(trial.log_ratios) > 1 else None,
        "pair_ratios": [math.exp(value) for value in trial.log_ratios],
        "worse": judgement.worse,
        "note": judgement.note,
        "base": asdict(trial.base) | {"seconds": base_seconds},
        "head": asdict(trial.head) | {"seconds": head_seconds},
    }


def save(folder: Path, status: int, fields: dict[str, Any], page: str) -> None:
    document = {"format": 1, "exit": status, "outcome": OUTCOMES[status], **fields}
    texts = json.dumps(document, indent=1, allow_nan=False) + "\n", page
    Folder(folder).write(
        {name: text.encode(errors="replace") for name, text in zip(FILES, texts, strict=True)}
    )


def save_comparison(folder: Path, comparison: Comparison) -> None:
    base, head = ({"revision": side.label, "commit": side.commit} for side in comparison.sides)
    fields = {
        "base": base,
        "head": head,
        "threshold": comparison.threshold,
        "pairs": comparison.pairs,
        "build_seconds": round(comparison.build_seconds, 1),
        "measure_seconds": round(comparison.measure_seconds, 1),
        "machine": machine.describe(machine.usable_cores()),
        "skipped": [case.name for case in comparison.skipped],
        "cases": list(map(record, comparison.judgements())),
    }
    save(folder, exit_status(comparison.judgements()), fields, markdown(comparison))


def save_refusal(folder: Path, reason: str) -> None:
    """So that an earlier run's verdict is never taken for this one's."""
    page = f"## fastreg check: {OUTCOMES[2]}\n\n{code(reason)}\n"
    save(folder, 2, {"error": reason, "cases": []}, page)

"""A run as plain text that fits one screen: the answer, its ranking, and a line for each other problem."""

import textwrap
from dataclasses import dataclass, field
from itertools import chain

from . import advice, ranking, tables, text, units
from .ranking import Contest, Problem
from .results import BUILT_IN_KINDS, Result, Run

MAX_LINES = 57  # with the path of the report, the command ends in under 60
MAX_RANKINGS = 4
WIDTH = 110
CELL_WIDTH = 48
TROUBLE_WIDTH = 240
SENTENCE_LINES = 3


@dataclass
class Block:
    """Lines that are always shown, and rows of which the last may give way."""

    head: list[str]
    rows: list[str] = field(default_factory=list)
    cut: int = 0

    @property
    def lines(self) -> list[str]:
        more = [f" … and {self.cut} more in the report"] if self.cut else []
        return [*self.head, *self.rows, *more]


def sentences(*texts: str, max_lines: int | None = SENTENCE_LINES) -> list[str]:
    wrapped = (textwrap.wrap(text.printable(each), WIDTH, max_lines=max_lines) for each in texts)
    return list(chain.from_iterable(wrapped))


def table_block(head: list[str], table: text.Table) -> Block:
    if not table.rows:
        return Block(head)
    rows = [[text.clipped(cell, CELL_WIDTH) for cell in row] for row in table.rows]
    header, rule, *body = text.table(table.header, rows, table.sides).splitlines()
    return Block([*head, header, rule], body)


def fitted(blocks: list[Block]) -> str:
    """The blocks within MAX_LINES. The longest lose rows first, and then blocks after the first go."""
    blocks = [block for block in blocks if block.lines]
    while sum(len(block.lines) + 1 for block in blocks) - 1 > MAX_LINES:
        longest = max(blocks, key=lambda block: len(block.rows))
        if len(longest.rows) > 2:
            longest.rows.pop()
            longest.cut += 1
        elif len(blocks) > 1:
            del blocks[1]
        else:
            break
    return "\n\n".join("\n".join(block.lines) for block in blocks)


def shown_contests(problems: list[Problem]) -> list[tuple[Problem, Contest]]:
    """Every contest of a small run, or else the featured one of the first problem."""
    every = [(problem, contest) for problem in problems for contest in problem.contests]
    return every if len(every) <= MAX_RANKINGS else [(problems[0], problems[0].featured)]


def _answer(problem: Problem, contest: Contest) -> Block:
    answer = advice.advise(problem, contest)
    title = units.joined(problem.name, units.shape(contest.first))
    head = sentences(title, answer.headline, answer.detail, answer.warning)
    call = problem.about(answer.method).call if answer.method else ""
    head += [f"    {text.clipped(line, WIDTH)}" for line in call.splitlines()[:SENTENCE_LINES]]
    return table_block(head, tables.ranking(contest))


def _growth(problem: Problem, run: Run) -> Block:
    """Who leads along each sweep, and the exponents of the user's own functions."""
    head = []
    for sweep in problem.main_sweeps:
        if leaders := advice.leaders(problem, sweep):
            title = units.joined(f"Along {sweep.axis.upper()}", sweep.held)
            head.append(f"{title}. {leaders}")
    yours = {result.method for result in problem.results if result.kind == "user"}
    rows = [row for row in run.exponents_of(problem.name) if row.method in yours]
    return table_block(sentences(*head), tables.exponents(rows))


def _troubles(run: Run) -> Block:
    """Textbook methods and peers are expected to fail on hard data, so several of them share one line."""

    def is_expected(result: Result) -> bool:
        built_in = result.kind in BUILT_IN_KINDS and result.method != ranking.DEFAULT_METHOD
        return built_in and result.status == "failed"

    names = dict.fromkeys(result.method for result in run.results if is_expected(result))
    if len(names) < 2:
        lines = tables.troubles(run.results)
    else:
        lines = tables.troubles([result for result in run.results if not is_expected(result)])
        lines.append(f"failed on some data, for reasons given in the report: {', '.join(names)}")
    return Block([], [text.clipped(line, TROUBLE_WIDTH) for line in lines])


def describe(run: Run) -> str:
    problems = ranking.problems(run.results, run.problems)
    shown = shown_contests(problems)
    blocks = [_answer(problem, contest) for problem, contest in shown]

    if problems:
        blocks.append(_growth(problems[0], run))
    if len(problems) > len({problem.name for problem, _ in shown}):
        blocks.append(table_block([], tables.overview(problems)))
    if run.table:
        blocks.append(table_block(sentences(*tables.data_facts(run.table)), tables.coefficients(run.table)))
    blocks.append(_troubles(run))
    blocks.append(Block(sentences(*advice.cautions(run))))
    return fitted(blocks) or "Nothing was measured."

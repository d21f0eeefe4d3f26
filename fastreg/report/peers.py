"""fastreg's default against the other libraries, losses included."""

from typing import NamedTuple

from fastreg.bench import units
from fastreg.bench.ranking import DEFAULT_METHOD, Contest, Problem
from fastreg.bench.results import Result
from fastreg.bench.text import Table

HEADER = ("Problem", "Size", DEFAULT_METHOD, "Digits", "Fastest right peer", "Its digits", "Peer / auto")


class Duel(NamedTuple):
    contest: Contest
    ours: Result
    peer: Result | None  # the fastest that is right

    @property
    def lead(self) -> float:
        """The peer's time over ours. A wrong answer loses to any right one."""
        if self.ours.status != "ok":
            return 0
        return self.peer.time / self.ours.time if self.peer else float("inf")

    @property
    def row(self) -> tuple[str, ...]:
        ours, peer = self.ours, self.peer
        if ours.status != "ok":
            verdict = f"{DEFAULT_METHOD} is {ours.status}" if ours.timed else f"{DEFAULT_METHOD} failed"
        elif peer is None:
            verdict = units.NOTHING
        else:
            verdict = units.times(self.lead) + (" (a loss)" if self.lead < 1 else "")
        return (
            ours.problem,
            units.shape(ours),
            units.duration(ours.seconds),
            units.digits(ours.digits),
            f"{peer.method}, {units.duration(peer.time)}" if peer else "none is right",
            units.digits(peer.digits if peer else None),
            verdict,
        )


class Standing(NamedTuple):
    sentence: str
    quoted: list[Duel]  # at the headline sizes, or else at each problem's featured one
    losses: list[Duel]  # the worst first


def _duel(contest: Contest) -> Duel | None:
    ours = next((r for r in contest.results if r.method == DEFAULT_METHOD and r.status != "skipped"), None)
    peers = [result for result in contest.timed if result.kind == "peer"]
    if not (ours and peers):
        return None
    return Duel(contest, ours, peers[0] if peers[0].status == "ok" else None)


def standing(problems: list[Problem]) -> Standing | None:
    duels = [duel for problem in problems for contest in problem.contests if (duel := _duel(contest))]
    if not duels:
        return None
    featured = {problem.featured for problem in problems}
    quoted = [duel for duel in duels if duel.ours.headline or duel.contest in featured]
    losses = sorted((duel for duel in duels if duel.lead < 1), key=lambda duel: duel.lead)
    sentence = (
        f"{DEFAULT_METHOD} is fastreg's default. It met other libraries on "
        f"{units.counted(len(duels), 'workload')}, and lost {len(losses) or 'none'} of them."
    )
    return Standing(sentence, quoted, losses)


def table(duels: list[Duel]) -> Table:
    return Table(HEADER, [duel.row for duel in duels], "<<>><>>")

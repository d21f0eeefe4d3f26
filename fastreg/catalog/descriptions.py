"""What the report says about each problem and built-in contender."""

from dataclasses import replace

from fastreg.bench.functions import describe
from fastreg.bench.results import ContenderInfo
from fastreg.catalog.cases import Contender
from fastreg.catalog.problems import PROBLEMS

AUTO = "fastreg's default, which chooses its route from the data."


def _ours(name: str, method: str) -> ContenderInfo:
    from fastreg.textbook.registry import METHODS

    problem = PROBLEMS[name]
    if not problem.registry:
        return ContenderInfo(AUTO, problem.call)
    if method == "auto":
        return ContenderInfo(AUTO, f"fastreg.{problem.registry}({problem.arguments})")
    call = f'fastreg.{problem.registry}({problem.arguments}, method="{method}")'
    return describe(METHODS[problem.registry][method].function, call)


def _peer(name: str, method: str) -> ContenderInfo:
    peer = PROBLEMS[name].peers[method]
    source = describe(peer.lines).source if peer.lines else ""
    return ContenderInfo(peer.description, peer.call, source)


def contender_info(problem: str, contender: Contender) -> ContenderInfo:
    info = (_peer if contender.kind == "peer" else _ours)(problem, contender.name)
    cost = contender.cost
    return replace(info, cost=str(cost), n_power=cost.n, p_power=cost.p) if cost else info

"""-O2: spends a budget of work on better words for the cores of a finished, proved mapping.

The busiest cores are first scheduled again in several ways. Then every block gets the quick search, now
with ranges, and the blocks that matter get all four searches, in rounds of growing work. Each round
profiles the chip anew, since the bottleneck moves, and starts from the code that the judge has kept.
The searches count the cost of one core. Only the judge sees the whole chip, and it has the last word.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from chlorophyll.f18a.beam import Effort
from chlorophyll.f18a.core import FAST, SMALL, THOROUGH, Version, other_versions
from chlorophyll.f18a.description import F18A
from chlorophyll.f18a.pieces import Cut, Piece
from chlorophyll.f18a.polish import PROGRAM_WORK, STEP_WORK, Polisher
from chlorophyll.ir import Program
from chlorophyll.mapping.result import Mapping, quiet_port
from chlorophyll.mapping.streamed import map_streamed
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.refine.judge import Judge
from chlorophyll.refine.ranges import ranges_of_reads, with_promises
from chlorophyll.report.image import to_image
from chlorophyll.source import CompileError
from chlorophyll.superopt.generalise import Generaliser
from chlorophyll.superopt.optimizer import QUICK, Optimizer, Question
from chlorophyll.superopt.options import Resources
from chlorophyll.superopt.rules_file import RulesFile
from chlorophyll.superopt.workers import Workers, open_workers
from simulator.chip import Chip

SIMULATING, SCHEDULING, ROUNDS = 0.2, 0.2, (0.03, 0.12, 0.45)  # shares of the work
# The beam's speed, width and steps for a loop. Variety pays more than width, so the widest comes last.
EFFORTS = [THOROUGH] + [
    Effort(FAST * haste, width, 50 * width) for haste, width in ((1, 2), (4, 5), (1, 8), (0.25, 5), (1, 16))
]
OP_WORK = 1_000_000  # to schedule an op and polish it, for each path of the beam
STAGES_TRIED = 4  # of one block's rewrites, counting from the last

Report = Callable[[str], None]


def refine(
    program: Program,
    mapping: Mapping,
    chip: Chip,
    goal: str,
    polisher: Polisher,
    resources: Resources,
    report: Report,
    work: int = PROGRAM_WORK,
) -> Mapping:
    """`program` is as it was written. The result is proved, and no worse for the goal; see judge.py."""
    if not mapping.program:
        return mapping
    judge = Judge(program, with_promises(mapping, to_image(mapping, chip)), chip, goal, SIMULATING * work)
    with open_workers(resources) as workers, _keeping_finds(polisher.optimizer, resources.rules):
        if any(core.code.plan for core in mapping.cores.values()):
            _Refiner(judge, chip, goal, polisher, report).run(workers, work)
        else:
            # An executor's code lies across its banks, which have to be filled again.
            polisher.seen.clear()
            map_streamed(mapping.program, chip, goal, polisher)
            polisher.search_longer(workers, report, work)
            with suppress(CompileError):  # shorter code may have less that repeats, and so not fit
                judge.offer(map_streamed(mapping.program, chip, goal, polisher))
    return judge.mapping


@contextmanager
def _keeping_finds(optimizer: Optimizer, path: Path | None) -> Iterator[None]:
    """A build that ends leaves the file alone, or running it again would give another image."""
    try:
        yield
    except BaseException:
        if path:
            file, generaliser = RulesFile(path, F18A), Generaliser(F18A)
            for question, rewrites in (optimizer.unfinished | optimizer.answers).items():
                if rewrites and question.work != QUICK:
                    file.add(generaliser.for_search(question.fragment, rewrites))
        raise


class _Refiner:
    def __init__(self, judge: Judge, chip: Chip, goal: str, polisher: Polisher, report: Report) -> None:
        self.judge, self.chip, self.polisher, self.report = judge, chip, polisher, report
        self.tight = goal == "cores"
        cores = sorted(judge.mapping.cores.items())
        self.bodies = {node: core.body for node, core in cores if core.body and core.code.plan}
        self.reads = {node: ranges_of_reads(body) for node, body in self.bodies.items()}

    def run(self, workers: Workers, work: int) -> None:
        self.reschedule(SCHEDULING * work)
        cuts = self.cut()
        for node, cut in cuts.items():
            self.report(f"superoptimizing core {node:03} with ranges")
            self.polisher.improve(cut.pieces)
            self.offer(node, cut)
        for share in ROUNDS:
            cuts, importances = self.cut(), defaultdict[Question, float](float)
            for piece, importance in self.weigh(cuts):
                importances[piece.question] += importance
            answers = self.polisher.share(importances, share * work, share * STEP_WORK, workers, self.report)
            for node, cut in cuts.items():
                for piece in cut.pieces:
                    piece.apply(answers.get(piece.question, []))
                self.offer(node, cut)

    def version(self, node: int) -> Version:
        plan = self.judge.mapping.cores[node].code.plan
        assert plan
        return Version(plan)

    def reschedule(self, work: float) -> None:
        goal = "size" if self.tight else "time"
        for effort in EFFORTS:
            effort = replace(effort, speed=SMALL * effort.speed / FAST) if self.tight else effort
            for node in self.busiest_first():
                if (work := work - OP_WORK * effort.width * count_ops(self.bodies[node])) < 0:
                    return
                self.report(f"scheduling core {node:03} again")
                port = quiet_port(self.chip, node)
                for version in other_versions(self.bodies[node], port, goal, self.polisher, effort):
                    self.judge.offer_core(node, version)

    def busiest_first(self) -> list[int]:
        heats = self.judge.heats()
        return sorted(self.bodies, key=lambda node: -sum(heats[node]))

    def cut(self) -> dict[int, Cut]:
        plans = {node: self.version(node).plan for node in self.bodies}
        return {
            node: Cut(plan.code, plan.presets, self.tight, self.polisher.liveness, self.reads[node])
            for node, plan in plans.items()
        }

    def weigh(self, cuts: dict[int, Cut]) -> Iterator[tuple[Piece, float]]:
        """By the time that each runs, and by how busy its core is. One that never ran is left out."""
        is_measured = bool(heats := self.judge.heats())
        for node, cut in cuts.items():
            version, times = self.version(node), {}
            address = len(version.plan.data)
            for word in version.packed.words:
                times.update({id(it): heats[node][address] / len(word.slots) for it in word.slots})
                address += 1 + len(word.inline)
            for piece in cut.pieces:
                time = sum(times[id(instruction)] for instruction in piece.stages[0])
                if heat := time * sum(heats[node]) / len(piece.steps) if is_measured else piece.heat:
                    yield piece, len(piece.steps) * math.sqrt(heat)

    def offer(self, node: int, cut: Cut) -> None:
        """What is cheapest for one core may not be best for the chip, so earlier stages get a try too."""
        kept, version = {piece: piece.stages[0] for piece in cut.pieces}, self.version(node)
        for piece in cut.pieces:
            for stage in reversed(piece.stages[1:][-STAGES_TRIED:]):
                if self.judge.offer_core(node, version.with_code(cut.code(kept | {piece: stage}))):
                    kept[piece] = stage

"""Holds the best mapping so far, and takes another only if it fits, is proved and is better for the goal.

For time and energy, a core is better if it is nowhere slower (stretches.py). Otherwise the whole chip is
simulated on a few made-up inputs, and it must do worse on none and better on one. For `cores`, fewer
cores and then fewer words are better.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from chlorophyll.f18a.core import Version, load
from chlorophyll.ir import Program
from chlorophyll.mapping.result import Core, Mapping
from chlorophyll.refine.stretches import picoseconds_saved
from chlorophyll.report.image import to_image
from chlorophyll.verify.outcome import Broken, Unproved
from chlorophyll.verify.proofs import prove, prove_core
from chlorophyll.verify.trials import CHIP_STEPS, Trial, make_trials
from simulator.chip import Chip
from simulator.image import Image
from simulator.isa import RAM_WORDS
from simulator.result import Result, RunFault
from simulator.run import simulate
from simulator.source_map import NodeSource, SourceLine

INPUTS_MADE, MOST_TRIALS, ENOUGH_OPCODES = 18, 6, 2_000_000  # the last for all the trials together
OPCODE_WORK, CORE_WORK = 8, 100_000  # of one simulation

Heats = defaultdict[int, list[float]]  # by node and address: the shares of the runs for which that word ran


def with_version(core: Core, version: Version) -> Core:
    """A core that the mapper left without a place of rest stays so."""
    code = load(version)
    return replace(core, code=code if core.code.rest else replace(code, rest=()))


def is_proved(mapping: Mapping, image: Image, node: int | None = None) -> bool:
    """With `node`, all but that core's words is taken to be proved already."""
    with suppress(Unproved, Broken):
        if node is None or mapping.style == "streamed":
            return not any(claim.doubt for claim in prove(mapping, image))
        prove_core(node, mapping.cores[node], image)
        return True
    return False


class Judge:
    """`program` is as it was written. Once `work` is spent, nothing more is simulated."""

    def __init__(self, program: Program, mapping: Mapping, chip: Chip, goal: str, work: float) -> None:
        self.mapping, self._chip, self._goal, self._work = mapping, chip, goal, work
        self._image = to_image(mapping, chip)
        self._trials = [] if goal == "cores" else self._choose_trials(program)
        self._scores: dict[int, float] = {}  # of the best mapping, by trial, as far as they have been needed

    def offer_core(self, node: int, version: Version) -> bool:
        old = self.mapping.cores[node]
        if version.size > RAM_WORDS or (core := with_version(old, version)).code == old.code:
            return False
        assert old.code.plan
        saved = picoseconds_saved(Version(old.code.plan).packed, version.packed, self._chip.timing)
        growth = version.size - len(old.code.ram)
        is_surely_better = saved is not None and (-saved, growth) < (0, 0)
        if self._goal == "cores":
            is_surely_better = growth < 0 or (is_surely_better and not growth)
        mapping = replace(self.mapping, cores=self.mapping.cores | {node: core})
        alone = to_image(replace(mapping, cores={node: core}), self._chip)
        image = replace(self._image, nodes={**self._image.nodes, **alone.nodes})
        return self._consider(mapping, image, is_surely_better, node)

    def offer(self, mapping: Mapping) -> bool:
        is_smaller = (len(mapping.cores), mapping.words) < (len(self.mapping.cores), self.mapping.words)
        return self._consider(mapping, to_image(mapping, self._chip), is_smaller and self._goal == "cores")

    def heats(self) -> Heats:
        """Empty if there are no trials. A profile is by source line, so each word is made a line."""
        source = {
            node: NodeSource("", tuple(SourceLine(str(node), address, "") for address in range(RAM_WORDS)))
            for node in self._image.nodes
        }
        heats: Heats = defaultdict(lambda: [0.0] * RAM_WORDS)
        for trial in self._trials:
            result = self._run(replace(self._image, source=source), trial, profile=True)
            for line in result.profile.lines if result and result.profile else ():
                if result and line.source:
                    heats[int(line.source.file)][line.source.number] += line.running_ns / result.end_ns
        return heats

    def _consider(self, mapping: Mapping, image: Image, is_better: bool, node: int | None = None) -> bool:
        scores = {} if is_better else self._better_scores(image)
        if not (is_better or scores) or not is_proved(mapping, image, node):
            return False
        self.mapping, self._image, self._scores = mapping, image, scores
        return True

    def _better_scores(self, image: Image) -> dict[int, float]:
        """Empty unless they are better."""
        scores = {}
        for number, trial in enumerate(self._trials if self._work > 0 else ()):
            if number not in self._scores:
                self._scores[number] = self._score(self._image, trial)
            scores[number] = self._score(image, trial)
            if scores[number] > self._scores[number]:
                return {}
        return scores if scores != self._scores else {}

    def _score(self, image: Image, trial: Trial) -> float:
        result = self._run(image, trial)
        return float("inf") if not result else result.pj if self._goal == "energy" else result.ns

    def _run(self, image: Image, trial: Trial, profile: bool = False) -> Result | None:
        """None unless the run ends with the right output."""
        try:
            result = simulate(image, trial.words, max_steps=CHIP_STEPS, profile=profile)
        except RunFault:
            self._work -= OPCODE_WORK * CHIP_STEPS
            return None
        self._work -= OPCODE_WORK * result.opcodes + CORE_WORK * len(image.nodes)
        return result if result.output == trial.output else None

    def _choose_trials(self, program: Program) -> list[Trial]:
        """Those with the most output, which are the nearest to a steady state."""
        made = [trial for trial in islice(make_trials(program), INPUTS_MADE) if trial.output]
        chosen, opcodes = [], 0
        for trial in sorted(made, key=lambda trial: -len(trial.output))[:MOST_TRIALS]:
            if opcodes < ENOUGH_OPCODES and (result := self._run(self._image, trial)):
                chosen.append(trial)
                opcodes += result.opcodes
        return chosen

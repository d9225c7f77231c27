"""Relieves a core that has too many separate words to write to one stream.

Each word of a long run is copied on its way, and a stretch of the copies is tied to one core, a funnel.
The funnel holds the literals or gathers the values. The stream's core then only passes on what one
funnel after another sends, and `tidy` rolls each such stretch into a loop of a few words.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from chlorophyll.ir import Block, Kind, Op, Value
from chlorophyll.mapping import costs
from chlorophyll.mapping.gates import Gated

CROWDED_WORDS = 50  # by estimate, for the outputs of one stream and the control flow around them
LITERAL_WORDS, VALUE_WORDS = 1.5, 2.0
FUNNEL_WORDS = 45  # which leaves it room to relay for others
MOST_FUNNELS = 6  # that one core passes on; a longer run goes through funnels of funnels


class Funnel:
    """The key that ties a stretch of copies together."""


def crowded_streams(main: Block) -> set[str]:
    """By port, so the host's output is the empty name."""
    words: dict[str, float] = {}
    for op in main.walk():
        for port in _written(op):
            own = costs.CONTROL_WORDS[op.kind] if op.blocks else _words(op)
            words[port] = words.get(port, 0) + own
    return {port for port, total in words.items() if total > CROWDED_WORDS}


def add_funnels(gated: Gated, ports: Collection[str]) -> Gated:
    if not ports:
        return gated
    marks, waits = dict(gated.marks), dict(gated.waits)

    def through(op: Op, funnels: Sequence[Funnel]) -> Iterator[Op]:
        args = op.args
        for funnel in funnels:
            copy = Op(Kind.COPY, args, (Value(),), span=op.span)
            marks[copy], args = funnel, copy.results
            yield copy
        yield (out := replace(op, args=args))
        if op in waits:
            waits[out] = waits.pop(op)

    def funnelled(block: Block) -> Block:
        ways = {op: way for port in ports for run in _runs(block, port) for op, way in _ways(run).items()}
        ops: list[Op] = []
        for op in block.ops:
            if op in ways:
                ops += through(op, ways[op])
            else:
                ops.append(replace(op, blocks=tuple(map(funnelled, op.blocks))) if op.blocks else op)
        return replace(block, ops=tuple(ops))

    return Gated(funnelled(gated.body), marks, waits)


def _written(op: Op) -> set[str]:
    return {inner.port for inner in op.walk() if inner.kind is Kind.OUT}


def _words(out: Op) -> float:
    return LITERAL_WORDS if isinstance(out.args[0], int) else VALUE_WORDS


def _runs(block: Block, port: str) -> list[list[Op]]:
    """The outputs that the stream's core makes one after another, where there are enough to roll up."""
    runs: list[list[Op]] = [[]]
    for op in block.ops:
        if op.kind is Kind.OUT and op.port == port:
            runs[-1].append(op)
        elif op.kind is Kind.EXIT or port in _written(op):
            runs.append([])
    return [run for run in runs if len(run) >= costs.SHORTEST_RUN]


def _ways(run: list[Op]) -> dict[Op, list[Funnel]]:
    """The funnels that each word goes through."""
    ways: dict[Op, list[Funnel]] = {op: [] for op in run}
    stretches = _cut([[op] for op in run], list(map(_words, run)), FUNNEL_WORDS)
    while True:
        for stretch in stretches:
            funnel = Funnel()
            for op in stretch:
                ways[op].append(funnel)
        if len(stretches) <= MOST_FUNNELS + 2:
            return ways
        stretches = _cut(stretches, [1] * len(stretches), MOST_FUNNELS)


def _cut(pieces: list[list[Op]], sizes: Sequence[float], most: float) -> list[list[Op]]:
    """Joins neighbours into as few stretches as possible, all of about the same size."""
    total = sum(sizes)
    stretches: list[list[Op]] = [[] for _ in range(int(-(-total // most)))]
    for piece, before in zip(pieces, accumulate(sizes, initial=0), strict=False):
        stretches[int(before * len(stretches) / total)] += piece
    return stretches

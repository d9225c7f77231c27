"""How often loops turn on the tuning input. The mapper has to guess that, but the cost model need not."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from chlorophyll.ir import Block, Kind, Op, Program
from chlorophyll.ir.interpreter import STEP_LIMIT, outputs
from chlorophyll.mapping import costs
from chlorophyll.opt.needs import is_fixed
from chlorophyll.opt.rewriter import replace_loops

Turns = Mapping[str, float]  # for each run of the loop at a place in the source, before any unrolling


def count_turns(program: Program, inputs: Sequence[list[int]]) -> Turns:
    """Runs a copy that prints only numbers: an even one before each loop, and the next in every turn."""
    loops: list[Op] = []

    def marked(block: Block, *first: Op) -> Block:
        ops = list(first)
        for op in block.ops:
            if op.kind in (Kind.LOOP, Kind.REPEAT):
                loops.append(op)
                before, within = (Op(Kind.OUT, (2 * len(loops) + it,)) for it in (-2, -1))
                ops += [before, replace(op, blocks=(marked(op.blocks[0], within),))]
            elif op.kind is not Kind.OUT:
                ops.append(replace(op, blocks=tuple(map(marked, op.blocks))))
        return replace(block, ops=tuple(ops))

    copy = Program(marked(program.main), {name: marked(body) for name, body in program.functions.items()})
    seen = Counter(word for words in inputs for word in outputs(copy, words, 3 * STEP_LIMIT))
    runs, turns = Counter[str](), dict[str, float]()
    for number, loop in enumerate(loops):
        place, begun = _place(loop), seen[2 * number]
        finished = seen[2 * number + 1] - begun * (loop.kind is Kind.LOOP)  # the last turn only leaves
        runs[place] += begun
        turns[place] = turns.get(place, 0) + finished * loop.stride
    return {place: turns[place] / count for place, count in runs.items() if count}


def with_turns(form: Program, turns: Turns) -> Program:
    """Sets strides so that the forecast assumes these turns."""

    def hinted(loop: Op) -> list[Op]:
        if is_fixed(loop) or (counted := turns.get(_place(loop))) is None:
            return [loop]
        return [replace(loop, stride=loop.stride * costs.assumed_turns(loop) / max(counted, 1))]

    return replace_loops(form, hinted)


def _place(loop: Op) -> str:
    """The loops that a step or a pass makes of one differ only in their labels."""
    return f"{loop.span} {loop.span.label}"

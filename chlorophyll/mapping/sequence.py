"""Orders the ops of each block by when they should happen.

Values travel just before their first use, so this order decides how well cores overlap. Each op is put
as late as its users allow, and an op without users as early as its operands allow. The stages of a
pipeline then each get one short stretch of the order, and side-by-side work is interleaved.
"""

from collections.abc import Hashable
from dataclasses import replace

from chlorophyll.ir import Block, Kind, Op, Value
from chlorophyll.ir.nodes import PIN_KINDS
from chlorophyll.mapping import costs
from chlorophyll.mapping.gates import Gated
from chlorophyll.mapping.graph import Grain

_EFFECTS = {Kind.IN, Kind.OUT, *PIN_KINDS}


def sequence(gated: Gated) -> Gated:
    """It takes a gated program so that what must not run ahead of the input stays behind it."""
    return replace(gated, body=_block(gated.body, gated))


def _block(block: Block, gated: Gated) -> Block:
    ops: list[Op] = []
    stretch: list[Op] = []
    for op in block.ops:
        if op.kind is Kind.EXIT:
            ops += [*_by_time(stretch, gated), op]
            stretch = []
        else:
            stretch.append(
                replace(op, blocks=tuple(_block(it, gated) for it in op.blocks)) if op.blocks else op
            )
    return replace(block, ops=(*ops, *_by_time(stretch, gated)))


def _by_time(ops: list[Op], gated: Gated) -> list[Op]:
    earlier = _dependencies(ops, gated)
    lasts = [costs.cost(op)[1] + 1 for op in ops]
    start = [0.0] * len(ops)
    for index, before in enumerate(earlier):
        start[index] = max((start[other] + lasts[other] for other in before), default=0.0)
    needed: dict[int, float] = {}
    for index in reversed(range(len(ops))):
        if index in needed:
            start[index] = needed[index] - lasts[index]
        large = _is_large(ops[index])
        for other in earlier[index]:
            deadline = start[other] + lasts[other] if large else start[index]
            needed[other] = min(needed.get(other, deadline), deadline)
    return [ops[index] for index in sorted(range(len(ops)), key=lambda index: start[index])]


def _is_large(op: Op) -> bool:
    """Such an op has many operands, which would pile up if all were made at the last moment."""
    return bool(op.blocks) and costs.cost(op)[0] > Grain().whole_words


def _dependencies(ops: list[Op], gated: Gated) -> list[set[int]]:
    latest: dict[Hashable, int] = {}  # the op that made each value, or last changed each array or stream
    readers: dict[Hashable, list[int]] = {}
    earlier = []
    for index, op in enumerate(ops):
        inside = list(op.walk())
        reads: list[Hashable] = [x for it in inside for x in it.args if isinstance(x, Value)]
        reads += [x for it in inside for block in it.blocks for x in block.yields if isinstance(x, Value)]
        reads += [it.array for it in inside if it.array]
        reads += [gated.waits[it] for it in inside if it in gated.waits]
        # A load by a run-time index may be safe only because of an access before it.
        accesses = (it for it in inside if it.array)
        changes: list[Hashable] = [
            it.array for it in accesses if not it.results or isinstance(it.args[0], Value)
        ]
        if any(it.kind in _EFFECTS or it in gated.marks or it.is_endless for it in inside):
            changes.append(None)
        before = {latest[thing] for thing in reads + changes if thing in latest}
        earlier.append(before.union(*(readers.pop(thing, []) for thing in changes)))
        for thing in reads:
            readers.setdefault(thing, []).append(index)
        latest.update(dict.fromkeys([*changes, *op.results], index))
    return earlier

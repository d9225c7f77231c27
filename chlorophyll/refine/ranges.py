"""The range of each word that a core reads, from a neighbour or from its own RAM.

The compiler's analysis of the whole program proposes them. The validator will accept only what its own,
plainer analysis can justify, so each is widened to that, and no search is spent on a rewrite that would
be refused. The range of a received word is then written into the core's program as a promise.
"""

from collections.abc import Mapping as Table
from dataclasses import replace

from chlorophyll.f18a.known_ranges import Reads
from chlorophyll.ir import Block, Kind, Op, Program
from chlorophyll.mapping.result import Mapping
from chlorophyll.opt.ranges import Range, analyse
from chlorophyll.verify.bounds import ANY, Bounds, Limits, hull, received_bounds
from chlorophyll.verify.proofs import follow_messages
from simulator.image import Image


def with_promises(mapping: Mapping, image: Image) -> Mapping:
    """The mapping must have been proved. A streamed one has no messages, and keeps its program's promises."""
    if mapping.style == "streamed" or not mapping.program:
        return mapping
    ranges = analyse(mapping.program)
    justified = received_bounds(mapping.program, follow_messages(mapping.program, mapping, image))
    promises = {op: hull(op.promise or ranges[op.results[0]][:2], it) for op, it in justified.items()}
    cores = {
        node: replace(core, body=_promising(core.body, promises)) if core.body else core
        for node, core in mapping.cores.items()
    }
    return replace(mapping, cores=cores)


def _promising(block: Block, promises: Table[Op, Limits]) -> Block:
    def promising(op: Op) -> Op:
        if op.blocks:
            return replace(op, blocks=tuple(_promising(inner, promises) for inner in op.blocks))
        return op if promises.get(op, ANY) == ANY else replace(op, promise=promises[op])

    return replace(block, ops=tuple(map(promising, block.ops)))


def ranges_of_reads(body: Block) -> Reads:
    ranges, bounds = analyse(Program(body)), Bounds(Program(body))
    reads = {
        number: op.results[0] for number, op in enumerate(body.walk()) if op.kind in (Kind.RECV, Kind.LOAD)
    }
    agreed = {number: hull(ranges[value][:2], bounds[value]) for number, value in reads.items()}
    return {number: Range(*limits) for number, limits in agreed.items() if limits != ANY}

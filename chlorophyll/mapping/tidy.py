"""Clears what projection leaves in one core's program."""

from collections import Counter
from dataclasses import replace
from itertools import groupby

from chlorophyll.ir import WORD, Block, Kind, Op, Operand, Value
from chlorophyll.mapping.costs import SHORTEST_RUN
from chlorophyll.opt.rewriter import Rewriter, uses

LONG_LAP = (1 << 17) - 1  # the last turn of a hastened wire's inner loop


def hastened(body: Block) -> Block:
    """A wire that counts its words loops with `unext`, which fetches nothing: 12 ns a word instead of 16."""
    match body.ops:
        case [Op(Kind.LOOP, origin=0, blocks=[Block(ops=[Op(Kind.RECV), Op(Kind.SEND)])]) as loop]:
            lap = Op(Kind.REPEAT, (LONG_LAP,), blocks=loop.blocks, span=loop.span)
            return Block(ops=(replace(loop, blocks=(Block(ops=(lap,)),)),))
    return body


def tidy(body: Block, quiet_port: str) -> Block:
    body = _WithoutMarks(quiet_port).copy(body)
    return _rolled(body, Counter(uses(body)))


class _WithoutMarks(Rewriter):
    """Drops the ops that only held a place, and lets a core sleep in a loop that has nothing left."""

    def __init__(self, quiet_port: str) -> None:
        super().__init__()
        self.quiet_port = quiet_port

    def visit(self, op: Op) -> None:
        if op.kind in (Kind.COPY, Kind.AT):
            self.bind(op.results, self.operands(op.args))
        elif op.is_endless and all(inner.kind is Kind.COPY for inner in op.blocks[0].ops):
            self.loop([], self.sleep)
        elif op.kind is Kind.RECV:  # the value keeps its identity, by which its range is looked up
            self.ops.append(op)
            self.bind(op.results, op.results)
        else:
            super().visit(op)

    def sleep(self) -> None:
        self.emit(Kind.RECV, (), [WORD], port=self.quiet_port)


def _rolled(block: Block, counts: Counter[Operand]) -> Block:
    """A run of words that are only passed on, all the same way, becomes a loop."""
    pieces: list[tuple[Op, ...]] = []
    for op in block.ops:
        last = pieces[-1][-1] if pieces else None
        if (
            last
            and (last.kind, op.kind) == (Kind.RECV, Kind.SEND)
            and op.args == last.results
            and counts[op.args[0]] == 1
        ):
            pieces[-1] = last, op
        else:
            pieces.append(
                (replace(op, blocks=tuple(_rolled(it, counts) for it in op.blocks)) if op.blocks else op,)
            )
    ops: list[Op] = []
    for ports, group in groupby(pieces, key=lambda piece: [op.port for op in piece]):
        run = list(group)
        if len(ports) == 2 and len(run) >= SHORTEST_RUN:
            (receive, send), word = run[0], (Value(),)  # it stands for many, so it promises nothing
            turn = Block(ops=(replace(receive, results=word, promise=None), replace(send, args=word)))
            ops.append(Op(Kind.REPEAT, (len(run) - 1,), blocks=(turn,), span=receive.span))
        else:
            ops += [op for piece in run for op in piece]
    return replace(block, ops=tuple(ops))

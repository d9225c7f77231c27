"""Makes a program say, in its own output, when it needs input and when it has ended.

Cores run ahead of each other, so nothing outside the program can tell whether more output is on its way:
the input core may be waiting while the others still compute. Codes in the output are ordered with it.
When the host sees a request or the end, it has every earlier word, and it needs no timeout.

The mapper and the validator see an ordinary program. With any number of input words, its image gives
just the output that comes before the next `in()`. So the serial node can take turns: a word in for each
request out.
"""

from dataclasses import replace

from chlorophyll.ir import Block, Kind, Op, Program
from chlorophyll.source import Span
from simulator.board.protocol import END, WORD
from simulator.chip import Chip

REQUEST = -1  # the serial node tells it from the other codes by its sign
_CODES = {Kind.OUT: WORD, Kind.IN: REQUEST}


def frame(program: Program, chip: Chip) -> Program:
    """Returns the very same program if the chip has no serial node, or the program no streams."""
    if chip.serial is None or not (uses := [op for op in program.walk() if op.kind in _CODES]):
        return program
    main = _with_codes(program.main)
    functions = {name: _with_codes(body) for name, body in program.functions.items()}
    main = replace(main, ops=(*main.ops, _send(END, uses[-1].span)))
    return replace(program, main=main, functions=functions)


def _with_codes(block: Block) -> Block:
    ops = []
    for op in block.ops:
        if op.kind in _CODES:
            ops.append(_send(_CODES[op.kind], op.span))
        ops.append(replace(op, blocks=tuple(map(_with_codes, op.blocks))) if op.blocks else op)
    return replace(block, ops=tuple(ops))


def _send(code: int, span: Span) -> Op:
    return Op(Kind.OUT, (code,), span=span)

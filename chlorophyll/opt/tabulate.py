"""Replaces a loop that works a bit at a time with a few small tables.

If each bit of a loop's results is an XOR of input bits (see `bit_forms`), then each input bit flips a
fixed pattern of result bits, its *column*. Input bits that merely move become a shift. The others are
looked up a few at a time, in tables small enough to share a core with their code.
"""

from collections import Counter
from functools import reduce
from operator import xor

from chlorophyll.ir import Array, Block, Builder, Kind, Op, Operand, Program, Type, Value
from chlorophyll.opt.bit_forms import WIDTH, Bits, NotLinear, follow, of_constant, wrapped
from chlorophyll.opt.loops import free_values, may_regroup, turns_of
from chlorophyll.opt.needs import is_fixed
from chlorophyll.opt.ranges import Range, Ranges, analyse
from chlorophyll.opt.rewriter import copies, count_ops, replace_loops

INDEX_BITS = 4
MOST_TABLES = 8
TURNS_PER_TABLE = 2  # that a lookup must save
FEWEST_MOVED = 3  # bits that are worth a shift of their own
MOST_FOLLOWED = 1500  # ops

Columns = dict[int, int]  # by the input bit's position


def tabulate(program: Program) -> Program:
    """Returns the very same program if no loop gains."""
    if not any(map(_is_candidate, program.walk())):
        return program
    ranges = analyse(program)
    tables = {op.results: _tabulated(op, ranges) for op in program.walk() if _is_candidate(op)}
    if not any(tables.values()):
        return program
    return replace_loops(program, lambda loop: tables.get(loop.results) or [loop])


def _is_candidate(op: Op) -> bool:
    if not is_fixed(op) or turns_of(op) * count_ops(op.blocks[0]) > MOST_FOLLOWED:
        return False
    inside = list(op.blocks[0].walk())
    return may_regroup(op) and all(
        o.results and o.kind not in (Kind.LOAD, Kind.IN, Kind.REPEAT) for o in inside
    )


def _tabulated(loop: Op, ranges: Ranges) -> list[Op] | None:
    inputs = free_values(Block(ops=(loop,)))
    known: dict[Operand, Bits] = {x: _variables(x, ranges[x], i) for i, x in enumerate(inputs)}
    carried = [of_constant(x) if isinstance(x, int) else known[x] for x in loop.args[1:]]
    try:
        for _ in range(turns_of(loop)):
            carried = follow(loop.blocks[0], carried, known)
    except NotLinear:
        return None
    code = Builder(loop.span)
    results = []
    for result, bits in zip(loop.results, carried, strict=True):
        total: Operand = _column(bits, 0, result.type)
        for i, x in enumerate(inputs):
            columns = {bit: c for bit in range(WIDTH) if (c := _column(bits, _variable(i, bit), result.type))}
            for term in _terms(code, x, columns, result):
                total = code.value(Kind.XOR, total, term, type=result.type)
        results.append(total)
    lookups = sum(op.kind is Kind.LOAD for op in code.ops)
    if lookups > min(MOST_TABLES, turns_of(loop) // TURNS_PER_TABLE):
        return None
    return code.ops + copies(loop.results, results)


def _variable(input: int, bit: int) -> int:
    return 1 + input * WIDTH + bit


def _variables(x: Value, range_: Range, input: int) -> Bits:
    return wrapped([(range_.bits >> bit & 1) << _variable(input, bit) for bit in range(WIDTH)], x.type)


def _column(bits: Bits, variable: int, type: Type) -> int:
    return type.wrap(sum((form >> variable & 1) << i for i, form in enumerate(bits[: type.bits])))


def _terms(code: Builder, x: Value, columns: Columns, result: Value) -> list[Operand]:
    """Values whose XOR is what x contributes to the result."""
    type, terms = result.type, list[Operand]()
    moves = {
        bit: c.bit_length() - 1 - bit for bit, c in columns.items() if (c % (1 << type.bits)).bit_count() == 1
    }
    for distance, count in Counter(moves.values()).most_common(1):
        if count >= FEWEST_MOVED:
            mask = reduce(xor, [columns.pop(bit) for bit in moves if moves[bit] == distance])
            if distance > 0:
                moved = code.value(Kind.SHL, x, distance, type=type)
            else:
                moved = code.value(Kind.SHR, x, -distance, type=x.type)
            terms.append(code.value(Kind.AND, moved, mask, type=type))
    while columns:
        low = min(columns)
        width = max(bit for bit in columns if bit < low + INDEX_BITS) + 1 - low
        entries = [0]
        for bit in range(low, low + width):
            column = columns.pop(bit, 0)
            entries += [entry ^ column for entry in entries]
        table = Array(
            f"{result.name or 'bits'}_from_{low}", type, len(entries), tuple(entries), span=code.span
        )
        index = code.value(Kind.AND, code.value(Kind.SHR, x, low, type=x.type), len(entries) - 1)
        terms.append(code.value(Kind.LOAD, index, type=type, array=table))
    return terms

"""Guesses at the words and nanoseconds that code will take. They guide the search and prove nothing.

The figures were fitted, by least squares, to the cores that the back end makes of the example programs.
"""

from chlorophyll.ir import Block, Kind, Op, Value
from chlorophyll.mapping.memory import Memory

MESSAGE_WORDS = 0.45  # one send or receive
SWITCH_WORDS, SWITCH_NS = 1.3, 7.5  # loading a port's address into A or B
TYPICAL_MESSAGE_WORDS = 1.0  # with its share of those
RELAY_WORDS = 1.5  # a receive and the send that follows it
WIRE_WORDS = 2.0
SHORTEST_RUN = 7  # of words relayed one way, that a loop makes shorter
MERGE_WORDS = 0.8  # keeping a value in its place round a loop or across the arms of an IF
EASY_MERGES = 2
SPILL_WORDS, SPILL_NS = 3.5, 24.0  # for a value that has to go to RAM
BURIED = (0.0, 0.08, 0.14, 0.25, 0.45, 0.7, 1.0)  # the share of that, by the values already waiting
CONTROL_WORDS = {Kind.IF: 1.5, Kind.LOOP: 1.0, Kind.EXIT: 1.0, Kind.REPEAT: 2.5}

HOP_NS = 7.0  # one transfer, with its share of fetches
CONTROL_NS = 8.0

# How often a loop turns when only the input can tell.
ENDLESS_TURNS, STREAM_TURNS, INNER_TURNS = 48, 48, 8
LONG_ARM = 20  # ops

_SLOTS = {
    Kind.NOT: 1,
    Kind.AND: 1,
    Kind.XOR: 1,
    Kind.ADD: 2,
    Kind.SUB: 4,
    Kind.OR: 4,
    Kind.COPY: 0,
    Kind.AT: 0,
}
_SLOT_WORDS, _SLOT_NS = 0.3, 1.8
_LITERAL_WORDS, _LITERAL_NS = 1.15, 5.5
_OPERAND_SLOTS = 0.45  # bringing a value to the top of the stack


def spill_words(merges: int) -> float:
    """Only a few values can stay within easy reach on the stacks; each of the others needs RAM."""
    return SPILL_WORDS * max(0, merges - EASY_MERGES)


def chances(branch: Op) -> list[float]:
    """Of each arm. An IF that only guards a loop against a count of zero is nearly always taken."""
    # Copying the body of a counted loop makes it a LOOP with a stride. A LOOP without one has no count.
    guards = [any(op.kind is Kind.REPEAT or op.stride != 1 for op in arm.ops) for arm in branch.blocks]
    if any(guards) and not all(arm.ops for arm in branch.blocks):
        return [0.95 if guard else 0.05 for guard in guards]
    sizes = [len(arm.ops) for arm in branch.blocks]
    if not min(sizes) and max(sizes) > LONG_ARM:  # what is skipped now and then, rather than a rare case
        return [0.85 if size else 0.15 for size in sizes]
    return [0.5, 0.5]


def turns(loop: Op) -> float:
    if loop.kind is Kind.REPEAT and isinstance(loop.args[0], int):
        return loop.args[0] % (1 << 18) + 1
    return max(assumed_turns(loop) / loop.stride, 1)


def assumed_turns(loop: Op) -> int:
    if loop.is_endless:
        return ENDLESS_TURNS
    return STREAM_TURNS if any(op.kind is Kind.IN for op in loop.blocks[0].walk()) else INNER_TURNS


def cost(op: Op, memory: Memory | None = None) -> tuple[float, float]:
    """The words and nanoseconds of an op, with all that is inside it, on one core."""
    if op.blocks or op.kind is Kind.EXIT:
        return _control_cost(op)
    if memory:
        return _remote_cost(op, memory)
    slots = _OPERAND_SLOTS * sum(isinstance(arg, Value) for arg in op.args)
    literals = sum(isinstance(arg, int) for arg in op.args)
    words = ns = 0.0
    match op.kind, op.args:
        case Kind.SHL | Kind.SHR, (_, int(count)):
            literals -= 1
            words, ns = min(count * _SLOT_WORDS, 3.0), count * 2.1
        case Kind.SHL | Kind.SHR, _:
            words, ns = 3.5, 50.0
        case Kind.MULSTEP, (_, _, _, int(steps)):
            literals -= 1
            words, ns = 0.6 + min(steps * 0.5, 3.0), 4 + 4.0 * steps
        case Kind.LOAD | Kind.STORE, (index, *_):
            slots += 2
            words, ns = (0.0, 4.0) if isinstance(index, int) else (0.9, 10.0)
        case Kind.IN | Kind.OUT, _:
            return literals * _LITERAL_WORDS, HOP_NS + literals * _LITERAL_NS  # the port is counted apart
        case Kind.DELAY, (_, count):
            literals -= 1
            words, ns = 1.5, 2.4 * (count % (1 << 18) if isinstance(count, int) else 100)
        case Kind.PIN_WRITE | Kind.PIN_READ | Kind.PIN_WAIT, _:
            literals -= 1
            words, ns = 0.8, HOP_NS
        case _:
            slots += _SLOTS[op.kind]
    return (
        words + slots * _SLOT_WORDS + literals * _LITERAL_WORDS,
        ns + slots * _SLOT_NS + literals * _LITERAL_NS,
    )


def _control_cost(op: Op) -> tuple[float, float]:
    inner = [_block_cost(block) for block in op.blocks]
    words = CONTROL_WORDS[op.kind] + sum(words for words, _ in inner)
    shares = chances(op) if op.kind is Kind.IF else [1.0]
    ns = CONTROL_NS + sum(ns * share for (_, ns), share in zip(inner, shares, strict=False))
    return words, ns * turns(op) if op.kind in (Kind.LOOP, Kind.REPEAT) else ns


def _block_cost(block: Block) -> tuple[float, float]:
    costs = [cost(op) for op in block.ops]
    costs += [
        (_LITERAL_WORDS, _LITERAL_NS) if isinstance(x, int) else (MERGE_WORDS * 0.8, 3) for x in block.yields
    ]
    return sum(words for words, _ in costs), sum(ns for _, ns in costs)


def _remote_cost(op: Op, memory: Memory) -> tuple[float, float]:
    literals = sum(isinstance(arg, int) for arg in op.args)
    if memory.executes_port:
        literals += 1 if op.kind is Kind.LOAD else 2
    return 1.8 + literals * _LITERAL_WORDS, 40.0 + 25.0 * (memory.banks - 1)

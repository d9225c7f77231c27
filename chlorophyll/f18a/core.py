"""One core's program -> the words and presets that the boot stream loads."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

from chlorophyll.f18a.beam import Effort
from chlorophyll.f18a.code import Code
from chlorophyll.f18a.depth import needs_at_entry
from chlorophyll.f18a.flow import weights
from chlorophyll.f18a.outline import outline
from chlorophyll.f18a.pack import pack, resolve
from chlorophyll.f18a.schedule import Schedule, schedule
from chlorophyll.ir.nodes import Block
from chlorophyll.source import Span
from simulator.isa import B_MASK, PORTS, RAM_WORDS, Opcode, Timing

Polish = Callable[[Code], Code]

FAST = Effort(speed=1.0, width=2, loop_steps=50)
SMALL = replace(FAST, speed=0.02)
FEW_STACK_VALUES = 4
HOPELESS_WORDS, HOPELESS_OPS = 2 * RAM_WORDS, 150  # no effort is spent on making a larger core fit


@dataclass(frozen=True, slots=True)
class CoreCode:
    ram: tuple[int, ...]  # longer than RAM if the core does not fit
    p: int
    a: int | None
    b: int | None
    stack: tuple[int, ...]  # the last is T
    rest: tuple[int, ...]  # the values of P at which it halts
    data: frozenset[int]  # the addresses of arrays, literals and variables
    spans: tuple[Span, ...]  # one for each word


def compile_core(
    body: Block, halt_port: str, goal: str, polish: Polish | None = None, one_way: Collection[str] = ()
) -> CoreCode:
    """`goal` is "time" or "size". If `body` ends, the core jumps to `halt_port`."""
    enough = RAM_WORDS if goal == "time" else 0
    plans = []
    for plan in _attempts(body, halt_port, goal, one_way):
        if _size(plan) <= HOPELESS_WORDS:
            plan = replace(plan, code=outline(plan.code, plan.presets.entry, len(plan.data), enough))
        plans.append(plan)
        if not enough < _size(plan) <= HOPELESS_WORDS:
            break
    plan = min(plans, key=_size)
    _check_depth(plan)
    if polish:
        plan = min(
            plan,
            replace(plan, code=polish(plan.code)),
            key=lambda plan: (max(_size(plan), enough), _time(plan), _size(plan)),
        )
    return _assemble(plan)


def _attempts(body: Block, halt_port: str, goal: str, one_way: Collection[str]) -> Iterator[Schedule]:
    """From the fastest code to what is likely the smallest."""
    if goal == "time" and sum(1 for _ in body.walk()) <= HOPELESS_OPS:
        yield schedule(body, halt_port, one_way, FAST)
    plan = schedule(body, halt_port, one_way, SMALL)
    yield plan
    if plan.pressure > FEW_STACK_VALUES:
        yield schedule(body, halt_port, one_way, replace(SMALL, stack_values=FEW_STACK_VALUES))


def _size(plan: Schedule) -> int:
    return pack(plan.code, len(plan.data)).end


def _time(plan: Schedule) -> float:
    runs = weights(plan.code)
    words = pack(plan.code, len(plan.data)).words
    return sum(runs[word.last_index] * Timing().of_word(word.opcodes) for word in words)


def _check_depth(plan: Schedule) -> None:
    presets = plan.presets
    needs = needs_at_entry(plan.code, presets.entry)
    assert needs is not None, "a stack would overflow"
    assert not needs.data >> len(presets.stack) and not needs.returns, "the code would read junk from a stack"
    assert needs.a <= (presets.a is not None) and needs.b <= (presets.b is not None), "A or B is not set"


def _assemble(plan: Schedule) -> CoreCode:
    packed = pack(plan.code, len(plan.data))
    ram, spans = [word for word, _ in plan.data], [span for _, span in plan.data]
    data = set(range(len(ram)))
    for word in packed.words:
        data.update(range(len(ram) + 1, len(ram) + 1 + len(word.inline)))
        ram += word.encode(packed.addresses)
        spans += [word.span, *(instruction.span for instruction in word.inline)]
    jumps = (i.operand for word in packed.words for i in word.slots if i.opcode is Opcode.JUMP)
    presets, addresses = plan.presets, packed.addresses
    return CoreCode(
        ram=tuple(ram),
        p=addresses[presets.entry],
        a=None if presets.a is None else resolve(presets.a, addresses),
        b=None if presets.b is None else resolve(presets.b, addresses) & B_MASK,
        stack=tuple(resolve(value, addresses) for value in presets.stack),
        rest=tuple(
            dict.fromkeys(target for target in jumps if isinstance(target, int) and target in PORTS.values())
        ),
        data=frozenset(data),
        spans=tuple(spans),
    )

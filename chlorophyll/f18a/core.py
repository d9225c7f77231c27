"""One core's program -> the words and presets that the boot stream loads."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from chlorophyll.f18a.beam import Effort
from chlorophyll.f18a.code import Code
from chlorophyll.f18a.pack import pack, resolve
from chlorophyll.f18a.schedule import Schedule, schedule
from chlorophyll.ir.nodes import Block
from chlorophyll.source import Span
from simulator.isa import B_MASK, PORTS, RAM_WORDS, Opcode

Polish = Callable[[Code], Code]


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


def compile_core(body: Block, halt_port: str, goal: str, polish: Polish | None = None) -> CoreCode:
    """`goal` is "time" or "size". If `body` ends, the core jumps to `halt_port`."""
    for speed in (1.0, 0.02) if goal == "time" else (0.02,):
        plan = schedule(body, halt_port, Effort(speed, 4, 3), 6)
        core = _assemble(plan)
        if len(core.ram) <= RAM_WORDS:
            break
    if polish:
        core = min(_assemble(replace(plan, code=polish(plan.code))), core, key=lambda core: len(core.ram))
    return core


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

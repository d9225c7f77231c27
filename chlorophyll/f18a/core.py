"""One core's program -> the words and presets that the boot stream loads."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

from chlorophyll.f18a.beam import Effort
from chlorophyll.f18a.code import Code
from chlorophyll.f18a.depth import Needs, needs_at_entry
from chlorophyll.f18a.early import load_early
from chlorophyll.f18a.flow import weights
from chlorophyll.f18a.outline import outline
from chlorophyll.f18a.pack import Packed, pack, resolve
from chlorophyll.f18a.presets import Presets
from chlorophyll.f18a.schedule import Schedule, schedule
from chlorophyll.ir.nodes import Array, Block
from chlorophyll.source import Span
from simulator.isa import B_MASK, RAM_WORDS, Opcode, Timing

FAST, SMALL = 1.5, 0.02  # slots that a nanosecond is worth
QUICK = Effort(FAST, width=2, loop_steps=50)
THOROUGH = Effort(FAST, width=3, loop_steps=110)
BRISK = Effort(FAST, width=3, loop_steps=50)  # in about half the time, code that is one percent slower
NEAR_MISS_WORDS = RAM_WORDS + 8  # up to here, a harder search may yet make a core fit
RESCUE_WORDS = RAM_WORDS + 4  # and up to here, the superoptimizer may
HOPELESS_WORDS, HOPELESS_OPS = 2 * RAM_WORDS, 150  # no effort is spent on making a larger core fit


class Polish(Protocol):
    def __call__(self, code: Code, presets: Presets | None = None, tight: bool = False) -> Code: ...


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
    bases: tuple[tuple[Array, int], ...] = ()  # where each array with a run-time index starts
    plan: Schedule | None = field(default=None, compare=False, repr=False)  # what it was packed from


@dataclass(frozen=True)
class Version:
    """One way to compile the core."""

    plan: Schedule

    def with_code(self, code: Code) -> "Version":
        return Version(replace(self.plan, code=code))

    @cached_property
    def packed(self) -> Packed:
        return pack(self.plan.code, len(self.plan.data))

    @property
    def size(self) -> int:
        return self.packed.end

    @cached_property
    def time(self) -> float:
        runs, timing = weights(self.plan.code), Timing()
        return sum(runs[word.last_index] * timing.of_word(word.opcodes) for word in self.packed.words)

    def is_sound(self) -> bool:
        """Whether no stack overflows, and nothing is read that neither the code nor the presets have set."""
        presets = self.plan.presets
        given = Needs((1 << len(presets.stack)) - 1, 0, presets.a is not None, presets.b is not None)
        needs = needs_at_entry(self.plan.code, presets.entry)
        return needs is not None and not any(needed & ~had for needed, had in zip(needs, given, strict=True))


def compile_core(
    body: Block,
    halt_port: str,
    goal: str,
    polish: Polish | None = None,
    final: bool = True,
    plan: Schedule | None = None,
) -> CoreCode:
    """`goal` is "time" or "size". If `body` ends, the core jumps to `halt_port`.

    With `polish`, the scheduler also searches harder, unless `plan` has what `plan_core` made elsewhere.
    Code that is not `final` is only for judging the size, and is polished only if it is a few words too
    large. If it fits, so does the final code.
    """
    enough = _enough(goal)
    best = Version(plan or plan_core(body, halt_port, goal, THOROUGH if final and polish else None))
    if polish and (final or RAM_WORDS < best.size <= RESCUE_WORDS):
        polished = polish(best.plan.code, best.plan.presets, tight=best.size > enough)
        best = _best((best, best.with_code(polished)), enough)
    if polish and final and best.size > RAM_WORDS:
        rescued = compile_core(body, halt_port, goal, polish, final=False)
        return min(load(best), rescued, key=lambda core: len(core.ram))
    return load(best)


def plan_core(body: Block, halt_port: str, goal: str, effort: Effort | None) -> Schedule:
    """All that comes before the superoptimizer. With an `effort`, it searches harder than is quick."""
    best = _best(_versions(body, halt_port, _enough(goal), effort), _enough(goal))
    assert best.is_sound()
    if goal == "time" and best.size <= RAM_WORDS:
        early = best.with_code(load_early(best.plan.code))
        if early.plan.code != best.plan.code and early.size <= RAM_WORDS and early.is_sound():
            return early.plan
    return best.plan


def _enough(goal: str) -> int:
    """The words below which smaller code is no better."""
    return RAM_WORDS if goal == "time" else 0


def _best(versions: Iterable[Version], enough: int) -> Version:
    return min(versions, key=lambda it: (max(it.size, enough), it.time, it.size))


def other_versions(
    body: Block, halt_port: str, goal: str, polish: Polish, effort: Effort
) -> Iterator[Version]:
    """For a judge who knows more than one core's estimate: with and without each step that may not pay."""
    enough = _enough(goal)
    plain = _outlined(Version(schedule(body, halt_port, effort)), enough)
    early = plain.with_code(load_early(plain.plan.code))
    for version in (plain, early) if enough and early.plan.code != plain.plan.code else (plain,):
        if version.size <= RESCUE_WORDS and version.is_sound():
            yield version
            yield version.with_code(polish(version.plan.code, version.plan.presets, version.size > enough))


def _versions(body: Block, halt_port: str, enough: int, thorough: Effort | None) -> Iterator[Version]:
    """From the fastest code to what is likely the smallest, until some takes only `enough` words."""
    sizes = []
    for speed in (FAST, SMALL) if enough and sum(1 for _ in body.walk()) <= HOPELESS_OPS else (SMALL,):
        for effort in (thorough, QUICK) if thorough else (QUICK,):
            plain = Version(schedule(body, halt_port, replace(effort, speed=speed)))
            yield (version := _outlined(plain, enough))
            if plain.size <= enough:
                return
            sizes.append(version.size)
    if RAM_WORDS < min(sizes) <= NEAR_MISS_WORDS and not thorough:
        yield _outlined(Version(schedule(body, halt_port, replace(THOROUGH, speed=SMALL))), enough)


def _outlined(version: Version, enough: int) -> Version:
    plan = version.plan
    if not enough < version.size <= HOPELESS_WORDS:
        return version
    return version.with_code(outline(plan.code, plan.presets.entry, len(plan.data), enough))


def load(version: Version) -> CoreCode:
    plan, words, addresses = version.plan, version.packed.words, version.packed.addresses
    ram, spans = [word for word, _ in plan.data], [span for _, span in plan.data]
    data = set(range(len(ram)))
    for word in words:
        data.update(range(len(ram) + 1, len(ram) + 1 + len(word.inline)))
        ram += word.encode(addresses)
        spans += [word.span, *(instruction.span for instruction in word.inline)]
    jumps = (i.operand for word in words for i in word.slots if i.opcode is Opcode.JUMP)
    presets = plan.presets
    return CoreCode(
        ram=tuple(ram),
        p=addresses[presets.entry],
        a=None if presets.a is None else resolve(presets.a, addresses),
        b=None if presets.b is None else resolve(presets.b, addresses) & B_MASK,
        stack=tuple(resolve(value, addresses) for value in presets.stack),
        rest=tuple(dict.fromkeys(target for target in jumps if isinstance(target, int))),
        data=frozenset(data),
        spans=tuple(spans),
        bases=plan.bases,
        plan=plan,
    )

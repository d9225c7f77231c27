"""What a step is, and how a schedule calls one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from chlorophyll.ir import Program
from chlorophyll.source import NOWHERE, CompileError, Span

TargetKind = Literal["either", "function", "loop", "array"]
Argument = int | str | tuple[int | str, ...]

MOST_OPS = 40_000  # that steps may grow a program to


class Refusal(CompileError):
    """A step cannot be applied. `apply_steps` adds the step, its target and its place to the message."""


def check_size(ops: int) -> None:
    if ops > MOST_OPS:
        raise Refusal(f"the program would have {ops:,} operations, and the limit is {MOST_OPS:,}")


@dataclass(frozen=True)
class Parameter:
    """Takes one of the `numbers` or `words`, or the name of a loop if `loop` is set."""

    name: str
    numbers: range = range(0)
    words: tuple[str, ...] = ()
    loop: bool = False
    many: bool = False  # it takes a list of such values
    default: Argument | None = None  # None: it must be given

    @property
    def valid(self) -> str:
        """The valid values, as a message gives them."""
        choices = [f"a number from {self.numbers[0]} to {self.numbers[-1]}"] if self.numbers else []
        choices += [f"`{word}`" for word in self.words] + ["the name of a loop"] * self.loop
        *others, last = choices
        one = f"{', '.join(others)} or {last}" if others else last
        return f"a list, each item {one}" if self.many else one

    def accepts(self, value: Argument) -> bool:
        """A single value may stand for a list of one."""
        if isinstance(value, tuple):
            return self.many and all(not isinstance(x, tuple) and self.accepts(x) for x in value)
        if isinstance(value, str):
            return self.loop or value in self.words
        return type(value) is int and value in self.numbers


@dataclass(frozen=True)
class Step:
    """`run(program, target, **arguments)` returns the new program, or raises Refusal.

    The target is a name for a function, an `Array` for an array, and otherwise an `Op`. Where several
    things bear the name, `run` is called for each.
    """

    name: str
    target: TargetKind
    run: Callable[..., Program]
    parameters: tuple[Parameter, ...] = ()
    is_proved: bool = False  # to keep the output; the result of any other step is tested


@dataclass(frozen=True)
class Call:
    step: str
    target: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    span: Span = NOWHERE  # in the schedule file

"""Places in the user's text, and errors that point at them."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, Flag, auto

QUOTED = 160  # characters of a source line
LONGEST_LINE = 1000  # of a message, which may name things of any length


class Keep(Flag):
    """What a schedule has settled, so that the passes leave it alone."""

    NOTHING = 0
    ROLLED = auto()  # a loop is not unrolled, or its turns regrouped, any further
    ORDER = auto()  # a loop is not interchanged or fused
    CALL = auto()  # a call is not inlined
    LAYOUT = auto()  # an array is not cut up, copied or turned into values


@dataclass(frozen=True, slots=True)
class Span:
    """A position in a source file. Lines and columns count from 1.

    Whatever a pass makes of an op keeps that op's span, and with it the place that the user asked for.
    """

    file: str
    line: int
    column: int
    text: str = field(default="", compare=False, repr=False)  # the whole source line
    place: Place | None = None
    label: str = ""  # of a loop or an `either`
    offload: Offload | None = None  # of a loop
    alternatives: int = 0  # on the op that picks among those of an `either`, how many there are
    keep: Keep = Keep.NOTHING

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    @property
    def is_2016(self) -> bool:
        """Whether this is in a file that keeps what old programs rely on."""
        return self.file.endswith(".cll")

    def quote(self) -> str:
        """The source line with a caret under this position. Of a long line, only the part around it."""
        start = max(self.column - QUOTED // 2, 0) if len(self.text) > QUOTED else 0
        shown = "".join(c if c.isprintable() or c == "\t" else "?" for c in self.text[start : start + QUOTED])
        indent = "".join(c if c == "\t" else " " for c in shown[: self.column - 1 - start])
        return f"  {shown}\n  {indent}^"


NOWHERE = Span("", 0, 0)  # for code that the compiler adds on its own account


@dataclass(frozen=True, slots=True)
class Offload:
    """What `@mxu`, `@grid` or a schedule asks for a loop and all inside it. The compiler fills gaps."""

    side: str = ""  # "mxu" or "grid"
    dataflow: str = ""  # "output" or "weight"
    sums: int = 0  # the most accumulators that one product may use, which sets the size of its tiles


class Sharing(Enum):
    """What a place promises about the things that have it."""

    NUMBERED = auto()  # they share a core, and no other numbered place is on it
    TOGETHER = auto()  # they share a core, as `@place(x)` asks when x has no number
    FREE = auto()  # nothing; only the limits hold, as for unannotated work in a module with a region


@dataclass(frozen=True, slots=True)
class Limit:
    """A pin or a region: the only nodes allowed."""

    nodes: tuple[int, ...]
    span: Span


@dataclass(frozen=True, slots=True, eq=False)
class Place:
    """Where annotations ask for work and data to be. Each partition has exactly one such object."""

    name: str  # as a message would give it: "partition 3", "partition 3 of hmm1", "the place of x"
    sharing: Sharing
    limits: tuple[Limit, ...] = ()
    no_route: Span | None = None  # the `noroute` that keeps other traffic off its core
    written: str = ""  # its number or name, if annotations outside modules can give it


@dataclass(frozen=True, slots=True)
class CompileWarning:
    """Something in the user's program that is allowed, but may not be meant."""

    message: str
    span: Span

    def __str__(self) -> str:
        return f"{self.span}: warning: {self.message}\n{self.span.quote()}"


class CompileError(Exception):
    """A fault in the user's program or files."""

    def __init__(self, message: str, span: Span = NOWHERE, hint: str = "") -> None:
        super().__init__(message, span, hint)
        self.message, self.span, self.hint = message, span, hint

    def __str__(self) -> str:
        lines = [f"error: {self.message}"]
        if self.span != NOWHERE:
            lines = [f"{self.span}: {lines[0]}", self.span.quote()]
        if self.hint:
            lines.append(f"hint: {self.hint}")
        return "\n".join(line[:LONGEST_LINE] for line in "\n".join(lines).split("\n"))


class CompileErrors(CompileError):
    """Several faults, in the order of the text. Its own message and place are those of the first."""

    def __init__(self, errors: list[CompileError]) -> None:
        super().__init__(errors[0].message, errors[0].span, errors[0].hint)
        self.errors = errors

    def __str__(self) -> str:
        return "\n".join(map(str, self.errors))

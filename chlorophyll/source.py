"""Places in the user's text, and errors that point at them."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Span:
    """A position in a source file. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    text: str = field(default="", compare=False, repr=False)  # the whole source line

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def quote(self) -> str:
        """The source line with a caret under this position."""
        indent = "".join(c if c == "\t" else " " for c in self.text[: self.column - 1])
        return f"  {self.text}\n  {indent}^"


NOWHERE = Span("", 0, 0)  # for code that the compiler adds on its own account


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
        return "\n".join(lines)

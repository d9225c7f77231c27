"""A program together with the text that it was made from."""

import re
from collections.abc import Mapping
from os.path import relpath
from pathlib import Path

from chlorophyll.front import Defines, Settings, parse_program
from chlorophyll.front.preprocessor import read_source
from chlorophyll.ir import Program
from chlorophyll.source import Span

BUILT_IN = ("", "<built-in>", "<-D>")  # in place of a file's name


class Source:
    """A program with its own file, and then each included file that gave it code or data.

    A line is known by its index in all their lines, one file after another.
    """

    def __init__(self, program: Program, texts: Mapping[str, str]) -> None:
        """The files are named as spans name them."""
        main, self.text = next(iter(texts.items()))
        self.program, self.main = program, Path(main)
        self.files = {file: _split(text) for file, text in texts.items()}
        self._starts, end = {}, 0
        for file, lines in self.files.items():
            self._starts[file], end = end, end + len(lines)

    def index(self, span: Span) -> int | None:
        is_known = 1 <= span.line <= len(self.files.get(span.file, ()))
        return self._starts[span.file] + span.line - 1 if is_known else None

    def name(self, file: str) -> str:
        """As seen from the program's folder, so that a build is the same from any directory."""
        return Path(relpath(file, self.main.parent)).as_posix()


def parse_source(text: str, file: str, defines: Defines, settings: Settings) -> Source:
    """Raises CompileError. Reading the includes now keeps edits during a long build out of its report."""
    program = parse_program(text, file, defines, settings)
    named = {op.span.file for op in program.walk()} | {array.span.file for array in program.arrays()}
    included = sorted(named - {file, *BUILT_IN})
    return Source(program, {file: text} | {name: read_source(Path(name)) for name in included})


def _split(text: str) -> list[str]:
    """At the line ends of C. `splitlines` knows more, such as a form feed."""
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    return lines if lines[-1] else lines[:-1]

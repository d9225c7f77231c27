"""Text to preprocessing tokens. Keywords are still names here, and nothing is refused but an open comment."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from ply import lex

from chlorophyll.front import limits
from chlorophyll.source import CompileError, Span


class Token(NamedTuple):
    kind: str  # NAME, NUMBER, CHARACTER, STRING, SYMBOL or STRAY
    text: str
    span: Span
    spaced: bool = False  # white space comes before it
    hidden: frozenset[str] = frozenset()  # the macros that it came from, which it does not expand again


class _Rules:
    """PLY tries the functions in order, then the strings from longest to shortest."""

    tokens = ("NAME", "NUMBER", "CHARACTER", "STRING", "SYMBOL", "STRAY", "NEWLINE", "OPEN_COMMENT")
    t_ignore = " \t\f\v"

    @lex.TOKEN(r"//.*|/\*[\s\S]*?\*/")
    def t_comment(self, token: Any) -> None:
        return None

    @lex.TOKEN(r"/\*")
    def t_OPEN_COMMENT(self, token: Any) -> Any:
        return token

    @lex.TOKEN(r"0[xX][\w.]*|\.?[0-9](?:[eE][+-]|[\w.])*")
    def t_NUMBER(self, token: Any) -> Any:
        return token

    t_NAME = r"[A-Za-z_][A-Za-z_0-9]*"
    t_CHARACTER = r"'(?:[^'\\\n]|\\.)*'"
    t_STRING = r'"(?:[^"\\\n]|\\.)*"'
    t_SYMBOL = (
        r"\*\*2|\*/1[67]|\*:2|/%|>>>|::|@|"  # none of these can occur in C
        r"\.\.\.|<<=?|>>=?|\+\+|--|->|&&|\|\||\#\#|[-+*/%&|^<>=!]=?|[~?:;,.(){}\[\]\#]"
    )
    t_NEWLINE = r"\n"
    t_STRAY = r"['\"].*|."  # an open quote takes its line, or each later quote would scan it again

    def t_error(self, token: Any) -> None:
        raise AssertionError("STRAY and NEWLINE match every character")


class Lexer:
    def __init__(self) -> None:
        self._ply = lex.lex(object=_Rules())
        self._tokens = 0

    def lines(self, text: str, file: str) -> Iterator[list[Token]]:
        """The tokens of each line that has any. A comment or a final backslash joins lines."""
        physical = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
        pieces = [line.rstrip()[:-1] if line.rstrip().endswith("\\") else line + "\n" for line in physical]
        starts = list(accumulate(map(len, pieces), initial=0))
        scanner = self._ply.clone()
        scanner.input("".join(pieces) + "\n")
        line: list[Token] = []
        end = -1
        for found in scanner:
            if found.type == "NEWLINE":
                if line:
                    yield line
                line = []
                continue
            row = bisect_right(starts, found.lexpos) - 1
            span = Span(file, row + 1, found.lexpos - starts[row] + 1, physical[row])
            if found.type == "OPEN_COMMENT":
                raise CompileError("this comment is never closed", span, "end it with `*/`")
            self._tokens += 1
            if self._tokens > limits.SOURCE_TOKENS:
                raise CompileError(
                    f"the program passes the limit of {limits.SOURCE_TOKENS:,} tokens here", span
                )
            line.append(Token(found.type, found.value, span, found.lexpos != end))
            end = found.lexpos + len(found.value)

    def sole_kind(self, text: str) -> str | None:
        """The kind of token that `text` is, if it is exactly one."""
        self._ply.input(text)
        found = self._ply.token()
        return found.type if found and found.value == text and found.type != "OPEN_COMMENT" else None


def spell(tokens: list[Token]) -> str:
    return "".join(" " * token.spaced + token.text for token in tokens).strip()

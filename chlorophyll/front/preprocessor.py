"""Runs the `#` directives of a file and of those that it includes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os.path import realpath
from pathlib import Path

from chlorophyll.front import limits
from chlorophyll.front.datatypes import STANDARD_TYPES
from chlorophyll.front.errors import USE_STREAMS, suggest
from chlorophyll.front.lexer import Lexer, Token, spell
from chlorophyll.front.macros import Macros
from chlorophyll.front.problems import Problems
from chlorophyll.source import NOWHERE, CompileError, Span

HEADERS = ("<stdint.h>", "<stdbool.h>", "<stddef.h>", "<limits.h>")  # what they declare is always there
OPENERS = ("if", "ifdef", "ifndef")
DIRECTIVES = (*OPENERS, "elif", "else", "endif", "define", "undef", "include", "error", "pragma")


def read_source(path: Path, span: Span = NOWHERE) -> str:
    """Reads just past the size limit, so that an oversized file is refused without loading it."""
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(limits.SOURCE_BYTES + 1)
    except OSError as error:
        raise CompileError(f"cannot read {path}: {error.strerror}", span) from None


@dataclass
class _Conditional:
    span: Span
    active: bool = False  # the current arm is being compiled
    settled: bool = False  # no later arm may be
    had_else: bool = False


class Preprocessor:
    def __init__(
        self, defines: Mapping[str, object], holds: Callable[[list[Token]], bool], problems: Problems
    ) -> None:
        """`holds` evaluates the expanded tokens of an `#if`."""
        self.holds, self.problems = holds, problems
        self.lexer = Lexer()
        self.macros = Macros(self.lexer)
        self.once: set[str] = set()
        self.size = 0
        for line in self.lexer.lines(_standard_macros(), "<built-in>"):
            self.macros.define(line[0], line[1:], built_in=True)
        for name, value in defines.items():
            line = [token for line in self.lexer.lines(f"{name} {value}", "<-D>") for token in line]
            self.macros.define(_macro_name(line, NOWHERE), line[1:], built_in=False)

    def run(self, text: str, file: str, depth: int = 0) -> list[Token]:
        self._check_text(text, file)
        output: list[Token] = []
        plain: list[Token] = []  # since the last directive: a macro's arguments may span lines
        conditionals: list[_Conditional] = []
        for line in self.lexer.lines(text, file):
            active = not conditionals or conditionals[-1].active
            if line[0].text != "#" or spell(line[2:4]) == "-->":  # a pin is no directive
                plain += line if active else []
            elif len(line) > 1:
                output += self.macros.expand(plain)
                plain = []
                if line[1].text in (*OPENERS, "elif", "else", "endif"):
                    self._branch(line[1], line[2:], conditionals, active)
                elif active:
                    output += self._obey(line[1], line[2:], depth)
        if conditionals:
            raise CompileError("this conditional has no `#endif`", conditionals[-1].span)
        return output + self.macros.expand(plain)

    def _check_text(self, text: str, file: str) -> None:
        self.size += len(text)
        if self.size > limits.SOURCE_BYTES:
            raise CompileError(f"{file} takes the program past the limit of {limits.SOURCE_BYTES >> 20} MiB")
        if "\0" in text:
            raise CompileError(f"{file} is not a text file", hint="save it as UTF-8")

    def _branch(self, word: Token, rest: list[Token], conditionals: list[_Conditional], active: bool) -> None:
        if word.text in OPENERS:
            conditionals.append(_Conditional(word.span, settled=not active))
        elif not conditionals:
            raise CompileError(f"`#{word.text}` has no `#if`", word.span)
        current = conditionals[-1]
        if word.text == "endif":
            conditionals.pop()
            return
        if current.had_else:
            raise CompileError(f"`#{word.text}` comes after `#else`", word.span)
        current.had_else = word.text == "else"
        current.active = not current.settled and (current.had_else or self._test(word, rest))
        current.settled |= current.active

    def _test(self, word: Token, rest: list[Token]) -> bool:
        if word.text in ("ifdef", "ifndef"):
            return (_macro_name(rest, word.span).text in self.macros.defined) == (word.text == "ifdef")
        tokens = self.macros.expand(self._answer_defined(rest))
        if not tokens:
            raise CompileError(f"`#{word.text}` needs a condition", word.span)
        return self.holds([_truth(t.text == "true", t) if t.kind == "NAME" else t for t in tokens])

    def _answer_defined(self, tokens: list[Token]) -> list[Token]:
        """Replaces `defined X` and `defined(X)` with 0 or 1."""
        done: list[Token] = []
        waiting = tokens[::-1]
        while waiting:
            token = waiting.pop()
            if token.text == "defined":
                bracketed = len(waiting) > 2 and (waiting[-1].text, waiting[-3].text) == ("(", ")")
                name = _macro_name(waiting[-2:] if bracketed else waiting[-1:], token.span)
                del waiting[-3 if bracketed else -1 :]
                token = _truth(name.text in self.macros.defined, token)
            done.append(token)
        return done

    def _obey(self, word: Token, rest: list[Token], depth: int) -> list[Token]:
        match word.text:
            case "define":
                self.macros.define(_macro_name(rest, word.span), rest[1:], built_in=False)
            case "undef":
                self.macros.defined.pop(_macro_name(rest, word.span).text, None)
            case "include":
                return self._include(word, rest, depth)
            case "error":
                raise CompileError(f"#error {spell(rest)}", word.span)
            case "pragma":  # C has a compiler ignore the pragmas that it does not know
                if spell(rest) == "once":
                    self.once.add(realpath(word.span.file))
            case _:
                raise CompileError(
                    f"unknown directive `#{word.text}`", word.span, suggest(word.text, DIRECTIVES)
                )
        return []

    def _include(self, word: Token, rest: list[Token], depth: int) -> list[Token]:
        if rest and rest[0].kind == "NAME":
            rest = self.macros.expand(rest)
        name = spell(rest)
        if name in HEADERS:
            return []
        if name.startswith("<"):
            self.problems.add(CompileError(f"the header {name} is not available", rest[0].span, USE_STREAMS))
            return []
        if [token.kind for token in rest] != ["STRING"]:
            raise CompileError('`#include` needs a file name, as in `#include "file.cl"`', word.span)
        path = Path(word.span.file).parent / name[1:-1]
        if realpath(path) in self.once:
            return []
        if depth >= limits.INCLUDE_DEPTH:
            message = f"includes are nested more than {limits.INCLUDE_DEPTH} deep"
            raise CompileError(message, rest[0].span, "if a file includes itself, give it `#pragma once`")
        return self.run(read_source(path, rest[0].span), str(path), depth + 1)


def _macro_name(tokens: list[Token], span: Span) -> Token:
    if not tokens or tokens[0].kind != "NAME" or tokens[0].text == "defined":
        raise CompileError("expected the name of a macro", tokens[0].span if tokens else span)
    return tokens[0]


def _truth(holds: bool, place: Token) -> Token:
    return Token("NUMBER", str(int(holds)), place.span)


def _standard_macros() -> str:
    """The limits of <stdint.h> and <limits.h>, as `NAME body` lines."""
    prefixes = {f"INT{bits}": f"int{bits}_t" for bits in (8, 16, 32)}
    prefixes |= {"CHAR": "int8_t", "SHRT": "int16_t", "LONG": "int32_t"}
    lines = ["INT_MAX 131071", "INT_MIN (-131071 - 1)", "UINT_MAX 262143u"]
    for prefix, name in prefixes.items():
        high = STANDARD_TYPES[name].storage.high
        signed, unsigned = ("l", "ul") if name == "int32_t" else ("", "")
        lines += [f"{prefix}_MAX {high}", f"{prefix}_MIN (-{high} - 1)", f"U{prefix}_MAX {2 * high + 1}"]
        if prefix.startswith("INT"):
            lines += [f"{prefix}_C(n) n{signed and '##' + signed}"]
            lines += [f"U{prefix}_C(n) n{unsigned and '##' + unsigned}"]
    return "\n".join(lines)

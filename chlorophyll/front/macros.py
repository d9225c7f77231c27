"""Macro definition and expansion.

Each token carries the names of the macros that produced it and never expands those again, which is how C
stops a macro that mentions itself. Tokens from a macro's body take the position of its use.
"""

from dataclasses import dataclass

from chlorophyll.front import limits
from chlorophyll.front.errors import wrong_count
from chlorophyll.front.lexer import Lexer, Token, spell
from chlorophyll.source import CompileError, Span

REST = "__VA_ARGS__"


@dataclass(frozen=True)
class Macro:
    parameters: tuple[str, ...] | None  # None if it has no brackets
    body: list[Token]
    span: Span
    built_in: bool  # a program may define it again


class Macros:
    def __init__(self, lexer: Lexer) -> None:
        self.lexer = lexer
        self.defined: dict[str, Macro] = {}
        self.work = 0

    def define(self, name: Token, rest: list[Token], built_in: bool) -> None:
        parameters = None
        if rest and rest[0].text == "(" and not rest[0].spaced:
            parameters, rest = _split_parameters(rest)
        _check_operators(rest, parameters)
        old = self.defined.get(name.text)
        if old and not old.built_in and (old.parameters, _texts(old.body)) != (parameters, _texts(rest)):
            raise CompileError(
                f"the macro `{name.text}` is already defined differently, at {old.span}",
                name.span,
                f"put this under `#ifndef {name.text}`, or `#undef {name.text}` first",
            )
        self.defined[name.text] = Macro(parameters, rest, name.span, built_in)

    def expand(self, tokens: list[Token], depth: int = 0) -> list[Token]:
        done: list[Token] = []
        waiting = tokens[::-1]
        while waiting:
            token = waiting.pop()
            macro = self.defined.get(token.text)
            if token.text == "__LINE__":
                done.append(token._replace(kind="NUMBER", text=str(token.span.line)))
            elif macro is None or token.text in token.hidden:
                done.append(token)
            elif macro.parameters is None or (waiting and waiting[-1].text == "("):
                waiting += reversed(self._replace(token, macro, waiting, depth))
            else:
                done.append(token)
        return done

    def _replace(self, name: Token, macro: Macro, waiting: list[Token], depth: int) -> list[Token]:
        """What one use of a macro turns into. Its arguments are taken off `waiting`."""
        arguments: dict[str, list[Token]] = {}
        hidden = name.hidden
        if macro.parameters is not None:
            arguments, closing = _take_arguments(name, macro.parameters, waiting)
            hidden &= closing.hidden
        if max(depth, len(hidden)) >= limits.MACRO_DEPTH:
            raise CompileError(f"macros are nested more than {limits.MACRO_DEPTH} deep", name.span)
        self._charge(1 + sum(map(len, arguments.values())), name)
        hidden |= {name.text}
        return [
            Token(
                t.kind,
                t.text,
                t.span,
                t.spaced if i else name.spaced,
                hidden | t.hidden if t.hidden else hidden,
            )
            for i, t in enumerate(self._substitute(name, macro, arguments, depth))
        ]

    def _substitute(
        self, name: Token, macro: Macro, arguments: dict[str, list[Token]], depth: int
    ) -> list[Token]:
        texts = ["", *_texts(macro.body), ""]
        expanded: dict[str, list[Token]] = {}
        result: list[Token] = []
        left_is_empty = True
        pasting = False
        for before, token, after in zip(texts, macro.body, texts[2:], strict=False):
            if token.text == "##" or (token.text == "#" and after in arguments):
                pasting |= token.text == "##"
                continue
            if token.text not in arguments:
                piece = [token._replace(span=name.span)]
            elif before == "#":
                piece = [_quote(arguments[token.text], name.span)]
            elif "##" in (before, after):
                piece = arguments[token.text]
            else:
                if token.text not in expanded:
                    expanded[token.text] = self.expand(arguments[token.text], depth + 1)
                piece = expanded[token.text]
            self._charge(len(piece), name)
            if piece and pasting and not left_is_empty:
                result += [self._paste(result.pop(), piece[0], name), *piece[1:]]
            elif piece:
                result += [piece[0]._replace(spaced=token.spaced), *piece[1:]]
            left_is_empty = not piece and (left_is_empty or not pasting)
            pasting = False
        return result

    def _paste(self, left: Token, right: Token, name: Token) -> Token:
        text = left.text + right.text
        self._charge(len(text) // 16, name)  # pasting can double a token's length at each step
        kind = self.lexer.sole_kind(text)
        if kind is None:
            raise CompileError(f"`##` joins `{left.text}` and `{right.text}`, which make no token", name.span)
        return Token(kind, text, name.span, left.spaced)

    def _charge(self, tokens: int, name: Token) -> None:
        self.work += tokens
        if self.work > limits.MACRO_TOKENS:
            raise CompileError(f"macros expand to more than {limits.MACRO_TOKENS:,} tokens", name.span)


def _texts(tokens: list[Token]) -> list[str]:
    return [token.text for token in tokens]


def _quote(tokens: list[Token], span: Span) -> Token:
    escaped = spell(tokens).replace("\\", "\\\\").replace('"', '\\"')
    if len(escaped) > limits.ARRAY_ELEMENTS:
        raise CompileError(f"`#` makes a string of more than {limits.ARRAY_ELEMENTS:,} characters", span)
    return Token("STRING", f'"{escaped}"', span)


def _split_parameters(tokens: list[Token]) -> tuple[tuple[str, ...], list[Token]]:
    """Splits `(a, b) body`."""
    if _texts(tokens[:2]) == ["(", ")"]:
        return (), tokens[2:]
    names: list[str] = []
    for i in range(1, len(tokens) - 1, 2):
        name, after = tokens[i : i + 2]
        if (name.kind != "NAME" and name.text != "...") or name.text in names:
            raise CompileError("expected a new parameter name", name.span)
        names.append(REST if name.text == "..." else name.text)
        if after.text == ")":
            return tuple(names), tokens[i + 2 :]
        if after.text != "," or name.text == "...":
            raise CompileError("expected `)` after the macro's parameters", after.span)
    raise CompileError("the macro's parameter list is never closed", tokens[0].span)


def _check_operators(body: list[Token], parameters: tuple[str, ...] | None) -> None:
    for token in body[:1] + body[-1:]:
        if token.text == "##":
            raise CompileError("`##` needs a token on each side", token.span)
    for token, after in zip(body, [*_texts(body[1:]), ""], strict=False):
        if token.text == "#" and parameters is not None and after not in parameters:
            raise CompileError("`#` must be followed by one of the macro's parameters", token.span)


def _take_arguments(
    name: Token, parameters: tuple[str, ...], waiting: list[Token]
) -> tuple[dict[str, list[Token]], Token]:
    """Pops `(a, b)`. Gives the arguments by parameter, and the closing bracket."""
    waiting.pop()
    arguments: list[list[Token]] = [[]]
    variadic = REST in parameters
    depth = 0
    while waiting and (depth or waiting[-1].text != ")"):
        token = waiting.pop()
        depth += (token.text == "(") - (token.text == ")")
        if token.text == "," and not depth and not (variadic and len(arguments) == len(parameters)):
            arguments.append([])
        else:
            arguments[-1].append(token)
    if not waiting:
        raise CompileError(f"the arguments of the macro `{name.text}` are never closed", name.span)
    if variadic and len(arguments) == len(parameters) - 1:
        arguments.append([])
    if not parameters and arguments == [[]]:
        arguments = []
    if len(arguments) != len(parameters):
        raise wrong_count(f"the macro `{name.text}`", len(parameters), len(arguments), name.span)
    return dict(zip(parameters, arguments, strict=True)), waiting.pop()

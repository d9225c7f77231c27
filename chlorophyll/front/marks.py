"""The grammar of what schedules address: labels, `@mxu` and `@grid`, and `either`.

None of their words is reserved. A token is special only where nothing else could stand.
"""

from typing import Any

from chlorophyll.front import syntax
from chlorophyll.front.lexer import Token
from chlorophyll.front.of2016.grammar import Grammar2016
from chlorophyll.front.terminals import TERMINAL_OF
from chlorophyll.source import CompileError

SIDES = ("mxu", "grid")


def marking_terminal(tokens: list[Token], at: int) -> str | None:
    """What the token would be at the start of a statement, or after an alternative."""
    token, following = tokens[at], _text(tokens, at + 1)
    if token.kind == "NAME" and following == ":" and token.text not in TERMINAL_OF:
        return "LABEL"
    if token.text == "either" and _text(tokens, _after_brackets(tokens, at + 1)) == "{":
        return "EITHER"
    if token.text == "or" and following == "{":
        return "ALTERNATIVE"
    return "SIDE" if token.text == "@" and following.isidentifier() else None


def _text(tokens: list[Token], at: int) -> str:
    return tokens[at].text if at < len(tokens) else ""


def _after_brackets(tokens: list[Token], at: int) -> int:
    """Skips `( ... )`, if that starts here."""
    depth = 0
    while (text := _text(tokens, at)) not in ("", ";") and (depth or text == "("):
        depth, at = depth + (text == "(") - (text == ")"), at + 1
    return at


class MarkedGrammar(Grammar2016):
    def __init__(self) -> None:
        super().__init__()
        self.labels: dict[str, Token] = {}  # in the function being read

    def p_loop_label(self, p: Any) -> None:
        """loop_label : LABEL ':'"""
        p[0] = label = p[1]
        if (earlier := self.labels.setdefault(label.text, label)) is not label:
            message = f"this function already has a label `{label.text}`, on line {earlier.span.line}"
            raise CompileError(message, label.span)

    def p_labelled(self, p: Any) -> None:
        """statement : loop_label statement"""
        label, p[0] = p[1], p[2]
        if not isinstance(p[0], syntax.Loop | syntax.CountedLoop | syntax.Either):
            hint = "labels name things for schedules; there is no `goto`"
            raise CompileError("only a loop or an `either` can have a label", label.span, hint)
        if p[0].label:
            raise CompileError(f"this statement already has the label `{p[0].label}`", label.span)
        p[0].label = label.text

    def p_side(self, p: Any) -> None:
        """side : SIDE NAME"""
        if p[2].text not in SIDES:
            raise CompileError("a statement can be marked only with `@mxu` or `@grid`", p[1].span)
        p[0] = p[2]

    def p_sided(self, p: Any) -> None:
        """statement : side statement"""
        side, p[0] = p[1], p[2]
        if not isinstance(p[0], syntax.Loop | syntax.CountedLoop):
            raise CompileError(f"`@{side.text}` must stand before a loop", side.span)
        if p[0].side:
            raise CompileError(f"this loop already has `@{p[0].side}`", side.span)
        p[0].side = side.text

    def p_either(self, p: Any) -> None:
        """either : EITHER compound
        | EITHER '(' expression ')' compound"""
        p[0] = syntax.Either(p[1].span, p[3] if len(p) == 6 else None, [p[len(p) - 1]])

    def p_alternative(self, p: Any) -> None:
        """either : either ALTERNATIVE compound"""
        p[0] = p[1]
        p[0].alternatives.append(p[3])

    def p_choice_statement(self, p: Any) -> None:
        """statement : either"""
        p[0] = p[1]
        if len(p[0].alternatives) == 1:
            hint = "write `either { ... } or { ... }`"
            raise CompileError("this `either` has only one alternative", p[0].span, hint)

    def p_definition(self, p: Any) -> None:
        """external : head compound"""
        super().p_definition(p)
        self.labels = {}

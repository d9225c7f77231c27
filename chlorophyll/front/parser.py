"""Runs the grammar over tokens, and explains syntax errors."""

import re
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from chlorophyll.front import limits, syntax
from chlorophyll.front.errors import USE_32_BITS, no_pointers, suggest
from chlorophyll.front.lexer import Token
from chlorophyll.front.marks import MarkedGrammar, marking_terminal
from chlorophyll.front.of2016.keywords import read_as_2016, special_terminal
from chlorophyll.front.problems import Problems
from chlorophyll.front.repair import are_balanced, end_of_statement, never_closed
from chlorophyll.front.tables import ply_parser
from chlorophyll.front.terminals import TERMINAL_OF, TypeNames, refuse_unsupported
from chlorophyll.source import CompileError


class _NoSemicolon(CompileError):
    """At the end of a line."""


class Parser(MarkedGrammar):
    def __init__(self, problems: Problems) -> None:
        super().__init__()
        self.problems = problems
        self.input: list[Token] = []
        self.position = 0  # of the next token to read
        self.lineno = self.lexpos = 0  # PLY gives these to a rule that matches nothing
        self.ply = ply_parser(self)

    def parse_unit(self, tokens: list[Token]) -> list[syntax.Node]:
        """After an error it repairs the tokens and starts again, while that is safe and quick."""
        tokens, reread = read_as_2016(tokens), 0
        for token in tokens:  # first, or a label would be a syntax error before its `goto` was seen
            if token.text == "goto":
                refuse_unsupported(token)
        while True:
            try:
                return self._parse(tokens)
            except CompileError as error:
                self.problems.add(error)
                reread += self.position
                if reread > limits.SOURCE_TOKENS or not self._repair(error):
                    self.problems.check()

    def parse_condition(self, tokens: list[Token]) -> syntax.Expression:
        return self._parse([Token("CONDITION", "#if", tokens[0].span), *tokens])

    def _parse(self, tokens: list[Token]) -> Any:
        self.input, self.position, self.names, self.labels = tokens, 0, TypeNames(), {}
        return self.ply.parse(lexer=self, tracking=True)

    def _repair(self, error: CompileError) -> bool:
        """Whether the input was changed so that its later errors will be real ones."""
        tokens, at = self.input, self.position - 1
        if not are_balanced(tokens):
            return False
        if isinstance(error, _NoSemicolon):
            tokens.insert(at, Token("SYMBOL", ";", error.span))
            return True
        start = self._start_of_statement(at)
        end = end_of_statement(tokens, start, at)
        dropped = {token.text for token in tokens[start:end]}
        self.problems.lost |= dropped
        del tokens[start:end]
        return end > start and "typedef" not in dropped

    def _start_of_statement(self, at: int) -> int:
        """Of the innermost one that is open, in a block or in the file."""
        if self._accepts("$end") or (self._accepts("IF") and self._accepts("}")):
            return at
        stack = self.ply.symstack
        pairs = zip(stack[-2::-1], stack[::-1], strict=False)
        starts = (first for before, first in pairs if before.type in ("unit", "items") and first.type != "}")
        return next((first.lexpos for first in starts), 0)

    def token(self) -> SimpleNamespace | None:
        """PLY reads its input through this."""
        if self.position == len(self.input):
            return None
        token = self.input[self.position]
        self.position += 1
        refuse_unsupported(token)
        terminal = self.names.terminal(token)
        if terminal == "TYPE_NAME" and self._text(self.position - 2) == "," and not self._accepts(terminal):
            terminal = "NAME"  # it is being declared anew, as `size_t` is in `int a, size_t;`
        special = special_terminal(self.input, self.position - 1) if terminal != "TYPE_NAME" else None
        mark = marking_terminal(self.input, self.position - 1)
        if mark and self._accepts(mark) and not (mark == "SIDE" and self._accepts("@")):
            terminal = mark  # but after the head of `for (i from ...)`, an `@` still places the counter
        elif special and self._accepts(special):
            terminal, token = special, token._replace(kind=special)
        return SimpleNamespace(type=terminal, value=token, lineno=0, lexpos=self.position - 1)

    def p_error(self, found: Any) -> None:
        if found is None:
            raise self._early_end()
        at = self.position - 1
        raise self._known_mistake(at) or self._unexpected(at)

    def _text(self, at: int) -> str:
        return self.input[at].text if 0 <= at < len(self.input) else ""

    def _is_name(self, at: int) -> bool:
        return self._text(at).isidentifier() and self._text(at) not in TERMINAL_OF

    def _known_mistake(self, at: int) -> CompileError | None:
        token = self.input[at]
        if token.text in ("*", "&") or (token.text, self._text(at + 1)) == ("(", "*"):
            return no_pointers(token.span)
        if token.text == ".":
            return CompileError("`struct` members are not supported", token.span, "use separate variables")
        for start in (at - 1, at):
            if self._is_name(start) and self._is_name(start + 1) and self._same_line(start, start + 1):
                return self._unknown_type(start)
        if self._is_name(at) and self._text(at + 1) == "(" and self._expected() == "a declaration":
            hint = f"a definition starts with its result type, as in `void {token.text}(...)`"
            return CompileError(f"expected a type before `{token.text}`", token.span, hint)
        return None

    def _same_line(self, first: int, second: int) -> bool:
        return self.input[first].span.line == self.input[second].span.line

    def _unknown_type(self, at: int) -> CompileError | None:
        token, before, types = self.input[at], self._text(at - 1), self.names.visible()
        could_be_type = before in ("", ";", "{", "}", "(", ")", ",") or TERMINAL_OF.get(before) == "QUALIFIER"
        if token.text in types or not could_be_type:
            return None
        hint = suggest(token.text, [*types, *filter(str.isidentifier, TERMINAL_OF)])
        if re.fullmatch(r"u?int64_t", token.text):
            hint = USE_32_BITS
        elif re.fullmatch(r"fix\d+_t", token.text):
            hint = "the fixed-point types are `fix0_t` to `fix18_t`"
        return CompileError(f"unknown type `{token.text}`", token.span, hint)

    def _accepts(self, terminal: str) -> bool:
        """Whether the terminal could come next. The table alone also lists some that fail after reducing."""
        states = list(self.ply.statestack)
        while (action := self.ply.action[states[-1]].get(terminal)) is not None and action < 0:
            rule = self.ply.productions[-action]
            del states[len(states) - rule.len :]
            states.append(self.ply.goto[states[-1]][rule.name])
        return action is not None

    def _expected(self) -> str | None:
        choices = {"LITERAL": "an expression", ";": "`;`", ")": "`)`", "]": "`]`", ":": "`:`", "}": "`}`"}
        choices |= {"NAME": "a name", "(": "`(`", "WHILE": "`while`", "{": "`{`", "=": "`=`"}
        if self._accepts("TYPE") and not self._accepts("NAME"):
            return "a declaration"
        if self._accepts("IF"):
            return "a statement"
        return next((words for terminal, words in choices.items() if self._accepts(terminal)), None)

    def _unexpected(self, at: int) -> CompileError:
        token, expected = self.input[at], self._expected()
        if expected == "`;`" and at and not self._same_line(at - 1, at):
            last = self.input[at - 1]
            column = min(last.span.column + len(last.text), len(last.span.text) + 1)
            return _NoSemicolon("expected `;`", replace(last.span, column=column))
        if expected is None:
            return CompileError(f"unexpected `{token.text}`", token.span)
        return CompileError(f"expected {expected} before `{token.text}`", token.span, self._keyword_hint(at))

    def _keyword_hint(self, at: int) -> str:
        """For `retrun 1`, `whlie (x) {` and `int if`."""
        top = self.ply.symstack[-4:]
        if top[-1].type in ("TYPE", "specifiers") and self._text(at).isidentifier():
            return f"`{self._text(at)}` is a keyword, so it cannot be a name"
        if top[-1].type == "NAME":
            return suggest(top[-1].value.text, ("return", "else", "case"))
        if [symbol.type for symbol in top] == ["NAME", "(", "arguments", ")"]:
            return suggest(top[0].value.text, ("while", "switch"))
        return ""

    def _early_end(self) -> CompileError:
        if opened := never_closed(self.input):
            return CompileError(f"this `{opened.text}` is never closed", opened.span)
        last = self.input[-1]
        return CompileError(f"expected {self._expected() or 'more'} after `{last.text}`", last.span)

"""The text of a schedule file to its tree, with PLY."""

import re
from dataclasses import replace
from typing import Any

from ply import lex

from chlorophyll.front.tables import ply_parser
from chlorophyll.source import CompileError, Span
from chlorophyll.tune.language import syntax
from chlorophyll.tune.recipe import FORMAT, KEYWORDS, NAME

MOST_TOKENS = 100_000
MOST_NESTING = 100
MOST_DEPTH = 32  # of a sequence that recurses
LARGEST = (1 << 31) - 1
EXPECTED = {";": "`;`", ")": "`)`", "]": "`]`", "NUMBER": "a value", "}": "`}`", "NAME": "a name"}
EXPECTED |= {"=": "`=`", "(": "`(`", "{": "`{`", "OR": "`or`"}


def parse_file(text: str, file: str) -> syntax.File:
    """Raises CompileError."""
    tree = _Parser(text, file).parse()
    level: list[syntax.Node] = [tree]
    for _ in range(MOST_NESTING):
        level = [child for node in level for child in node.children()]
    if level:
        raise CompileError(f"this is nested more than {MOST_NESTING} deep", level[0].span)
    return tree


def rule(text: str) -> Any:
    """PLY reads a rule from its function's docstring, which `python -OO` would drop."""

    def attach(function: Any) -> Any:
        function.__doc__ = text
        return function

    return attach


class _Lexer:
    """PLY tries the functions in order, then the strings from longest to shortest."""

    tokens = ("NAME", "NUMBER", "STRING", "DOTS", "COMPARE", "BOTH", "ANY", *sorted(map(str.upper, KEYWORDS)))
    literals = "(){}[],;=+-*/%!"
    t_ignore = " \t\f\v\n"
    t_DOTS, t_COMPARE, t_BOTH, t_ANY, t_STRING = r"\.\.", r"[<>]=?|[=!]=", r"&&", r"\|\|", r'"[^"\n]*"'
    t_NUMBER = r"[0-9]+"

    def __init__(self, text: str, file: str) -> None:
        self.file, self.lines = file, re.split(r"\r\n?|\n", text)
        self.text = "\n".join(self.lines)
        self.row = self.row_start = self.count = 0
        self.scanner = lex.lex(object=self)
        self.scanner.input(self.text)
        self.span = self.end = self.span_at(0)  # the start of the last token, and the end of the one before
        self.width = 0

    def span_at(self, position: int) -> Span:
        """Positions come in order."""
        while position > self.row_start + len(self.lines[self.row]):
            self.row_start += len(self.lines[self.row]) + 1
            self.row += 1
        return Span(self.file, self.row + 1, position - self.row_start + 1, self.lines[self.row])

    def token(self) -> Any:
        """PLY's parser reads through this. It passes on `lineno`, so that is where the span goes."""
        self.end = replace(self.span, column=self.span.column + self.width)
        if token := self.scanner.token():
            token.lineno = self.span = self.span_at(token.lexpos)
            self.width, self.count = len(token.value), self.count + 1
            if self.count > MOST_TOKENS:
                raise CompileError(f"the schedule passes the limit of {MOST_TOKENS:,} tokens here", self.span)
        return token

    @lex.TOKEN(r"//.*|/\*[\s\S]*?\*/")
    def t_comment(self, token: Any) -> None:
        return None

    @lex.TOKEN(r"/\*")
    def t_open_comment(self, token: Any) -> None:
        raise CompileError("this comment is never closed", self.span_at(token.lexpos), "end it with `*/`")

    @lex.TOKEN(NAME)
    def t_NAME(self, token: Any) -> Any:
        token.type = token.value.upper() if token.value in KEYWORDS else "NAME"
        return token

    def t_error(self, token: Any) -> None:
        found = token.value[0]
        message = "this quote is never closed" if found == '"' else f"unexpected {found!a}"
        raise CompileError(message, self.span_at(token.lexpos), "comments start with `//`" * (found == "#"))


class _Parser:
    tokens, start = _Lexer.tokens, "file"
    precedence = (
        ("left", "ANY"),
        ("left", "BOTH"),
        ("nonassoc", "COMPARE"),
        ("nonassoc", "DOTS"),
        ("nonassoc", "BY"),
        ("left", "+", "-"),
        ("left", "*", "/", "%"),
        ("right", "!"),
    )

    def __init__(self, text: str, file: str) -> None:
        self.lexer = _Lexer(text, file)
        self.ply = ply_parser(self)

    def parse(self) -> syntax.File:
        tree: syntax.File = self.ply.parse(lexer=self.lexer)
        return tree

    def p_error(self, token: Any) -> None:
        allowed = self.ply.action[self.ply.statestack[-1]]
        if token is None:
            hint = "a statement ends with `;`, and a block with `}`"
            raise CompileError(
                "the schedule ends in the middle of a statement or a block", self.lexer.end, hint
            )
        if "LET" in allowed:
            wanted = "a statement"
        else:
            wanted = next((words for kind, words in EXPECTED.items() if kind in allowed), "something else")
        if "+" in allowed and (opened := self._open_bracket()):
            wanted = opened
        if wanted == "`;`":
            raise CompileError("expected `;`", self.lexer.end)
        is_keyword = token.value in KEYWORDS and "NUMBER" in allowed
        hint = f'a name that is also a keyword goes in quotes: "{token.value}"' if is_keyword else ""
        raise CompileError(f"expected {wanted} before `{token.value}`", token.lineno, hint)

    def _open_bracket(self) -> str:
        """What would close the innermost bracket of a value. After a value, PLY's table allows them all."""
        kinds = [symbol.type for symbol in self.ply.symstack]
        for kind, following in reversed(list(zip(kinds, [*kinds[1:], ""], strict=True))):
            if kind in ("(", "[", "{") and following != "statements":
                return {"(": "`)`", "[": "`]`", "{": "`}`"}[kind]
            if kind in ("statements", "items"):
                break
        return ""

    def number(self, p: Any, index: int) -> int:
        if len(p[index]) > len(str(LARGEST)) or int(p[index]) > LARGEST:
            raise CompileError(f"numbers go up to {LARGEST}", p.lineno(index))
        return int(p[index])

    @rule("file : format items")
    def p_file(self, p: Any) -> None:
        start = Span(self.lexer.file, 1, 1, self.lexer.lines[0])
        statements = tuple(it for it in p[2] if not isinstance(it, syntax.Sequence))
        sequences = tuple(it for it in p[2] if isinstance(it, syntax.Sequence))
        p[0] = syntax.File(start, syntax.Block(start, statements), sequences)

    @rule("format : FORMAT NUMBER ';' \n |")
    def p_format(self, p: Any) -> None:
        if len(p) > 1 and self.number(p, 2) != FORMAT:
            message = f"this schedule has format {p[2]}, and this chlorc reads format {FORMAT}"
            raise CompileError(message, p.lineno(2), "it may need a newer chlorc")

    @rule("items : \n statements :")
    def p_nothing(self, p: Any) -> None:
        p[0] = []

    @rule("values : value \n arguments : argument \n names : NAME")
    def p_first(self, p: Any) -> None:
        p[0] = [p[1]]

    @rule("""items : items statement
                   | items sequence
             statements : statements statement
             values : values ',' value
             arguments : arguments ',' argument
             names : names ',' NAME
             alternatives : alternatives OR block""")
    def p_further(self, p: Any) -> None:
        p[0] = p[1]
        p[0].append(p[len(p) - 1])

    @rule("sequence : SEQUENCE NAME parameters depth block")
    def p_sequence(self, p: Any) -> None:
        p[0] = syntax.Sequence(p.lineno(2), p[2], p[3], p[4], p[5])

    @rule("""parameters : '(' ')'
                        | '(' names ')'
             given : '(' ')'
                   | '(' arguments ')'""")
    def p_in_brackets(self, p: Any) -> None:
        p[0] = tuple(p[2]) if len(p) > 3 else ()

    @rule("depth : DEPTH NUMBER \n |")
    def p_depth(self, p: Any) -> None:
        p[0] = self.number(p, 2) if len(p) > 1 else 0
        if len(p) > 1 and not 1 <= p[0] <= MOST_DEPTH:
            raise CompileError(f"a depth is a number from 1 to {MOST_DEPTH}", p.lineno(2))

    @rule("block : '{' statements '}'")
    def p_block(self, p: Any) -> None:
        p[0] = syntax.Block(p.lineno(1), tuple(p[2]))

    @rule("statement : block \n | if")
    def p_statement(self, p: Any) -> None:
        p[0] = p[1]

    @rule("statement : LET NAME '=' value ';' \n | SET NAME '=' value ';'")
    def p_assignment(self, p: Any) -> None:
        p[0] = (syntax.Let if p[1] == "let" else syntax.Set)(p.lineno(2), p[2], p[4])

    @rule("statement : REQUIRE value ';'")
    def p_require(self, p: Any) -> None:
        p[0] = syntax.Require(p.lineno(1), p[2])

    @rule("statement : NAME given ';'")
    def p_use(self, p: Any) -> None:
        p[0] = syntax.Use(p.lineno(1), p[1], p[2])

    @rule("statement : OPTIONAL statement")
    def p_optional(self, p: Any) -> None:
        p[0] = syntax.Either(p.lineno(1), (syntax.Block(p.lineno(1)), syntax.Block(p[2].span, (p[2],))))

    @rule("statement : EITHER alternatives")
    def p_either(self, p: Any) -> None:
        p[0] = syntax.Either(p.lineno(1), tuple(p[2]))

    @rule("alternatives : block OR block")
    def p_alternatives(self, p: Any) -> None:
        p[0] = [p[1], p[3]]

    @rule("""if : IF '(' value ')' block
                | IF '(' value ')' block ELSE block
                | IF '(' value ')' block ELSE if""")
    def p_if(self, p: Any) -> None:
        p[0] = syntax.If(p.lineno(1), p[3], p[5], syntax.Block(p.lineno(1), tuple(p[7:])))

    @rule("argument : value \n | NAME '=' value")
    def p_argument(self, p: Any) -> None:
        named = len(p) > 2
        p[0] = syntax.Argument(p.lineno(1), p[1], p[3]) if named else syntax.Argument(p[1].span, "", p[1])

    @rule("value : NUMBER")
    def p_number(self, p: Any) -> None:
        p[0] = syntax.Literal(p.lineno(1), self.number(p, 1))

    @rule("value : TRUE \n | FALSE")
    def p_truth(self, p: Any) -> None:
        p[0] = syntax.Literal(p.lineno(1), p[1] == "true")

    @rule("value : STRING")
    def p_string(self, p: Any) -> None:
        p[0] = syntax.Literal(p.lineno(1), p[1][1:-1])

    @rule("value : NAME")
    def p_name(self, p: Any) -> None:
        p[0] = syntax.Name(p.lineno(1), p[1])

    @rule("value : TURNS '(' value ')'")
    def p_turns(self, p: Any) -> None:
        p[0] = syntax.Turns(p.lineno(1), p[3])

    @rule("value : '(' value ')'")
    def p_group(self, p: Any) -> None:
        p[0] = p[2]

    @rule("value : '[' values ']' \n | '[' ']' \n | '{' values '}'")
    def p_collection(self, p: Any) -> None:
        p[0] = (syntax.List if p[1] == "[" else syntax.OneOf)(p.lineno(1), tuple(p[2]) if len(p) > 3 else ())

    @rule("value : value DOTS value \n | value DOTS value BY value")
    def p_range(self, p: Any) -> None:
        p[0] = syntax.Range(p.lineno(2), p[1], p[3], p[5] if len(p) > 4 else syntax.Literal(p.lineno(2), 1))

    @rule("value : '!' value \n | '-' value %prec '!'")
    def p_unary(self, p: Any) -> None:
        p[0] = syntax.Operation(p.lineno(1), p[1], (p[2],))

    @rule(
        "value : "
        + "\n | ".join(f"value {it} value" for it in ("ANY", "BOTH", "COMPARE", *map(repr, "+-*/%")))
    )
    def p_binary(self, p: Any) -> None:
        p[0] = syntax.Operation(p.lineno(2), p[2], (p[1], p[3]))

"""Text to IR.

The stages are: `lexer`, `preprocessor`, `parser`, and `program`, which resolves names and types as it lowers.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from chlorophyll.front import syntax
from chlorophyll.front.expressions import Expressions
from chlorophyll.front.lexer import Token
from chlorophyll.front.parser import Parser
from chlorophyll.front.preprocessor import Preprocessor, read_source
from chlorophyll.front.problems import Problems
from chlorophyll.front.program import lower_unit
from chlorophyll.front.settings import Settings
from chlorophyll.ir import Program

__all__ = ["Settings", "parse_program", "parse_unit", "read_program"]

Defines = Mapping[str, object] | None  # the names of macros and their text, as `-D NAME=VALUE` gives them


def read_program(path: str | Path, defines: Defines = None, settings: Settings | None = None) -> Program:
    """Raises CompileError."""
    return parse_program(read_source(Path(path)), str(path), defines, settings)


def parse_program(
    text: str, file: str = "<text>", defines: Defines = None, settings: Settings | None = None
) -> Program:
    """`file` names the text in errors, and says where its includes are looked for."""
    settings, problems = settings or Settings(), Problems()
    with problems.reported():
        return lower_unit(_parse(text, file, defines, settings, problems), file, settings, problems)


def parse_unit(text: str, file: str, defines: Defines, settings: Settings) -> list[syntax.Node]:
    problems = Problems()
    with problems.reported():
        return _parse(text, file, defines, settings, problems)


def _parse(
    text: str, file: str, defines: Defines, settings: Settings, problems: Problems
) -> list[syntax.Node]:
    parser = Parser(problems)
    preprocessor = Preprocessor(defines or {}, partial(_holds, parser, settings), problems)
    return parser.parse_unit(preprocessor.run(text, file))


def _holds(parser: Parser, settings: Settings, tokens: list[Token]) -> bool:
    """Evaluates an `#if`. As in C, that is done in the widest types."""
    widened = [token._replace(text=token.text + "l") if _may_be_narrow(token) else token for token in tokens]
    lower = Expressions(settings, parser.problems)
    return lower.constant(parser.parse_condition(widened), "the condition of `#if`") != 0


def _may_be_narrow(token: Token) -> bool:
    return token.kind == "NUMBER" and "l" not in token.text.lower()

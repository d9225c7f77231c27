"""Text to IR.

The stages are: `lexer`, `preprocessor`, `parser`, and `program`, which resolves names and types as it lowers.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from chlorophyll.front.expressions import Expressions
from chlorophyll.front.lexer import Token
from chlorophyll.front.parser import Parser
from chlorophyll.front.preprocessor import Preprocessor, read_source
from chlorophyll.front.program import lower_unit
from chlorophyll.ir import Program

__all__ = ["parse_program", "read_program"]


def read_program(path: str | Path, defines: Mapping[str, object] | None = None) -> Program:
    """`defines` maps the names of macros to their text, as `-D NAME=VALUE` does. Raises CompileError."""
    return parse_program(read_source(Path(path)), str(path), defines)


def parse_program(text: str, file: str = "<text>", defines: Mapping[str, object] | None = None) -> Program:
    """`file` names the text in errors, and says where its includes are looked for."""
    parser = Parser()
    tokens = Preprocessor(defines or {}, partial(_holds, parser)).run(text, file)
    return lower_unit(parser.parse_unit(tokens), file)


def _holds(parser: Parser, tokens: list[Token]) -> bool:
    """Evaluates an `#if`. As in C, that is done in the widest types."""
    widened = [token._replace(text=token.text + "l") if _may_be_narrow(token) else token for token in tokens]
    return Expressions().constant(parser.parse_condition(widened), "the condition of `#if`") != 0


def _may_be_narrow(token: Token) -> bool:
    return token.kind == "NUMBER" and "l" not in token.text.lower()

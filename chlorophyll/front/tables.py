"""PLY parsers that share their tables, which take far longer to build than most texts take to parse."""

from copy import copy
from functools import cache
from typing import Any

from ply import yacc


def ply_parser(grammar: Any) -> yacc.LRParser:
    """One that calls this object's `p_` methods. The grammar must depend only on the object's class."""
    parser = copy(_template(grammar.__class__))
    parser.productions, parser.errorfunc = list(map(copy, parser.productions)), grammar.p_error
    for rule in parser.productions:
        rule.callable = rule.func and getattr(grammar, rule.func)
    return parser


@cache
def _template(kind: type) -> yacc.LRParser:
    return yacc.yacc(module=object.__new__(kind), debug=False, write_tables=False)

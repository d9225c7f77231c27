"""The rules that the 2016 language adds to the grammar of C."""

from typing import Any

from chlorophyll.front import syntax
from chlorophyll.front.grammar import Grammar
from chlorophyll.front.lexer import Token
from chlorophyll.front.literals import read_literal
from chlorophyll.source import CompileError


class Grammar2016(Grammar):
    def p_same_2016(self, p: Any) -> None:
        """at : annotation
        specifier : GHOST
                  | CLUSTER
        spot : partition
        choice : spot"""
        p[0] = p[1]

    def p_nothing_2016(self, p: Any) -> None:
        """at :
        region :"""

    def p_first_element_2016(self, p: Any) -> None:
        """choices : choice
        stretches : stretch
        names : NAME
        module_arguments : initialiser"""
        p[0] = [p[1]]

    def p_next_element_2016(self, p: Any) -> None:
        """choices : choices ',' choice
        stretches : stretches ',' stretch
        names : names ',' NAME
        module_arguments : module_arguments ',' initialiser
        specifiers : specifiers annotation
                   | specifiers width
                   | specifiers blocks"""
        self.p_next_element(p)

    # Annotations

    def p_annotation(self, p: Any) -> None:
        """annotation : '@' choice
        | '@' '(' choices ')'"""
        p[0] = syntax.Annotation(p[1].span, [p[2]] if len(p) == 3 else p[3])

    def p_partition(self, p: Any) -> None:
        """partition : LITERAL
        | NAME"""
        p[0] = syntax.Name(p[1].span, p[1].text) if p[1].kind == "NAME" else read_literal(p[1])

    def p_anywhere(self, p: Any) -> None:
        """spot : ANY"""
        p[0] = syntax.Anywhere(p[1].span)

    def p_beside(self, p: Any) -> None:
        """spot : PLACE '(' operand ')'"""
        p[0] = syntax.Beside(p[1].span, p[3])

    def p_ranges(self, p: Any) -> None:
        """choice : '{' stretches '}'
        | '{' stretches ';' operand '}'"""
        p[0] = syntax.Ranges(p[1].span, p[2], p[4] if len(p) == 6 else None)

    def p_stretch(self, p: Any) -> None:
        """stretch : '[' operand ':' operand ']'
        | '[' operand ':' operand ']' '=' spot"""
        p[0] = syntax.Stretch(p[1].span, (p[2], p[4]), p[7] if len(p) == 8 else None)

    def p_block_place(self, p: Any) -> None:
        """stretch : spot"""
        p[0] = syntax.Stretch(p[1].span, None, p[1])

    def p_width(self, p: Any) -> None:
        """width : COMPONENT LITERAL"""
        p[0] = syntax.Width(p[2].span, _small_number(p[2]))

    def p_blocks(self, p: Any) -> None:
        """blocks : BLOCKS operand ']'"""
        p[0] = syntax.Blocks(p[1].span, p[2])

    # Statements and expressions

    def p_counted_loop(self, p: Any) -> None:
        """statement : FOR '(' NAME FROM operand TO operand ')' at statement"""
        p[0] = syntax.CountedLoop(p[1].span, syntax.Name(p[3].span, p[3].text), p[5], p[7], p[10], p[9])

    def p_component(self, p: Any) -> None:
        """operand : NAME COMPONENT LITERAL"""
        p[0] = syntax.Name(p[1].span, p[1].text, _small_number(p[3]))

    def p_square(self, p: Any) -> None:
        """operand : operand SQUARE at"""
        p[0] = syntax.Unary(p[2].span, p[2].text, p[1], p[3])

    def p_member_call(self, p: Any) -> None:
        """operand : NAME MEMBER NAME '(' ')'
        | NAME MEMBER NAME '(' arguments ')'"""
        p[0] = syntax.Call(p[1].span, f"{p[1].text}.{p[3].text}", p[5] if len(p) == 7 else [])

    # What stands outside functions

    def p_module(self, p: Any) -> None:
        """external : MODULE NAME '(' ')' '{' unit '}'
        | MODULE NAME '(' names ')' '{' unit '}'"""
        p[0] = syntax.Module(p[2].span, p[2].text, p[4] if len(p) == 9 else [], p[len(p) - 2])

    def p_instance(self, p: Any) -> None:
        """external : INSTANCE '=' NEW NAME '(' ')' region ';'
        | INSTANCE '=' NEW NAME '(' module_arguments ')' region ';'"""
        p[0] = syntax.Instance(p[1].span, p[1].text, p[4], p[6] if len(p) == 10 else [], p[len(p) - 2])

    def p_region(self, p: Any) -> None:
        """region : '@' '{' arguments '}'"""
        p[0] = syntax.Region(p[1].span, p[3], rectangle=False)

    def p_rectangle(self, p: Any) -> None:
        """region : '@' REG '(' operand ',' operand ')'"""
        p[0] = syntax.Region(p[1].span, [p[4], p[6]], rectangle=True)

    def p_pin(self, p: Any) -> None:
        """external : '#' partition STEP ORDER partition"""
        _check_arrow("-->", p[3], p[4])
        p[0] = syntax.Pin(p[1].span, p[2], p[5])

    def p_no_route(self, p: Any) -> None:
        """external : NOROUTE '@' '{' arguments '}'"""
        p[0] = syntax.NoRoute(p[1].span, p[4])

    def p_actor(self, p: Any) -> None:
        """external : ACTOR NAME roles ';'"""
        p[0] = syntax.Actor(p[2].span, p[2].text, False, p[3])

    def p_starred_actor(self, p: Any) -> None:
        """external : ACTOR PRODUCT NAME ';'
        | ACTOR PRODUCT NAME roles ';'"""
        p[0] = syntax.Actor(p[3].span, p[3].text, True, p[4] if len(p) == 6 else None)

    def p_roles(self, p: Any) -> None:
        """roles : '@' '(' partition NOT ORDER partition ')'"""
        _check_arrow("~>", p[4], p[5])
        p[0] = (p[3], p[6])


def _small_number(token: Token) -> int:
    if not token.text.isdecimal() or len(token.text) > 4:
        raise CompileError("expected a small whole number after `::`", token.span)
    return int(token.text)


def _check_arrow(arrow: str, first: Token, second: Token) -> None:
    """C needs the two halves as tokens of their own, as in `n-->0`."""
    if first.text + second.text != arrow:
        raise CompileError(f"expected `{arrow}`", first.span)

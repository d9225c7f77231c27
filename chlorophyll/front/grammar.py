"""The grammar of C, as PLY rules that build the syntax tree. `precedence` settles all its conflicts.

Operators of one precedence share a terminal, since every terminal and rule adds to the time that PLY
takes to build its tables. A terminal's value is its Token. `at` is an optional place annotation.
"""

from typing import Any

from chlorophyll.front import syntax
from chlorophyll.front.literals import read_bytes, read_literal
from chlorophyll.front.terminals import TERMINALS, TypeNames


class Grammar:
    tokens = TERMINALS
    start = "start"
    precedence = (
        ("nonassoc", "THEN"),
        ("nonassoc", "ELSE"),  # an `else` belongs to the nearest `if`
        ("right", "=", "UPDATE"),
        ("right", "?", ":"),
        ("left", "OR"),
        ("left", "AND"),
        ("left", "|"),
        ("left", "^"),
        ("left", "&"),
        ("left", "EQUALITY"),
        ("left", "ORDER"),
        ("left", "SHIFT"),
        ("left", "SIGN"),
        ("left", "PRODUCT"),
        ("right", "PREFIX"),  # so `sizeof (int) - 1` subtracts, rather than measuring a cast of -1
        ("left", "STEP", "SQUARE", "["),
    )

    def __init__(self) -> None:
        self.names = TypeNames()

    def p_same(self, p: Any) -> None:
        """start : unit
        external : declaration
        item : declaration
             | statement
             | label
        statement : compound
                  | expression ';'
        specifier : TYPE
                  | TYPE_NAME
                  | QUALIFIER
        declaration : declaring ';'
        init_declarator : declarator
        initialiser : operand
        expression : operand
        optional : expression
        argument : operand
                 | type_name
        operand : string
        for_start : declaration
                  | optional ';'"""
        p[0] = p[1]

    def p_second(self, p: Any) -> None:
        """start : CONDITION expression
        operand : '(' expression ')'"""
        if isinstance(p[2], syntax.Assignment):
            p[2].bracketed = True
        p[0] = p[2]

    def p_nothing(self, p: Any) -> None:
        """optional :
        comma :
              | ','"""

    def p_no_elements(self, p: Any) -> None:
        """unit :
        items :
        lengths :"""
        p[0] = []

    def p_first_element(self, p: Any) -> None:
        """specifiers : specifier
        parameters : parameter
        members : member
        entries : entry
        arguments : argument
        labels : label
        designators : designator"""
        p[0] = [p[1]]

    def p_next_element(self, p: Any) -> None:
        """unit : unit external
        items : items item
        lengths : lengths length
        specifiers : specifiers specifier
        parameters : parameters ',' parameter
        members : members ',' member
        entries : entries ',' entry
        arguments : arguments ',' argument
        labels : labels label
        designators : designators designator"""
        p[1].append(p[len(p) - 1])
        p[0] = p[1]

    # Declarations

    def p_stray_semicolon(self, p: Any) -> None:
        """unit : unit ';'"""
        p[0] = p[1]

    def p_definition(self, p: Any) -> None:
        """external : head compound"""
        p[0] = syntax.Definition(p[1].declarators[0].span, p[1], p[2])

    def p_head(self, p: Any) -> None:
        """head : specifiers declarator"""
        for parameter in p[2].parameters or ():  # the lookahead `{` has opened the body's scope
            self.names.declare(parameter.declarators[0].name, is_type=False)
        p[0] = syntax.Declaration(p[1][0].span, p[1], [p[2]])

    def p_bare_declaration(self, p: Any) -> None:
        """declaration : specifiers ';'"""
        p[0] = syntax.Declaration(p[1][0].span, p[1], [])

    def p_declaring(self, p: Any) -> None:
        """declaring : specifiers init_declarator
        | declaring ',' init_declarator"""
        p[0] = syntax.Declaration(p[1][0].span, p[1], []) if len(p) == 3 else p[1]
        p[0].declarators.append(p[len(p) - 1])
        self.names.declare(p[len(p) - 1].name, is_type=p[0].has("typedef"))

    def p_initialised(self, p: Any) -> None:
        """init_declarator : declarator '=' initialiser"""
        p[0] = p[1]
        p[0].initialiser = p[3]

    def p_declarator(self, p: Any) -> None:
        """declarator : NAME lengths"""
        p[0] = syntax.Declarator(p[1].span, p[1].text, p[2])

    def p_function_declarator(self, p: Any) -> None:
        """declarator : NAME '(' ')'
        | NAME '(' parameters ')'"""
        p[0] = syntax.Declarator(p[1].span, p[1].text, [], p[3] if len(p) == 5 else [])

    def p_length(self, p: Any) -> None:
        """length : '[' optional ']'
        | '[' QUALIFIER optional ']'
        designator : '[' operand ']'"""
        p[0] = p[len(p) - 2]

    def p_parameter(self, p: Any) -> None:
        """parameter : specifiers NAME lengths
        | specifiers lengths"""
        span, name = (p[2].span, p[2].text) if len(p) == 4 else (p[1][0].span, "")
        p[0] = syntax.Declaration(p[1][0].span, p[1], [syntax.Declarator(span, name, p[len(p) - 1])])

    def p_type_name(self, p: Any) -> None:
        """type_name : specifiers lengths"""
        p[0] = syntax.TypeName(p[1][0].span, p[1], p[2])

    def p_enum(self, p: Any) -> None:
        """specifier : ENUM NAME
        | ENUM NAME '{' members comma '}'"""
        p[0] = syntax.Enum(p[2].span, p[2].text, p[4] if len(p) > 3 else None)

    def p_untagged_enum(self, p: Any) -> None:
        """specifier : ENUM '{' members comma '}'"""
        p[0] = syntax.Enum(p[1].span, "", p[3])

    def p_member(self, p: Any) -> None:
        """member : NAME
        | NAME '=' operand"""
        p[0] = (p[1], p[3] if len(p) == 4 else None)

    def p_braces(self, p: Any) -> None:
        """initialiser : '{' '}'
        | '{' entries comma '}'"""
        p[0] = syntax.Braces(p[1].span, p[2] if len(p) == 5 else [])

    def p_entry(self, p: Any) -> None:
        """entry : initialiser
        | designators '=' initialiser"""
        p[0] = (p[1], p[3]) if len(p) == 4 else ([], p[1])

    # Statements

    def p_compound(self, p: Any) -> None:
        """compound : '{' items '}'
        statement : ';'"""
        p[0] = syntax.Compound(p[1].span, p[2] if len(p) == 4 else [])

    def p_if(self, p: Any) -> None:
        """statement : IF '(' expression ')' statement %prec THEN
        | IF '(' expression ')' statement ELSE statement"""
        p[0] = syntax.If(p[1].span, p[3], p[5], p[7] if len(p) == 8 else None)

    def p_while(self, p: Any) -> None:
        """statement : WHILE '(' expression ')' statement"""
        p[0] = syntax.Loop(p[1].span, None, p[3], None, p[5])

    def p_do(self, p: Any) -> None:
        """statement : DO statement WHILE '(' expression ')' ';'"""
        p[0] = syntax.Loop(p[1].span, None, p[5], None, p[2], tests_first=False)

    def p_for(self, p: Any) -> None:
        """statement : FOR '(' for_start optional ';' optional ')' statement"""
        p[0] = syntax.Loop(p[1].span, p[3], p[4], p[6], p[8])

    def p_switch(self, p: Any) -> None:
        """statement : SWITCH '(' expression ')' compound
        | SWITCH '(' expression ')' labels statement"""
        body = p[5] if len(p) == 6 else syntax.Compound(p[1].span, [*p[5], p[6]])
        p[0] = syntax.Switch(p[1].span, p[3], body)

    def p_label(self, p: Any) -> None:
        """label : CASE operand ':'
        | DEFAULT ':'"""
        p[0] = syntax.Case(p[1].span, p[2] if len(p) == 4 else None)

    def p_jump(self, p: Any) -> None:
        """statement : JUMP ';'"""
        p[0] = (syntax.Break if p[1].text == "break" else syntax.Continue)(p[1].span)

    def p_return(self, p: Any) -> None:
        """statement : RETURN optional ';'"""
        p[0] = syntax.Return(p[1].span, p[2])

    # Expressions. An operand is an expression without a comma at its top.

    def p_comma(self, p: Any) -> None:
        """expression : expression ',' operand"""
        p[0] = syntax.Binary(p[2].span, p[2].text, p[1], p[3])

    def p_binary(self, p: Any) -> None:
        """operand : operand OR at operand
        | operand AND at operand
        | operand '|' at operand
        | operand '^' at operand
        | operand '&' at operand
        | operand EQUALITY at operand
        | operand ORDER at operand
        | operand SHIFT at operand
        | operand SIGN at operand
        | operand PRODUCT at operand"""
        p[0] = syntax.Binary(p[2].span, p[2].text, p[1], p[4], p[3])

    def p_assignment(self, p: Any) -> None:
        """operand : operand '=' operand
        | operand UPDATE operand"""
        p[0] = syntax.Assignment(p[2].span, p[2].text[:-1], p[1], p[3])

    def p_conditional(self, p: Any) -> None:
        """operand : operand '?' expression ':' operand"""
        p[0] = syntax.Conditional(p[2].span, p[1], p[3], p[5])

    def p_unary(self, p: Any) -> None:
        """operand : SIGN at operand %prec PREFIX
        | NOT at operand %prec PREFIX"""
        p[0] = syntax.Unary(p[1].span, p[1].text, p[3], p[2])

    def p_prefix_step(self, p: Any) -> None:
        """operand : STEP operand %prec PREFIX"""
        p[0] = syntax.Step(p[1].span, p[1].text[0], p[2], postfix=False)

    def p_postfix_step(self, p: Any) -> None:
        """operand : operand STEP"""
        p[0] = syntax.Step(p[2].span, p[2].text[0], p[1], postfix=True)

    def p_cast(self, p: Any) -> None:
        """operand : '(' type_name ')' operand %prec PREFIX"""
        p[0] = syntax.Cast(p[1].span, p[2], p[4])

    def p_sizeof(self, p: Any) -> None:
        """operand : SIZEOF operand %prec PREFIX
        | SIZEOF '(' type_name ')' %prec PREFIX"""
        p[0] = syntax.Sizeof(p[1].span, p[2] if len(p) == 3 else p[3])

    def p_index(self, p: Any) -> None:
        """operand : operand '[' expression ']' at"""
        p[0] = syntax.Index(p[1].span, p[1], p[3], p[5])

    def p_call(self, p: Any) -> None:
        """operand : NAME '(' ')'
        | NAME '(' arguments ')'"""
        p[0] = syntax.Call(p[1].span, p[1].text, p[3] if len(p) == 5 else [])

    def p_name(self, p: Any) -> None:
        """operand : NAME"""
        p[0] = syntax.Name(p[1].span, p[1].text)

    def p_literal(self, p: Any) -> None:
        """operand : LITERAL"""
        p[0] = read_literal(p[1])

    def p_string(self, p: Any) -> None:
        """string : STRING
        | string STRING"""
        p[0] = syntax.String(p[1].span, b"") if len(p) == 2 else p[1]
        p[0].data += read_bytes(p[len(p) - 1])

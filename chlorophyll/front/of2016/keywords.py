"""Finds the tokens that may be special in the 2016 language. They are, only where the grammar allows it."""

from chlorophyll.front.lexer import Token
from chlorophyll.front.terminals import TERMINAL_OF

_WHATEVER_FOLLOWS = ("from", "to", "new", "any", "noroute")
_FOLLOWERS = {  # the kinds or texts of the tokens that may come next
    "place": ("(",),
    "REG": ("(",),
    "module": ("NAME",),
    "actor": ("NAME", "*"),
    "ghost": ("NAME", "@"),
    "cluster": ("NAME",),
}
_WORDS_OF_2016 = ("int", "void", "if", "else", "while", "for", "return")
_WORDS_OF_C = {*filter(str.isidentifier, TERMINAL_OF), "float", "double", "goto", "struct", "union"}


def special_terminal(tokens: list[Token], at: int) -> str | None:
    token, following = tokens[at], tokens[at + 1 : at + 3]
    texts = [other.text for other in following]
    if token.kind == "NAME" and texts == ["=", "new"]:
        return "INSTANCE"
    if token.text == "." and texts[1:] == ["("]:
        return "MEMBER"
    if token.text == "[":
        return "BLOCKS" if _is_block_length(tokens, at) else None
    allowed = _FOLLOWERS.get(token.text, ())
    followed = any(other.kind in allowed or other.text in allowed for other in following[:1])
    return token.text.upper() if followed or token.text in _WHATEVER_FOLLOWS else None


def _is_block_length(tokens: list[Token], at: int) -> bool:
    """Whether this is the bracket of `int[4] v[10]`, rather than that of `sizeof(int[4])`."""
    for index in range(at + 1, len(tokens) - 1):
        if tokens[index].text in ("[", "]", ";"):
            following = tokens[index + 1]
            return tokens[index].text == "]" and (following.kind == "NAME" or following.text == "@")
    return False


def read_as_2016(tokens: list[Token]) -> list[Token]:
    """Undoes what C would make of an old file: `double` may be a name there, and `a--b` subtracts."""
    names = {
        token.text
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if token.text in _WORDS_OF_C and token.text not in _WORDS_OF_2016 and token.span.is_2016
        if after.text == "from" or (after.text in ";,()[" and _ends_type(before))
    }
    read: list[Token] = []
    for token, after in zip(tokens, [*tokens[1:], *tokens[-1:]], strict=True):
        if token.span.is_2016 and token.text in names:
            read.append(token._replace(text=f"{token.text}'"))
        elif token.span.is_2016 and token.text == "--" and _is_two_signs(read, after):
            read += [token._replace(text="-")] * 2
        else:
            read.append(token)
    return read


def _ends_type(token: Token) -> bool:
    """A number is the end of an annotation or of a tuple's width."""
    return token.text in ("int", "void") or token.text.startswith("fix") or token.kind == "NUMBER"


def _is_two_signs(earlier: list[Token], after: Token) -> bool:
    return after.kind == "NUMBER" or ((after.kind == "NAME" or after.text == "(") and _ends_operand(earlier))


def _ends_operand(tokens: list[Token]) -> bool:
    """A bracket does not if it ends the head of a statement, as in `if (a) --b`."""
    depth = 0
    for count, token in enumerate(reversed(tokens)):
        if not depth and count:
            return token.text not in ("if", "while", "for")
        depth += (token.text == ")") - (token.text == "(")
        if not depth and not count:
            return token.text == "]" or (token.kind in ("NAME", "NUMBER") and token.text not in TERMINAL_OF)
    return False

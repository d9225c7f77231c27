"""Takes a statement or declaration with a syntax error out of the tokens, so that the rest can be checked."""

from chlorophyll.front.lexer import Token

_CONTINUATIONS = ("else", "or", ";", ",")


def are_balanced(tokens: list[Token]) -> bool:
    """If braces are not, nothing after an error can be trusted."""
    return sum((token.text == "{") - (token.text == "}") for token in tokens) == 0


def never_closed(tokens: list[Token]) -> Token | None:
    """The bracket that lacks its partner, in tokens that are right but end too soon.

    A missing `}` lets each later one close a block too deep, so the count always blames an outer block.
    The first `}` that stands to the left of its block's first line shows where the slip was.
    """
    opened: list[Token] = []
    suspect = None
    for token in tokens:
        if token.text in ("{", "(", "["):
            opened.append(token)
        elif token.text in ("}", ")", "]") and opened:
            partner = opened.pop()
            if token.text == "}" and _indent(token) < _indent(partner):
                suspect = suspect or partner
            if not opened:
                suspect = None  # all was well up to here
    if not opened:
        return None
    return suspect if suspect and opened[-1].text == "{" else opened[-1]


def _indent(token: Token) -> int:
    line = token.span.text.expandtabs(4)
    return len(line) - len(line.lstrip())


def end_of_statement(tokens: list[Token], start: int, fault: int) -> int:
    """The index after the statement that begins at `start`, and has an error at `fault`."""
    braces = header = 0  # `header` counts the semicolons that a `for` may still have
    for at in range(start, len(tokens)):
        text = tokens[at].text
        braces += (text == "{") - (text == "}")
        if braces < 0:
            return at
        if text == ";" and header:
            header -= 1
        elif text in ("for", "{", "from"):
            header = 2 * (text == "for")
        elif text in (";", "}") and not braces and at >= fault and not _goes_on(tokens, start, at):
            return at + 1
    return len(tokens)


def _goes_on(tokens: list[Token], start: int, at: int) -> bool:
    following = tokens[at + 1].text if at + 1 < len(tokens) else ""
    ends_do = following == "while" and tokens[start].text == "do"
    return following in _CONTINUATIONS or (ends_do and all(it.text != "while" for it in tokens[start:at]))

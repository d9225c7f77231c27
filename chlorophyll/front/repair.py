"""Takes a statement or declaration with a syntax error out of the tokens, so that the rest can be checked."""

from chlorophyll.front.lexer import Token

_CONTINUATIONS = ("else", "or", ";", ",")


def are_balanced(tokens: list[Token]) -> bool:
    """If braces are not, nothing after an error can be trusted."""
    return sum((token.text == "{") - (token.text == "}") for token in tokens) == 0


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

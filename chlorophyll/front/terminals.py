"""Says which of the grammar's terminals each token is, and refuses the tokens of unsupported C."""

from chlorophyll.front import limits
from chlorophyll.front.datatypes import STANDARD_TYPES
from chlorophyll.front.errors import USE_FIXED, no_pointers, too_deep
from chlorophyll.front.lexer import Token
from chlorophyll.source import CompileError

_SPELLINGS = {
    "TYPE": "void char short int long signed unsigned _Bool",
    "QUALIFIER": "const static typedef extern inline register auto volatile restrict",
    "JUMP": "break continue",
    "UPDATE": "+= -= *= /= %= &= |= ^= <<= >>=",
    "OR": "||",
    "AND": "&&",
    "EQUALITY": "== !=",
    "ORDER": "< <= > >=",
    "SHIFT": "<< >> >>>",
    "SIGN": "+ -",
    "PRODUCT": "* / % */16 */17 /% *:2",
    "SQUARE": "**2",
    "COMPONENT": "::",
    "NOT": "! ~",
    "STEP": "++ --",
} | {
    word.upper(): word
    for word in ("if", "else", "while", "do", "for", "switch", "case", "default", "return", "sizeof", "enum")
}
_CONTEXTUAL: tuple[str, ...] = ("FROM", "TO", "ANY", "PLACE", "GHOST", "CLUSTER", "BLOCKS", "MEMBER")
_CONTEXTUAL += ("MODULE", "INSTANCE", "NEW", "REG", "NOROUTE", "ACTOR")
_CONTEXTUAL += ("LABEL", "SIDE", "EITHER", "ALTERNATIVE")
TERMINAL_OF = {text: terminal for terminal, texts in _SPELLINGS.items() for text in texts.split()}
TERMINALS = (*_SPELLINGS, "NAME", "TYPE_NAME", "LITERAL", "STRING", "CONDITION", *_CONTEXTUAL)

_REFUSED = {
    "float": USE_FIXED,
    "double": USE_FIXED,
    "goto": "use `break`, `continue` or `return`",
    "struct": "use a variable or an array for each field",
    "union": "use casts, shifts or `reinterpret`",
    "...": "give the function a fixed list of parameters",
}


def refuse_unsupported(token: Token) -> None:
    if token.text in _REFUSED:
        raise CompileError(f"`{token.text}` is not supported", token.span, _REFUSED[token.text])
    if token.text == "->":
        raise no_pointers(token.span)
    if token.kind == "STRAY" and token.text[0] in "'\"":
        raise CompileError("this quote is never closed", token.span)
    if token.kind == "STRAY":
        raise CompileError(f"unexpected character {token.text!r}", token.span)


class TypeNames:
    """Which names stand for types at the token being read: `(a) - b` cannot be parsed without knowing."""

    def __init__(self) -> None:
        self.scopes = [dict.fromkeys(STANDARD_TYPES, True)]
        self.previous = ""
        self.in_enum = False  # whether the next `}` ends a list of members

    def declare(self, name: str, is_type: bool) -> None:
        self.scopes[-1][name] = is_type

    def visible(self) -> list[str]:
        return [name for scope in self.scopes for name in scope if self._is_type(name)]

    def terminal(self, token: Token) -> str:
        """Call this on each token in turn."""
        if token.text == "{":
            if len(self.scopes) > limits.NESTING:
                raise too_deep(token.span)
            self.scopes.append({})
        elif token.text == "}" and len(self.scopes) > 1:
            self.scopes.pop()
        terminal = self._classify(token)
        ends_type = self.in_enum and terminal == "}"  # so that `typedef enum {false, true} bool;` works
        if terminal in ("ENUM", "}", ";", ")"):
            self.in_enum = terminal == "ENUM"
        self.previous = "TYPE" if ends_type else terminal
        return terminal

    def _classify(self, token: Token) -> str:
        if token.text in TERMINAL_OF:
            return TERMINAL_OF[token.text]
        if token.kind == "NAME":
            being_declared = self.previous in ("TYPE", "TYPE_NAME", "ENUM")
            return "TYPE_NAME" if not being_declared and self._is_type(token.text) else "NAME"
        if token.kind == "SYMBOL":
            return token.text
        return "LITERAL" if token.kind in ("NUMBER", "CHARACTER") else token.kind

    def _is_type(self, name: str) -> bool:
        return next((scope[name] for scope in reversed(self.scopes) if name in scope), False)

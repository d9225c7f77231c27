"""C's types on an 18-bit machine."""

from dataclasses import dataclass
from math import prod

from chlorophyll.ir import BOOL, UNSIGNED_WORD, WORD, Type


@dataclass(frozen=True, slots=True)
class Scalar:
    name: str
    storage: Type
    fraction: int | None = None  # bits after the point, for a fixed-point type

    @property
    def fixed(self) -> bool:
        return self.fraction is not None

    @property
    def words(self) -> int:
        return -(-self.storage.bits // WORD.bits)

    def __str__(self) -> str:
        return f"`{self.name}`"


INT = Scalar("int", WORD)
UNSIGNED = Scalar("unsigned", UNSIGNED_WORD)
BOOLEAN = Scalar("bool", BOOL)
VOID = Scalar("void", Type(0, signed=False))

_NAMED = [
    BOOLEAN,
    *(Scalar(f"{u}int{bits}_t", Type(bits, signed=not u)) for bits in (8, 16, 32) for u in ("", "u")),
    *(Scalar(f"fix{whole}_t", WORD, WORD.bits - whole) for whole in range(WORD.bits + 1)),
]
STANDARD_TYPES = {type.name: type for type in _NAMED} | {"size_t": UNSIGNED}  # as if by `typedef`
CHAR, LONG, UNSIGNED_LONG = (STANDARD_TYPES[name] for name in ("int8_t", "int32_t", "uint32_t"))


@dataclass(frozen=True, slots=True)
class Declared:
    """The type of a declared thing: a scalar, or an array of them."""

    element: Scalar
    shape: tuple[int, ...] = ()  # the first length is 0 where it is left open
    const: bool = False
    width: int = 1  # components, if it is a tuple or an array of them

    def components(self, name: str) -> list[str]:
        """The names of the variables that hold it."""
        return [f"{name}::{k}" for k in range(self.width)] if self.width > 1 else [name]

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __str__(self) -> str:
        lengths = "".join(f"[{length or ''}]" for length in self.shape)
        return f"`{self.element.name}{f'::{self.width}' * (self.width > 1)}{lengths}`"


def promote(type: Scalar) -> Scalar:
    return INT if type.storage.bits < WORD.bits else type


def common_type(a: Scalar, b: Scalar) -> Scalar:
    """C's usual arithmetic conversions, for two integer types."""
    return max(promote(a), promote(b), key=lambda type: (type.storage.bits, not type.storage.signed))


def type_of_keywords(words: list[str]) -> Scalar | None:
    """The type that keywords such as `unsigned short int` spell in any order, if they spell one."""
    signs = [word for word in words if word in ("signed", "unsigned")]
    rest = " ".join(sorted(word for word in words if word not in signs))
    u = "u" if signs == ["unsigned"] else ""
    if len(signs) > 1:
        return None
    if rest in ("", "int"):
        return UNSIGNED if u else INT
    if bits := {"char": 8, "short": 16, "int short": 16, "long": 32, "int long": 32}.get(rest):
        return STANDARD_TYPES[f"{u}int{bits}_t"]
    return None if signs else {"void": VOID, "_Bool": BOOLEAN}.get(rest)

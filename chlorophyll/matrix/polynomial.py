"""Polynomials with whole coefficients, over loop turns, values, sums and conditions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from chlorophyll.ir import Op, Test, Type, Value


@dataclass(frozen=True, eq=False)
class Atom:
    rank: int  # orders the factors of a term, so that no result depends on where objects lie in memory


@dataclass(frozen=True, eq=False)
class Leaf(Atom):
    """A value that is not understood further."""

    value: Value


@dataclass(frozen=True, eq=False)
class Dim(Atom):
    """The number of turns that a loop has finished: 0 to `last`."""

    last: Poly
    most: int  # turns
    loop: Op | None = None  # None if the program has no such loop


@dataclass(frozen=True, eq=False)
class Over(Atom):
    """The term is summed over this loop."""

    dim: Dim


@dataclass(frozen=True, eq=False)
class When(Atom):
    """1 if a value that is the same on every turn passes a test, else 0."""

    test: Test
    value: Value
    position: int  # of its branch: an inner condition may be computed only if the outer ones hold


@dataclass(frozen=True, eq=False)
class Holds(Atom):
    """1 on the turns where the margin is not negative, else 0."""

    margin: Poly


@dataclass(frozen=True, eq=False)
class Capped(Atom):
    """The lesser of `cap` and `word >> shift`, where `word` is unsigned."""

    word: Poly
    shift: int
    cap: int


Term = tuple[Atom, ...]


class Poly:
    __slots__ = ("terms",)

    def __init__(self, terms: Iterable[tuple[Term, int]] = ()) -> None:
        total: dict[Term, int] = {}
        for term, factor in terms:
            total[term] = total.get(term, 0) + factor
        self.terms = {term: factor for term, factor in total.items() if factor}

    @staticmethod
    def of(x: Poly | Atom | int) -> Poly:
        return x if isinstance(x, Poly) else Poly([((), x)] if isinstance(x, int) else [((x,), 1)])

    def __add__(self, other: Poly | Atom | int) -> Poly:
        return Poly([*self.terms.items(), *Poly.of(other).terms.items()])

    def __sub__(self, other: Poly | Atom | int) -> Poly:
        return self + Poly.of(other) * -1

    def __mul__(self, other: Poly | Atom | int) -> Poly:
        right = Poly.of(other).terms.items()
        return Poly((term_of([*a, *b]), m * n) for a, m in self.terms.items() for b, n in right)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poly) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __bool__(self) -> bool:
        return bool(self.terms)

    @property
    def constant(self) -> int:
        """The term that has no atom."""
        return self.terms.get((), 0)

    @property
    def number(self) -> int | None:
        return None if any(self.terms) else self.constant

    @property
    def atoms(self) -> Term:
        return term_of({atom for term in self.terms for atom in term})

    @property
    def dims(self) -> tuple[Dim, ...]:
        return tuple(atom for atom in self.atoms if isinstance(atom, Dim))

    def keeping(self, wanted: Callable[[Term], bool]) -> Poly:
        return Poly(item for item in self.terms.items() if wanted(item[0]))

    def without(self, atoms: Iterable[Atom]) -> Poly:
        """What is left when these atoms are 0."""
        return self.keeping(set(atoms).isdisjoint)

    def stride(self, atom: Atom) -> Poly:
        """What the atom is multiplied by."""
        terms = ((term, term.index(atom), factor) for term, factor in self.terms.items() if atom in term)
        return Poly((term[:at] + term[at + 1 :], factor) for term, at, factor in terms)

    def replacing(self, meanings: Mapping[Atom, Poly]) -> Poly:
        total = Poly()
        for term, factor in self.terms.items():
            product = Poly.of(factor)
            for atom in term:
                product *= meanings.get(atom, atom)
            total += product
        return total

    def wrapped(self, bits: int) -> Poly:
        """The same modulo 2 ** bits, with the smallest coefficients."""
        type = Type(bits, signed=True)
        return Poly((term, type.wrap(factor)) for term, factor in self.terms.items())


def term_of(atoms: Iterable[Atom]) -> Term:
    return tuple(sorted(atoms, key=lambda atom: atom.rank))


def in_order(dims: Iterable[Dim]) -> tuple[Dim, ...]:
    """Each once. Of the program's own loops, outer ones come first."""
    return tuple(sorted(set(dims), key=lambda dim: dim.rank))

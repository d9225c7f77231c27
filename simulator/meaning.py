"""What each arithmetic opcode computes, written once for every tool.

Words are unsigned, 0 to MASK. The functions use only bitwise operators and addition, never branch
and never call each other. So each works unchanged on Python ints, on NumPy arrays, under
`numba.njit`, and on Z3 bit-vectors of 18 bits (or wider, if zero-extended). Z3's `>>` copies the
top bit, so no result depends on what a right shift brings in.
"""

from typing import Any, TypeAlias

from simulator.isa import MASK, SIGN, WORD_BITS, Opcode

Word: TypeAlias = Any


def shift_left(t: Word) -> Word:
    return t << 1 & MASK


def shift_right(t: Word) -> Word:
    return t >> 1 | t & SIGN


def invert(t: Word) -> Word:
    return t ^ MASK


def add(s: Word, t: Word) -> Word:
    return s + t & MASK


def bitwise_and(s: Word, t: Word) -> Word:
    return s & t


def exclusive_or(s: Word, t: Word) -> Word:
    return s ^ t


def add_with_carry(s: Word, t: Word, carry: Word) -> tuple[Word, Word]:
    """`+` while P9 is set: the new T and carry. The carry is a word that holds 0 or 1."""
    total = s + t + carry & MASK
    return total, (s & t | (s ^ t) & ~total) >> WORD_BITS - 1 & 1


def multiply_step(s: Word, t: Word, a: Word) -> tuple[Word, Word]:
    """`+*`: the new T and A. The sum has 19 bits, so each side is halved before they are added."""
    addend = s & MASK + (~a & 1)  # not `s & -(a & 1)`, of which LLVM makes a branch
    half_sum = (t >> 1 | t & SIGN) + (addend >> 1 | addend & SIGN) + (t & addend & 1)
    return half_sum & MASK, a >> 1 & SIGN - 1 | ((t ^ addend) & 1) << WORD_BITS - 1


UNARY = {Opcode.SHIFT_LEFT: shift_left, Opcode.SHIFT_RIGHT: shift_right, Opcode.NOT: invert}  # t -> t
BINARY = {Opcode.ADD: add, Opcode.AND: bitwise_and, Opcode.XOR: exclusive_or}  # s t -> t

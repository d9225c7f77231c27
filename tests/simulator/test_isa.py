import random

import numpy as np
import pytest
import z3

from simulator import meaning
from simulator.isa import MASK, SIGN, Opcode, decode, encode, increment, port_names, reaches, signed

EDGES = [0, 1, 2, SIGN - 1, SIGN, SIGN + 1, MASK]


def wide_step(s, t, a):
    total = signed(t) + (signed(s) if a & 1 else 0)
    return total >> 1 & MASK, a >> 1 | (total & 1) << 17


# Each function on (s, t, a), beside the same in unbounded signed arithmetic.
MEANINGS = [
    (lambda s, t, a: [meaning.shift_left(t)], lambda s, t, a: [t * 2 % 2**18]),
    (lambda s, t, a: [meaning.shift_right(t)], lambda s, t, a: [signed(t) // 2 % 2**18]),
    (lambda s, t, a: [meaning.invert(t)], lambda s, t, a: [MASK - t]),
    (lambda s, t, a: [meaning.add(s, t)], lambda s, t, a: [(s + t) % 2**18]),
    (lambda s, t, a: meaning.add_with_carry(s, t, a & 1), lambda s, t, a: divmod(s + t + a % 2, 2**18)[::-1]),
    (meaning.multiply_step, wide_step),
]


@pytest.mark.parametrize(("ours", "plain"), MEANINGS)
def test_meaning_holds_on_ints_arrays_and_bit_vectors(ours, plain):
    chance = random.Random(0)
    for _ in range(100):
        words = [chance.choice([*EDGES, *chance.sample(range(MASK), 4)]) for _ in range(3)]
        expected = list(plain(*words))
        assert list(ours(*words)) == expected
        assert [array[0] for array in ours(*(np.array([word], np.int32) for word in words))] == expected
        for bits in 18, 32:
            terms = ours(*(z3.BitVecVal(word, bits) for word in words))
            assert [z3.simplify(term).as_long() for term in terms] == expected


def test_eighteen_steps_multiply():
    s, t, a = -1234 & MASK, 0, 200_001
    for _ in range(18):
        t, a = meaning.multiply_step(s, t, a)
    assert signed(t) << 18 | a == -1234 * 200_001


def test_decode_undoes_encode():
    for word in random.Random(0).sample(range(MASK), 2000):
        assert decode(encode(decode(word), word)) == decode(word)


@pytest.mark.parametrize("opcodes", [[Opcode.DUP] * 5, [Opcode.DROP] * 4, [Opcode.JUMP, Opcode.DUP]])
def test_encode_refuses_what_is_not_a_word(opcodes):
    with pytest.raises(ValueError, match="is not one word"):
        encode(opcodes)


def test_branch_reach():
    assert [reaches(slot, 0x009, 0x00F) for slot in range(4)] == [True, True, True, False]
    assert [reaches(slot, 0x008, 0x007) for slot in range(3)] == [True, True, False]
    assert [reaches(slot, 0x209, 0x00F) for slot in range(3)] == [True, False, False]
    assert [reaches(slot, 0x1D5, 0x1D5) for slot in range(3)] == [True, False, False]


def test_addresses():
    assert [increment(a) for a in (0x3F, 0x7F, 0xFF, 0x1D5, 0x27F)] == [0x40, 0, 0x80, 0x1D5, 0x200]
    assert port_names(0x1B5) == ["right", "down", "left"]
    assert port_names(0x15D) == port_names(0x155) == port_names(0x0D5) == []

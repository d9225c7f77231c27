"""The normal form never changes a word's value, and makes the usual idioms of the back end equal."""

import random

import pytest

from chlorophyll.ir import WORD, Kind, Op, Value
from chlorophyll.ir.meaning import evaluate as meaning
from chlorophyll.verify.outcome import Budget
from chlorophyll.verify.relation import Relation
from chlorophyll.verify.solver import Solver, evaluate
from chlorophyll.verify.terms import Form, Terms
from simulator.isa import MASK, SIGN, signed
from simulator.meaning import multiply_step

KINDS = [Kind.NOT, Kind.ADD, Kind.SUB, Kind.AND, Kind.OR, Kind.XOR, Kind.SHL, Kind.SHR, Kind.MULSTEP]


def value_of(term, symbols):
    def unknown(part, args):
        if part.form is Form.SYMBOL:
            return symbols[part]
        s, t, a, count = args
        for _ in range(count):
            t, a = multiply_step(s, t, a)
        return t if part.form is Form.STEP_T else a

    return evaluate(term, {}, unknown)


@pytest.mark.parametrize("seed", range(8))
def test_random_terms_keep_their_values(seed):
    chance = random.Random(seed)
    for _ in range(25):
        terms = Terms()
        symbols = {terms.symbol(): chance.getrandbits(18) for _ in range(3)}
        pool = [*symbols.items(), *((x, x) for x in (0, 1, MASK, SIGN, 0xFFFF, chance.getrandbits(18)))]
        for _ in range(30):
            kind = chance.choice(KINDS)
            args = [chance.choice(pool[-6:] if chance.random() < 0.5 else pool) for _ in range(3)]
            count = (chance.choice([1, 1, 2, 5, 17]),) * 2
            others = {Kind.NOT: [], Kind.SHL: [count], Kind.SHR: [count], Kind.MULSTEP: [*args[1:], count]}
            words, numbers = zip(args[0], *others.get(kind, args[1:2]), strict=True)
            results = terms.compute(kind, words)
            meant = meaning(Op(kind, results=(Value(WORD),) * len(results)), [signed(x) for x in numbers])
            assert [value_of(x, symbols) for x in results] == [x & MASK for x in meant]
            pool += zip(results, (x & MASK for x in meant), strict=True)


def test_idioms_have_one_form():
    t = Terms()
    x, y = t.symbol(), t.xor(t.symbol(), t.symbol())
    assert t.invert(t.add(t.invert(x), y)) is t.subtract(x, y)
    assert t.xor(x, t.both(y, t.invert(x))) is t.either(y, x)
    assert t.xor(t.xor(x, MASK), x) == MASK
    assert t.shift_right(t.invert(t.shift_right(x, 2)), 3) is t.invert(t.shift_right(x, 5))
    assert t.steps(y, *t.steps(y, x, 0, 2), 1)[1] is t.shift_left(x, 15)


def test_z3_proves_what_differs_only_in_form():
    t, solver = Terms(), Solver(Budget(100_000))
    x, y = t.symbol(), t.symbol()
    assert solver.equal(t.add(t.xor(x, y), t.both(x, y), 2), t.add(x, y))
    assert solver.equal(t.shift_left(t.shift_right(x, 1), 1), t.both(x, MASK - 1))


def test_samples_alone_prove_nothing():
    t, solver = Terms(), Solver(Budget(100_000))
    x = t.symbol()
    is_zero = t.shift_right(t.both(t.add(x, MASK), t.invert(x)), 17)
    assert solver.fingerprint(is_zero) == solver.fingerprint(0)
    assert not solver.equal(is_zero, 0)


def test_a_relation_keeps_offsets_and_complements_until_they_fail():
    t = Terms()
    relation = Relation([0, 5, MASK, 7, 0], t)
    assert relation.widen([1, 6, MASK - 1, 7, 1])
    i = relation.cells[0]
    assert relation.cells == [i, t.add(i, 5), t.invert(i), 7, i]
    assert not relation.widen([9, 14, MASK - 9, 7, 9])
    assert relation.widen([2, 7, MASK - 2, 7, 4])
    assert relation.cells[:4] == [i, t.add(i, 5), t.invert(i), 7]
    assert relation.cells[4] is not i

"""Shapes that polishing and outlining give to code, which the validator has to follow."""

import pytest

from chlorophyll.driver import Options, forms_to_map
from chlorophyll.f18a.polish import Polisher
from chlorophyll.mapping.choose import map_program
from chlorophyll.verify.outcome import Budget, Unproved
from chlorophyll.verify.solver import Solver
from chlorophyll.verify.terms import Terms
from simulator.isa import Opcode
from tests.refine.refining import CHIP, doubts, endless
from tests.verify.test_cores import check, program, written


def test_the_validator_follows_an_average_by_one_multiply_step_of_any_sum():
    terms, solver = Terms(), Solver(Budget(10**6))
    x, y, z, a = (terms.symbol() for _ in range(4))
    t = terms.invert(terms.add(x, y))
    stepped, _ = terms.steps(z, t, terms.invert(terms.shift_left(a, 1)), 1)
    half = terms.shift_right(terms.xor(t, z), 1)
    assert solver.equal(stepped, terms.add(terms.both(t, z), half))
    assert not solver.equal(stepped, terms.shift_right(terms.add(t, z), 1))


def test_the_validator_follows_a_rewrite_that_relies_on_a_branch():
    source = endless("int x = in(); if (x < 0) out(x | 0x20000); else out(x & 0x1ffff);")
    mapping = map_program(forms_to_map(source, Options(goal="cores")), CHIP, "cores", Polisher())
    ((_, core),) = mapping.cores.items()
    assert not any(getattr(it, "opcode", None) is Opcode.AND for it in core.code.plan.code)
    assert not doubts(mapping)


def test_a_loop_may_jump_back_in_the_middle_of_a_turn_but_may_not_add_a_transfer():
    def echo(_, receive, send):
        send(receive())

    def once(code, receive, send):
        send(receive())
        code.loop([], lambda: None)

    rotated = written("start: @b again: !b @b again")
    check(rotated, program(echo, starts=[]))
    with pytest.raises(Unproved, match="out of turn"):
        check(rotated, program(once))

import random

import pytest
import z3

from chlorophyll.f18a import description
from chlorophyll.f18a.description import DATA, F18A, RETURNS, A, B
from chlorophyll.superopt.machine import Liveness, Step
from simulator import isa
from simulator.image import Image, Node
from simulator.isa import MASK, OPCODES, PORTS, Opcode, encode
from simulator.run import simulate

PURE = [
    n for n, operation in enumerate(F18A.operations) if not operation.effect and not operation.takes_literal
]


def random_steps(rng, length):
    return tuple(Step(rng.choice(PURE)) for _ in range(length))


def final_cells(opcodes, stack, a):
    ram = [encode([Opcode.NOP, opcode]) for opcode in opcodes] + [encode([Opcode.JUMP], PORTS["left"])]
    state = simulate(Image({0: Node(ram + [0] * (64 - len(ram)), a=a, stack=stack)}), seed=1).nodes[0].state
    return [state.t, state.s, *state.data_stack, state.r, *state.return_stack, state.a, state.b]


@pytest.mark.parametrize("seed", range(30))
def test_operations_move_every_cell_as_the_simulator_does(seed):
    rng = random.Random(seed)
    stack, a = [rng.randint(0, MASK) for _ in DATA], rng.randint(0, MASK)
    steps = random_steps(rng, 40)
    cells, _ = F18A.run(steps, final_cells([], stack, a), int)
    cells[B] &= isa.B_MASK
    assert cells == final_cells([OPCODES[F18A.operations[step.operation].name] for step in steps], stack, a)


def test_increment_is_the_simulators():
    for address in [*range(0x400), *range(MASK - 0x400, MASK + 1)]:
        assert description.increment(address) == isa.increment(address)


@pytest.mark.parametrize("formula", range(description.INCREMENT + 1))
def test_formulas_mean_the_same_to_z3(formula):
    rng = random.Random(formula)
    for _ in range(30):
        words = [rng.choice([0, 1, 0x7F, isa.SIGN, MASK, rng.randint(0, MASK)]) for _ in range(3)]
        term = F18A.compute(formula, *(z3.BitVecVal(word, F18A.bits) for word in words))
        assert z3.simplify(term).as_long() == F18A.compute(formula, *words)


@pytest.mark.parametrize("seed", range(100))
def test_dead_cells_do_not_reach_live_ones(seed):
    rng = random.Random(seed)
    steps, live_out = random_steps(rng, 30), rng.getrandbits(F18A.cells) & rng.getrandbits(F18A.cells)
    live_in = Liveness(F18A).along(steps, live_out)[0]
    start = [rng.randint(0, MASK) for _ in (*DATA, *RETURNS, A, B)]
    other = [word if live_in >> cell & 1 else rng.randint(0, MASK) for cell, word in enumerate(start)]
    ends = zip(F18A.run(steps, start, int)[0], F18A.run(steps, other, int)[0], strict=True)
    assert all(a == b for cell, (a, b) in enumerate(ends) if live_out >> cell & 1)

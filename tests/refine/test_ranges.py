"""Ranges and `assume`, from the source to the superoptimizer's windows and the validator."""

from dataclasses import replace

import pytest

from chlorophyll.f18a import compile_core
from chlorophyll.f18a.core import Version, load
from chlorophyll.f18a.pieces import Cut
from chlorophyll.f18a.polish import Polisher
from chlorophyll.ir import Kind, Op, Program
from chlorophyll.opt.forms import to_words
from chlorophyll.refine.ranges import ranges_of_reads
from chlorophyll.report.image import to_image
from chlorophyll.tune.schedule import Schedule
from chlorophyll.verify.bounds import ANY, Bounds
from simulator.isa import RAM_WORDS
from simulator.run import simulate
from tests.f18a import bench
from tests.f18a.random_cores import random_core, random_input
from tests.refine.refining import CHIP, before_and_after, doubts, endless

BYTE = "assume(x >= 0 && x < 256);"
# For a byte, each sum sets a bit that was clear, and so merges with the exclusive or.
FAR_WORK = "int@1 y = (((x +@1 256) ^@1 7) +@1 512) ^@1 48; out(y);"


@pytest.mark.parametrize(
    ("body", "promises"),
    [
        (f"int x = in(); {BYTE} out(x);", [(0, 255)]),
        ("unsigned x = in(); assume(x < 1000); out(x);", [(0, 999)]),
        ("int x = in(); assume(x + 0L - 5 > 0); out(x);", [(6, ANY[1])]),
        ("const int t[3] = {4, 9, 2}; out(t[in()]);", [(0, 2)]),
        # The input may end at y, and then x need not be a byte.
        (f"int x = in(), y = in(); {BYTE} assume(y < 0); out(x + y);", [None, (ANY[0], -1)]),
        (f"int x = in(); out(x); {BYTE}", [None]),
        ("int x = in(); if (x & 1) assume(x > 0); out(x);", [None]),
    ],
)
def test_an_input_is_promised_what_every_run_is_sure_to_check(body, promises):
    words = to_words(endless(body), Schedule(unroll_words=0))
    assert [op.promise for op in words.walk() if op.kind is Kind.IN] == promises


@pytest.fixture(scope="module")
def assumed():
    return before_and_after(endless(f"int@0 x = in(); {BYTE} {FAR_WORK}"), "cores")


def test_an_assumption_shortens_the_code_of_another_core(assumed):
    before, after = (len(mapping.cores[102].code.ram) for mapping in assumed)
    _, unaided = before_and_after(endless(f"int@0 x = in(); {FAR_WORK}"), "cores")
    assert after < min(before, len(unaided.cores[102].code.ram))
    assert not doubts(assumed[1])
    output = simulate(to_image(assumed[1], CHIP), range(256)).output
    assert output == [(x + 256 ^ 7) + 512 ^ 48 for x in range(256)]


def test_a_mask_in_one_core_shortens_the_code_of_another():
    before, after = before_and_after(endless(f"int@0 x = in() &@0 255; {FAR_WORK}"), "cores")
    assert len(after.cores[102].code.ram) < len(before.cores[102].code.ram)
    assert not doubts(after)


def promising(block, promise):
    def changed(op):
        blocks = tuple(promising(inner, promise) for inner in op.blocks)
        return replace(op, blocks=blocks, promise=promise if op.promise else None)

    return replace(block, ops=tuple(map(changed, block.ops)))


@pytest.mark.parametrize(
    ("promise", "doubt"),
    [
        ((0, 254), "messages: node 102 may receive a word outside 0..254"),
        ((0, 256), "node 102: the word at"),
        (None, "node 102: the word at"),
    ],
)
def test_a_core_may_rely_only_on_a_range_that_it_states_and_that_is_true(assumed, promise, doubt):
    mapping = assumed[1]
    core = replace(mapping.cores[102], body=promising(mapping.cores[102].body, promise))
    (found,) = doubts(replace(mapping, cores=mapping.cores | {102: core}))
    assert found.startswith(doubt)


def test_the_cores_may_not_assume_more_than_the_program_does(assumed):
    program = Program(promising(assumed[1].program.main, (0, 256)))
    assert "outside 0..255" in doubts(replace(assumed[1], program=program))[0]


def watched(block, values):
    """The block, sending out only the number and the word of each value that it makes."""

    def sends(made):
        values.extend(made)
        words = (x for value in made for x in (values.index(value), value))
        return [Op(Kind.SEND, (x,), port="left") for x in words]

    ops = sends(block.params)
    for op in (op for op in block.ops if (op.kind, op.port) != (Kind.SEND, "left")):
        ops += [replace(op, blocks=tuple(watched(it, values) for it in op.blocks)), *sends(op.results)]
    return replace(block, ops=tuple(ops))


def test_no_value_ever_leaves_the_validators_bounds():
    bounded = 0
    for seed in range(150):
        body, values = random_core(seed, 4 + seed % 20), []
        trace = bench.expected(watched(body, values), random_input(seed))
        bounds = Bounds(Program(body), counts=True)
        for number, word in zip(trace[::2], trace[1::2], strict=True):
            low, high = bounds[values[number]]
            assert low <= word <= high, seed
            bounded += (low, high) != ANY
    assert bounded > 1000


def test_code_that_is_polished_with_ranges_does_the_same():
    polisher, changed = Polisher(), 0
    for seed in range(12):
        body, words = random_core(seed, 4 + seed % 10), random_input(seed)
        plan = compile_core(body, "right", "time", polisher).plan
        cut = Cut(plan.code, plan.presets, False, polisher.liveness, ranges_of_reads(body))
        polisher.improve(cut.pieces)
        core = load(Version(plan).with_code(cut.code({piece: piece.stages[-1] for piece in cut.pieces})))
        if core.plan.code != plan.code and len(core.ram) <= RAM_WORDS:
            changed += 1
            node = replace(bench.node_of(core), rest=None)
            assert list(bench.run(node, words, seed).output) == bench.expected(body, words), seed
    assert changed

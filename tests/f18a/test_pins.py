"""The `io` register, delays, and receives that hold a core back, as the simulator sees them."""

import random
from dataclasses import replace
from itertools import pairwise

import pytest

from chlorophyll.f18a import compile_core
from chlorophyll.f18a.polish import Polisher
from chlorophyll.ir.builder import Builder
from chlorophyll.ir.nodes import WORD, Array, Kind, Op
from simulator.image import Image, Stream
from simulator.isa import MASK, RAM_WORDS, signed
from simulator.pins import PinChange
from simulator.run import simulate
from tests.f18a import bench
from tests.f18a.bench import endless, node_of
from tests.f18a.random_cores import random_core, random_input

NODE = 708  # pins 17 and 1; it waits for pin 17 on `up`
LOW, HIGH = signed(0x20000), signed(0x30000)
TURN_NS = 2.4


@pytest.fixture(scope="module", params=[("time", False), ("size", False), ("time", True), ("size", True)])
def run(request, tmp_path_factory):
    goal, polished = request.param
    polish = Polisher(cache_folder=tmp_path_factory.getbasetemp() / "rewrites") if polished else None

    def run(block, words=(), **options):
        """With words, they come through `up`, which also takes the output."""
        stream = Stream(NODE, "up") if words else None
        node = node_of(compile_core(block, "down", goal, polish))
        return simulate(Image({NODE: node}, input=stream, output=stream), words, **options)

    return run


def once(body):
    builder = Builder()
    return builder.block(lambda: body(builder))


def drive(builder, word, count=None):
    builder.emit(Kind.SEND, [word], port="io")
    if count is not None:
        builder.emit(Kind.DELAY, [NODE, count])


def gaps(result):
    edges = [change.ns for change in result.pins if change.pin == 17]
    return [later - earlier for earlier, later in pairwise(edges)]


@pytest.mark.parametrize("count", [0, 1, 1000, MASK])
def test_a_constant_delay(run, count):
    def blink(builder):
        drive(builder, HIGH, signed(count))
        drive(builder, LOW, signed(count))

    found = gaps(run(endless(blink), until_ns=6 * (count * TURN_NS + 60)))
    assert len(found) >= 5
    assert all(0 < gap - (count + 1) * TURN_NS < 60 for gap in found)


def test_each_turn_of_a_computed_delay_takes_the_same_time(run):
    def pulse(builder):
        drive(builder, HIGH, builder.value(Kind.RECV, port="up"))
        drive(builder, LOW)

    counts = [0, 1, 2, 77, 100_000, MASK]
    widths = gaps(run(endless(pulse), counts))[::2]
    assert [width - widths[0] for width in widths] == pytest.approx([n * TURN_NS for n in counts], abs=0.001)


def test_delays_in_repeated_code_and_in_counted_loops(run):
    def pulses(builder):
        count = builder.value(Kind.RECV, port="up")
        for level in [HIGH, LOW] * 4:
            drive(builder, level, count)
        drive(builder, HIGH)
        builder.repeat(2, [], lambda: builder.emit(Kind.DELAY, [NODE, count]), [])
        drive(builder, LOW)

    short, long = (gaps(run(once(pulses), [count])) for count in (0, 1000))
    assert [b - a for a, b in zip(short, long, strict=True)] == pytest.approx([2400] * 8 + [7200])


def test_waking_and_reading_a_pin(run):
    def follow(builder):
        """Waits for pin 17 to rise, then makes pin 1 show what pin 17 is a microsecond later."""
        builder.value(Kind.RECV, port="up")
        builder.emit(Kind.DELAY, [NODE, 400])
        level = builder.value(Kind.AND, builder.value(Kind.SHR, builder.value(Kind.RECV, port="io"), 17), 1)
        drive(builder, builder.value(Kind.ADD, level, 0x10002), 4000)

    levels = {5000: 1, 5500: 0, 20_000: 1, 22_000: 0}
    result = run(endless(follow), pins=[PinChange(ns, NODE, 17, level) for ns, level in levels.items()])
    assert [(change.ns // 1000, change.pin, change.level) for change in result.pins] == [
        (6, 1, 0),
        (21, 1, 1),
    ]


def with_delays(block, chance):
    ops = []
    for op in block.ops:
        if chance.random() < 0.3:
            ops.append(Op(Kind.DELAY, (bench.CORE, chance.randrange(4))))
        ops.append(replace(op, blocks=tuple(with_delays(inner, chance) for inner in op.blocks)))
    return replace(block, ops=tuple(ops))


def test_delays_disturb_no_value():
    fitted = 0
    for seed in range(40):
        block, words = random_core(seed, 10), random_input(seed)
        core = compile_core(with_delays(block, random.Random(seed)), "right", "size")
        if len(core.ram) <= RAM_WORDS:
            fitted += 1
            assert bench.run(replace(node_of(core), rest=None), words).output == bench.expected(
                block, words
            ), seed
    assert fitted > 30


def _risky(builder, kind, x, table):
    if kind is Kind.STORE:
        builder.emit(Kind.STORE, [x, 5], array=table)
        return x
    return builder.value(kind, x, array=table) if kind is Kind.LOAD else builder.value(kind, 77, x)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [Kind.LOAD, Kind.STORE, Kind.SHL, Kind.SHR])
def test_nothing_that_may_stray_passes_a_receive(run, kind, seed):
    """The second word never comes. Running ahead would fault on ROM, or shift for microseconds."""
    chance, table = random.Random(seed), Array("table", WORD, 4, (1, 2, 3, 4))

    def body(builder):
        x = builder.value(Kind.RECV, port="up")
        for _ in range(seed):
            x = builder.value(Kind.XOR, x, chance.randrange(1, 4))
        gate = builder.value(Kind.RECV, port="up")
        found = _risky(builder, kind, x, table)
        builder.emit(Kind.SEND, [builder.value(Kind.ADD, found, gate) if seed == 2 else found], port="up")

    result = run(endless(body), [0x1080])
    assert result.output == []
    assert result.end_ns < 200

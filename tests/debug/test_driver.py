"""A watched run must be the plain run, and every stop must show all cores at one instant."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from simulator.assembler import assemble
from simulator.chip import load_chip
from simulator.debug.breakpoints import Breakpoint, plant
from simulator.debug.driver import Driver
from simulator.debug.probe import Event, Step
from simulator.engine.state import Status, ticks
from simulator.image import Image, Node, Stream
from simulator.isa import IO, PORTS, Opcode, encode
from simulator.pins import PinChange
from simulator.result import RunFault
from simulator.run import simulate
from tests.tile import bench

PLAIN = [Opcode.FETCH_PLUS, Opcode.DUP, Opcode.NOT, Opcode.NOP, Opcode.OVER, Opcode.XOR, Opcode.SHIFT_RIGHT]
DELAY = "node 0\n: again @p push\n, 200000\nunext\nagain ;\nnode 1\n: again dup again ;"


def random_image(dice):
    """Loops with delays, calls, ports, multiports and `io`, which end in executing their ports."""

    def node():
        ram = []
        for _ in range(dice.randint(1, 6)):
            start, turns = len(ram) + 2, dice.choice([0, 1, 5, 40, 700])
            ram += [encode([Opcode.FETCH_P, Opcode.PUSH]), turns]
            opcodes = dice.choice([PLAIN, PLAIN, [*PLAIN, Opcode.FETCH_B, Opcode.STORE_B]])
            if dice.random() < 0.4:
                ram.append(encode([*dice.choices(opcodes, k=dice.randint(0, 3)), Opcode.UNEXT]))
            else:
                ram += [
                    encode([*dice.choices(opcodes, k=3), dice.choice([Opcode.FETCH_P, Opcode.ADD])]),
                    0x2C9B2,
                ]
                ram.append(encode([Opcode.NEXT], start))
        return Node([*ram, encode([Opcode.JUMP], 0x1A5)], a=0, b=dice.choice([*PORTS.values(), 0x195, IO]))

    chip = replace(load_chip(), rows=2, columns=3, special={})
    return Image({name: node() for name in chip.nodes}, chip, Stream(0, "left"), Stream(1, "up"))


def outcome(image, words=(), **options):
    try:
        return simulate(image, words, **options), None
    except RunFault as fault:
        return fault.result, str(fault)


def meddle(driver, dice, stops=12):
    """Makes the driver stop at random places. Returns the list of what each stop saw."""
    seen, cores = [], len(driver.probe.watches)

    def stopped(hit):
        seen.append((driver.now, driver.machine.cores[:cores].copy()))
        driver.probe.watches["step"], index, points = 0, dice.randrange(cores), {}
        kind = dice.randrange(4) if len(seen) < stops else None
        if kind == 0:
            watch = driver.probe.watches[index]
            watch["step"] = dice.choice([Step.OPCODE, Step.WORD]).value
            watch["step_from"] = driver.machine.cores[index]["clock"]
        elif kind == 1:
            points = {1: Breakpoint("", index, address=dice.randrange(8))}
        if kind is not None:
            driver.stop_at = driver.now + ticks(dice.choice([0.3, 20, 500, 3000]))
        plant(driver.probe, points)
        return True

    driver.on_stop, driver.stop_at = stopped, 0
    return seen


def traced(image, words=(), **options):
    driver, parts = Driver(image), []
    driver.probe.watches["traces_opcodes"] = True
    driver.listeners.append(lambda machine, events, changes: parts.append(events))
    return outcome(image, words, drive=driver, **options), np.concatenate(parts)


@pytest.mark.parametrize("seed", range(30))
def test_stops_change_nothing_and_agree_with_the_trace(seed):
    dice = random.Random(seed)
    image, words = random_image(dice), [dice.getrandbits(18) for _ in range(50)]
    options = {"until_ns": 100_000, "profile": seed % 4 == 0}
    plain, fault = outcome(image, words, **options)
    driver = Driver(image)
    seen = meddle(driver, dice)
    watched = outcome(image, words, drive=driver, **options)
    (with_trace, events) = traced(image, words, **options)
    assert (watched[0].output, watched[0].ns, watched[1]) == (plain.output, plain.ns, fault)
    assert watched[0].nodes == with_trace[0].nodes
    if not fault and plain.end_ns < 100_000:
        assert watched[0] == plain == with_trace[0]
    assert (np.diff(events["clock"]) >= 0).all()
    assert len(seen) > 1 or fault or plain.end_ns < 3000
    for now, cores in seen:
        for index, core in enumerate(cores):
            own = events[events["core"] == index]
            begun = int((own["clock"] < now).sum())
            held_up = core["status"] != Status.READY and core["code"] != 0
            assert core["steps"] + core["slot"] + held_up == begun
            if core["status"] == Status.READY and begun < len(own):
                assert (core["t"], core["s"], core["r"]) == own[begun][["t", "s", "r"]].tolist()


def test_a_stop_takes_back_the_turns_of_a_skipped_delay():
    image, counts = assemble(DELAY), []
    driver = Driver(image)

    def stopped(hit):
        counts.append(int(driver.machine.cores[0]["r"]))
        return len(counts) < 2

    plant(driver.probe, {1: Breakpoint("", 1, address=0)})
    driver.probe.state["stop_clock"] = ticks(240_000)  # well past the first stretch
    driver.on_stop = stopped
    simulate(image, drive=driver)
    # The first turn is at 10.4 ns, each takes 2.4, and core 1 comes round every 6.6.
    assert counts == [200_000 - -(-(66 * n - 104) // 24) for n in (36_364, 36_365)]


def test_a_trace_longer_than_the_log_is_whole():
    (result, _), events = traced(assemble(DELAY), until_ns=200_000)
    assert len(events) == result.opcodes > 2 * len(Driver(assemble(DELAY)).probe.events)
    assert Counter(events["kind"].tolist()) == {Event.OPCODE: len(events)}
    assert (np.diff(events["clock"]) >= 0).all()


def test_more_pin_writes_than_their_log_holds():
    image = assemble("node 708\nboot 2\n: again dup !b - .\nagain ;\nnode 0\n: again dup again ;")
    options = {"until_ns": 150_000, "pins": [PinChange(70_000, 708, 17, 1)]}
    (result, _), events = traced(image, **options)
    assert result.pins == simulate(image, **options).pins
    assert len(result.pins) > 10_000
    assert (np.diff(events["clock"]) >= 0).all()


@pytest.mark.parametrize("seed", range(6))
def test_stops_change_nothing_in_a_tile(seed):
    dice = random.Random(seed)
    chip = bench.chip(rows=2, columns=3, scratchpad=24, accumulators=12, lanes=2, queue=dice.choice((2, 64)))
    commands = bench.random_commands(dice, chip.tiles[0], 30)
    driver = Driver(assemble("".join(bench.CORES.values()), chip))
    seen = meddle(driver, dice, 25)
    assert bench.run(commands, chip, drive=driver) == bench.run(commands, chip)
    assert len(seen) > 3

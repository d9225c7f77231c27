import random
from dataclasses import replace
from pathlib import Path

import pytest

from chlorophyll.front import parse_program
from chlorophyll.ir import Kind
from chlorophyll.mapping import search
from chlorophyll.mapping.choose import map_program
from chlorophyll.mapping.graph import Grain
from chlorophyll.mapping.partition import partitions
from chlorophyll.mapping.prospect import Prospect
from chlorophyll.mapping.script import write_script
from chlorophyll.mapping.styles import STYLES
from chlorophyll.mapping.tasks import build_graph
from chlorophyll.opt.forms import to_words
from chlorophyll.tune.recipe import Recipe
from chlorophyll.tune.schedule import MapperSettings, Schedule
from simulator.chip import Chip, load_chip
from simulator.run import simulate
from tests.mapping.building import assert_agrees, compiled, roles
from tools.fuzzing.programs import random_input, random_program
from tools.growth import filter_source

PROGRAMS = Path(__file__).parents[2] / "programs"
STAGES = "".join(f"x = x * x + {k};" for k in range(3, 19))
PIPELINE = f"void main() {{ for (int n = in(); n > 0; n--) {{ int x = in(); {STAGES} out(x); }} }}"
WORDS = [60, *random.Random(0).choices(range(-9999, 9999), k=60)]


def test_a_small_program_takes_one_core():
    assert roles(compiled("void main() { while (1) out(in() * 3 + 1); }", goal="cores")) == ["work"]


def test_a_program_without_effects_takes_none():
    assert compiled("void main() { int x = 2; x++; }").image.nodes == {}


def test_the_goals_trade_cores_for_time():
    fast, small = compiled(PIPELINE, goal="time"), compiled(PIPELINE, goal="cores")
    assert len(small.image.nodes) <= 2 < 8 <= len(fast.image.nodes)
    assert simulate(fast.image, WORDS).ns < simulate(small.image, WORDS).ns / 4


def test_the_stages_of_a_pipeline_do_not_count_its_turns():
    built = compiled(PIPELINE, recipe=Recipe.of([], {"widen": False}))
    bodies = [core.body for core in built.mapping.cores.values()]
    assert sum(any(op.kind is Kind.IF for op in body.walk()) for body in bodies) <= 2
    assert_agrees(PIPELINE, built, WORDS, [0, 1, 20])


def test_copies_of_a_pipeline_are_faster_and_drain_whatever_is_left_over():
    one, wide = compiled(PIPELINE, recipe=Recipe.of([], {"widen": False})), compiled(PIPELINE)
    assert simulate(wide.image, WORDS).ns < simulate(one.image, WORDS).ns / 1.5
    for count in range(-1, 10):
        assert_agrees(PIPELINE, wide, [count, *WORDS[1:12]], [count % 4 + 1])


def test_copies_of_a_slow_loop_all_run_at_once():
    """A single core that relays for two of them would double the time."""
    source = """void main() { while (1) {
        int x = in(), y = in(), n = 0;
        for (; x > 0 && n < 30; n++) { x -= (y ^ n) >> 3 & 7; y = y * 5 + x; }
        out(y + n);
    } }"""
    built, item = compiled(source), [5000, 77]
    copies = sum(op.writes_output for op in built.mapping.program.walk())
    assert copies >= 8 and simulate(built.image, item * copies).ns < 1.5 * simulate(built.image, item).ns
    for words in range(6):
        assert_agrees(source, built, WORDS[:words])


def test_a_form_that_is_far_behind_is_never_placed(monkeypatch):
    placed, layouts = [], Prospect.layouts
    monkeypatch.setattr(Prospect, "layouts", lambda self: placed.append(self.graph.program) or layouts(self))
    program = parse_program(filter_source(12))
    forms = [to_words(program, Schedule(unroll_words=words, reuse=True)) for words in (0, 2000)]
    map_program(forms, load_chip(), "time", None, MapperSettings(annealing=10))
    assert placed == forms[1:]


def test_partitions_grow_coarser_and_keep_every_unit():
    graph = build_graph(to_words(parse_program(PIPELINE), Schedule()), load_chip(), Grain())
    series = partitions(graph, 50, write_script(graph))
    counts = [len(partition.parts) for partition in series]
    assert counts == sorted(counts, reverse=True) and series[0].ns < series[-1].ns
    for partition in series:
        assert sorted(unit for part in partition.parts for unit in part) == list(range(len(graph.units)))


def test_real_sizes_mend_a_partition_that_is_too_hopeful(monkeypatch):
    hopeful = replace(STYLES["energy"][0], capacity=95, room=95)
    monkeypatch.setitem(STYLES, "energy", [hopeful])
    monkeypatch.setattr(search, "CAUTIOUS", hopeful)
    source = (PROGRAMS / "wide.cl").read_text()
    built = compiled(source, goal="energy")
    assert built.mapping.style == "spread"
    assert_agrees(source, built, random_input(1, 20))


@pytest.mark.parametrize("rows, columns", [(1, 5), (2, 2), (3, 3), (12, 20)])
def test_other_grids(rows, columns):
    source = (PROGRAMS / "cordic.cl").read_text()
    assert_agrees(source, compiled(source, chip=Chip("test", rows, columns)), [0, 20000, -31000])


@pytest.mark.parametrize("seed", range(24))
def test_random_programs(seed):
    source = random_program(seed)
    built = compiled(source, goal=("time", "cores", "energy")[seed % 3])
    assert_agrees(source, built, random_input(seed), [seed % 7])

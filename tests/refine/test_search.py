"""-O2 against -O1."""

from dataclasses import replace
from pathlib import Path

import pytest

from chlorophyll.driver import Options, build
from chlorophyll.f18a.code import Instruction
from chlorophyll.f18a.core import Version
from chlorophyll.f18a.description import F18A
from chlorophyll.f18a.pack import pack
from chlorophyll.front import parse_program, read_program
from chlorophyll.refine.judge import Judge, with_version
from chlorophyll.refine.repair import repair
from chlorophyll.refine.stretches import picoseconds_saved
from chlorophyll.report.image import to_image
from chlorophyll.superopt.rules_file import RulesFile
from chlorophyll.superopt.team import Team
from simulator.isa import Opcode, Timing
from simulator.run import simulate
from simulator.words import read_words
from tests.refine.refining import CHIP, before_and_after, doubts, endless
from tests.superopt.forth import parse

PROGRAMS = Path(__file__).parents[2] / "programs"
CHOOSE = "int x = in(), y = in(), z = in(); out((x - y ^ z) + (z & x)); out(y - z);"


def opcode(item):
    return getattr(item, "opcode", None)


@pytest.mark.parametrize(("goal", "figure", "work"), [("time", "ns", 6e8), ("energy", "pj", 2e8)])
def test_a_program_gets_better_on_input_that_the_compiler_has_not_seen(goal, figure, work):
    mappings = before_and_after(read_program(PROGRAMS / "run_length.cl", {}), goal, work)
    assert not doubts(mappings[1])
    for case in PROGRAMS.glob("run_length.*.in"):
        before, after = (simulate(to_image(it, CHIP), read_words(case)) for it in mappings)
        assert after.output == list(read_words(case.with_suffix(".out")))
        assert getattr(after, figure) <= getattr(before, figure) * (0.99 if goal == "time" else 1)


def test_an_executor_is_no_larger_and_still_right():
    text = "int t[70]; void main() { while (1) { int i = in() & 63; t[i + 3] += i - t[i]; out(t[i + 3]); } }"
    before, after = before_and_after(parse_program(text, "a.cl", {}), "cores")
    assert (len(after.cores), after.words) <= (len(before.cores), before.words)
    assert not doubts(after)
    assert simulate(to_image(after, CHIP), [1, 4, 4]).output == [1, 3, 6]


@pytest.mark.parametrize(
    ("new", "saves"),
    [
        ("top: @b 2* !b jump>top", True),
        ("top: @b 2* 2* 2* 2* - !b jump>top", False),
        ("top: @b 2* !b 2* 2* 2* 2* jump>top", False),  # sooner to write, but later to read
        ("top: @b @b !b jump>top", False),
    ],
)
def test_code_is_surely_better_only_if_no_stretch_is_slower(new, saves):
    old = parse("top: @b 2* 2* 2* 2* !b jump>top")
    code = [old[0], *parse(new)[1:-1], old[-1]]
    assert bool(picoseconds_saved(pack(old), pack(code), Timing())) == saves


def test_the_judge_refuses_what_is_slower_or_wrong():
    program = endless("out(in() << 3);")
    mapping = build(program, Options(goal="cores")).mapping
    ((node, core),) = mapping.cores.items()
    plan, judge = core.code.plan, Judge(program, mapping, CHIP, "time", 10**9)
    at = next(i for i, it in enumerate(plan.code) if opcode(it) is Opcode.SHIFT_LEFT)
    slower = Version(plan).with_code([*plan.code[:at], *[Instruction(Opcode.NOT)] * 4, *plan.code[at:]])
    wrong = Version(plan).with_code([it for it in plan.code if opcode(it) is not Opcode.SHIFT_LEFT])
    assert not judge.offer_core(node, slower)
    assert not judge.offer_core(node, wrong)
    assert judge.mapping is mapping


def test_an_interrupted_build_keeps_its_finds_and_a_finished_one_leaves_the_file(tmp_path, monkeypatch):
    def run_until_a_gain(team):
        for search in run(team):
            yield search
            if search:
                raise KeyboardInterrupt

    (file := tmp_path / "rules.txt").touch()
    before_and_after(endless(CHOOSE), "cores", 10**7, rules=file)
    assert not file.read_text()
    run = Team.run
    monkeypatch.setattr(Team, "run", run_until_a_gain)
    monkeypatch.setenv("CHLORC_CACHE", str(tmp_path))
    with pytest.raises(KeyboardInterrupt):
        before_and_after(read_program(PROGRAMS / "run_length.cl", {}), "time", 10**10, rules=file)
    assert RulesFile(file, F18A).read()


def test_only_a_core_in_doubt_loses_its_polish():
    mapping = build(endless("int@0 x = in() -@0 in(); int@1 y = x ^@1 5; out(y);"), Options()).mapping
    plan = mapping.cores[102].code.plan
    spoilt = [replace(it, opcode=Opcode.AND) if opcode(it) is Opcode.XOR else it for it in plan.code]
    core = with_version(mapping.cores[102], Version(plan).with_code(spoilt))
    mapping = replace(mapping, cores=mapping.cores | {102: core})
    assert [doubt[:8] for doubt in doubts(mapping)] == ["node 102"]
    repaired = repair(mapping, CHIP, "time")
    assert not doubts(repaired)
    assert [node for node in mapping.cores if repaired.cores[node] is not mapping.cores[node]] == [102]

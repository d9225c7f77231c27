"""Whole builds: good ones are proved, damaged ones are not, and the commands say so."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from chlorophyll import driver
from chlorophyll.cli import main
from chlorophyll.front import parse_program, read_program
from chlorophyll.mapping.streamed import map_streamed
from chlorophyll.opt import forms
from chlorophyll.opt.pipeline import Step
from chlorophyll.report.image import to_image
from chlorophyll.tune.heuristics import schedules
from chlorophyll.verify import label, validate
from simulator.run import simulate
from tests.verify.mutants import examples, tally

PROGRAMS = Path(__file__).parents[2] / "programs"
OPTIONS = driver.Options(effort=0)
ADDING = "void main() { while (1) out(in() + 1234); }"


@cache
def mapped(name, style):
    program = read_program(PROGRAMS / f"{name}.cl")
    if style == "streamed":
        words = forms.to_words(program, schedules("cores")[0])
        return program, map_streamed(label(words), OPTIONS.chip, "time")
    return program, driver.build(program, replace(OPTIONS, goal=style)).mapping


BUILDS = [("gcd", "time"), ("histogram", "cores"), ("sort", "cores"), ("histogram", "streamed")]


@pytest.mark.parametrize(("name", "style"), BUILDS)
def test_a_good_build_is_proved(name, style):
    program, mapping = mapped(name, style)
    verdict = validate(program, mapping, to_image(mapping, OPTIONS.chip))
    assert verdict.lines() == [f"proved: all {verdict.blocks} blocks, in code and messages"]


@pytest.mark.parametrize(("name", "style"), BUILDS)
def test_no_mutant_that_behaves_differently_is_proved(name, style):
    program, mapping = mapped(name, style)
    found = tally(program, mapping, OPTIONS.chip, examples(PROGRAMS / f"{name}.cl", program), count=5)
    verdicts = [verdict for _, differs, verdict in found.elements() if differs]
    assert "proved" not in verdicts
    assert verdicts.count("refuted") >= max(10, 0.9 * len(verdicts))


def test_a_right_image_with_wrong_hints_is_tested_and_not_refused():
    program, mapping = mapped("gcd", "time")
    misled = replace(mapping, program=label(parse_and_lower(ADDING)))
    lines = validate(program, misled, to_image(mapping, OPTIONS.chip)).lines()
    assert [line.split()[0] for line in lines[:3]] == ["proved:", "tested:", "no"]


def parse_and_lower(source):
    return forms.to_words(parse_program(source), schedules(OPTIONS.goal)[0])


@pytest.fixture
def command(tmp_path, capsys):
    def run(*options):
        (tmp_path / "add.cl").write_text(ADDING)
        (tmp_path / "words").write_text("1 2 3")
        given = [str(tmp_path / "words") if option == "WORDS" else option for option in options]
        status = main([str(tmp_path / "add.cl"), "-O0", "-o", str(tmp_path / "out"), *given])
        return status, "".join(capsys.readouterr())

    return run


def test_a_refutation_stops_the_build(command, tmp_path, monkeypatch):
    def damaged(*args):
        mapping = real(*args)
        cores = {
            node: replace(core, code=replace(core.code, **changed(core.code)))
            for node, core in mapping.cores.items()
        }
        return replace(mapping, cores=cores)

    def changed(code):
        ram, stack = (tuple(1235 if x == 1234 else x for x in words) for words in (code.ram, code.stack))
        return {"ram": ram, "stack": stack, "a": 1235 if code.a == 1234 else code.a}

    real = driver.map_program
    monkeypatch.setattr(driver, "map_program", damaged)
    status, text = command()
    assert status == 1
    assert "validation refutes the image: on the input [" in text
    assert not (tmp_path / "out").exists()


def test_an_image_in_doubt_gives_way_to_one_that_is_proved(monkeypatch):
    def damaged_if_polished(forms, chip, goal, polish, settings):
        mapping = real(forms, chip, goal, polish, settings)
        [(node, core)] = mapping.cores.items()
        ram = tuple(word ^ 1 if polish and word == 4321 else word for word in core.code.ram)
        return replace(mapping, cores={node: replace(core, code=replace(core.code, ram=ram))})

    real = driver.map_program
    monkeypatch.setattr(driver, "map_program", damaged_if_polished)
    program = parse_program("void main() { int x = in(); if (x * x * x == 77 * 77 * 77) out(4321); out(x); }")
    built = driver.build(program, driver.Options(goal="cores"))
    assert not built.verdict.doubts and simulate(built.image, [77]).output == [4321, 77]


def test_verify_passes_names_the_pass_at_fault(command, monkeypatch):
    status, text = command("--verify-passes", "--input", "WORDS")
    assert status == 0
    assert "forms of the program give the same output" in text

    spoiler = Step("spoil", lambda _: parse_program(ADDING.replace("1234", "1230")))
    monkeypatch.setattr(forms, "TO_WORDS", [forms.TO_WORDS[0], spoiler, *forms.TO_WORDS[1:]])
    status, text = command("--verify-passes", "--input", "WORDS")
    assert status == 1
    assert "the pass `spoil`" in text
    assert "output word 1 is 1231 instead of 1235" in text


def test_verify_passes_asks_for_input(command):
    status, text = command("--verify-passes")
    assert status == 1
    assert "--input FILE" in text

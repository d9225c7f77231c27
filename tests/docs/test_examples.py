"""Runs the manual's examples. In the output that a page shows, `...` stands for any text."""

import doctest
import os
import re
import shutil
import subprocess
import sysconfig
import tomllib

import pytest

import chlorophyll
from chlorophyll.front import read_program
from chlorophyll.superopt.task import read_task
from chlorophyll.tune.language.space import Space
from simulator.assembler import assemble
from simulator.chip import load_chip
from simulator.image import load_image
from simulator.run import simulate
from simulator.words import read_words
from tests.docs.manual import ROOT, blocks, pages_with

NEEDS_MORE_THAN_A_FOLDER = re.compile(r"\bchlorc +load\b|--scheduler|\bpip\b|tools/env")


def name(page):
    return page.name


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Stands for the checkout, which the examples must not change."""
    shutil.copytree(ROOT / "programs", tmp_path / "programs")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def commands(block):
    """Each command, with the output that is shown for it."""
    before, *parts = re.split(r"^\$ ", block.text, flags=re.MULTILINE)
    assert parts and not before, f"{block} must start with a command"
    return [part.split("\n", 1) for part in parts]


@pytest.mark.parametrize("page", pages_with("console"), ids=name)
def test_console_sessions(page, folder, monkeypatch):
    session = [(block, *step) for block in blocks("console", [page]) for step in commands(block)]
    for block, command, _ in session:
        assert not NEEDS_MORE_THAN_A_FOLDER.search(command), f"{block}: put `{command}` in an `sh` block"
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    here = folder / "working-folder"  # carries a `cd` over to the next command
    here.write_text(str(folder))
    for block, command, shown in session:
        run = subprocess.run(
            ["bash", "-o", "pipefail", "-c", f"""trap 'printf %s "$PWD" > "$0"' EXIT\n{command}""", here],
            cwd=here.read_text(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        account = f"{block}: $ {command}\n{run.stdout}"
        assert doctest.OutputChecker().check_output(shown, run.stdout, doctest.ELLIPSIS), account
        assert run.returncode == ("error" in shown), account


@pytest.mark.parametrize("page", pages_with("pycon"), ids=name)
def test_python_sessions(page, folder):
    text = "\n".join(block.text for block in blocks("pycon", [page]))
    session = doctest.DocTestParser().get_doctest(text, {}, page.name, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS, verbose=False).run(session)
    assert tried and not failed


@pytest.mark.parametrize("block", blocks("python"), ids=str)
def test_python_scripts(block, folder):
    exec(compile(block.text, str(block), "exec"), {})


@pytest.mark.parametrize("block", [block for block in blocks() if block.file], ids=str)
def test_a_listing_is_its_file(block):
    assert block.text == (ROOT / block.file).read_text()


@pytest.mark.parametrize("block", [it for it in blocks("c") if "main(" in it.text and not it.file], ids=str)
def test_whole_programs(block):
    """Those that are files are used by their page's session."""
    program, words = chlorophyll.parse_text(block.text), [0, 1] * 16
    expected = program.evaluate(words)
    assert expected
    assert program.compile(goal="cores", effort=0).run(words).output == expected


@pytest.mark.parametrize("block", blocks("c", [ROOT / "docs/schedules.md"]), ids=str)
def test_schedules(block):
    program = read_program(ROOT / "programs/tuning/product.cl")
    space = Space(block.text, str(block), program, load_chip(), "time")
    recipes = (point.recipe for point in space.points())
    assert any(not isinstance(recipe, Exception) and recipe.steps for recipe in recipes)


@pytest.mark.parametrize("block", blocks("toml"), ids=str)
def test_chips_and_tasks(block, tmp_path):
    table = tomllib.loads(block.text)
    if "isa" in table:
        assert read_task(table, str(block)).fragment.code
    elif "project" not in table:  # which is a package's pyproject.toml
        (tmp_path / "chip.toml").write_text(block.text)
        assert len(load_chip(tmp_path / "chip.toml").nodes) == table["rows"] * table["columns"]


def test_the_image_and_the_assembly(tmp_path):
    page = [ROOT / "docs/simulator.md"]
    (tmp_path / "image.json").write_text(blocks("json", page)[0].text)
    assert list(load_image(tmp_path).nodes) == [700]
    assert simulate(assemble(blocks("forth", page)[0].text), [1, 2]).output == [6, 7]


def test_the_gains_that_the_tutorial_claims():
    folder = ROOT / "programs/tutorial"
    program, words = chlorophyll.parse_file(folder / "cubic.cl"), read_words(folder / "cubic.in")
    time, energy, cores = (program.compile(goal=goal).run(words) for goal in ("time", "energy", "cores"))
    assert time.output == [3 * x**3 - 5 * x**2 + 7 * x + 11 for x in words]
    assert cores.ns > 3 * time.ns and cores.pj > 2 * energy.pj

    program, words = chlorophyll.parse_file(folder / "distinct.cl"), read_words(folder / "distinct.in")
    plain, scheduled = (program.compile(schedule=it).run(words) for it in (None, folder / "four_ways.tune"))
    assert scheduled.output == [len(set(f"{x:06o}")) for x in words]
    assert plain.ns > 2 * scheduled.ns

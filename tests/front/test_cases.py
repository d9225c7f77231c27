from pathlib import Path

import pytest

from chlorophyll.front import read_program
from chlorophyll.ir.checker import check
from chlorophyll.ir.interpreter import interpret
from tests.front.cases import CASES
from tests.front.running import needs_gcc, run
from tools.fuzzing.gcc import run_with_gcc

PROGRAMS = Path(__file__).parents[2] / "programs"


@pytest.mark.parametrize("case", CASES, ids=str)
def test_case(case):
    assert run(case.path.read_text(), case.words) == case.output


@needs_gcc
@pytest.mark.parametrize("case", [case for case in CASES if case.portable], ids=str)
def test_gcc_agrees(case):
    assert run_with_gcc(case.path.read_text(), case.words) == case.output


@pytest.mark.parametrize("path", sorted(PROGRAMS.glob("*.cl")), ids=lambda path: path.stem)
def test_program(path):
    program = read_program(path)
    check(program)
    words, output = (list(map(int, path.with_suffix(end).read_text().split())) for end in (".1.in", ".1.out"))
    assert interpret(program, words) == output

"""Short runs of the fuzzers, the cases that they once found, and proof that they can find a fault."""

from dataclasses import replace
from pathlib import Path

import pytest

from chlorophyll.ir import Kind
from tools import fuzz, fuzz_files
from tools.fuzzing import trial
from tools.fuzzing.cases import Case, random_case

QUICK = [case for case in map(random_case, range(40)) if len(case.source) < 600 and case.effort < 2]
CASES = sorted(Path(__file__).with_name("cases").glob("*.cl"))


@pytest.mark.parametrize("case", QUICK, ids=lambda case: case.seed)
def test_random_programs(case):
    assert trial.try_case(case) is None


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_cases_that_once_failed(path):
    assert trial.try_case(Case.from_text(path.read_text())) is None


def test_damaged_files(tmp_path, capsys):
    fuzz_files.main(["0", "50", "-o", str(tmp_path)])
    assert capsys.readouterr().out == "50 passed, 0 failed\n"


def test_a_miscompile_is_found_shrunk_and_tried_again_on_resuming(tmp_path, monkeypatch):
    build = trial.build

    def faulty(program, options):
        wrong = any(op.kind is Kind.XOR for op in program.walk())
        return build(trial.parse_program("void main() {}") if wrong else program, options)

    source = (
        "void main() {\n  int v1 = in();\n  if (v1 | 1) {\n    out((v1 + (v1 ^ 5)));\n  }\n  out(7);\n}\n"
    )
    cases = [Case("void main() { out(1); }", 0, 8, 18, "time", 0, False)]
    cases.append(replace(cases[0], source=source, seed=1))
    monkeypatch.setattr(fuzz, "random_case", cases.__getitem__)
    with monkeypatch.context() as patch:
        patch.setattr(trial, "build", faulty)
        assert fuzz.main(["0", "2", "-o", str(tmp_path)]) == 1
    shrunk = Case.from_text((tmp_path / "1.cl").read_text())
    assert shrunk.source == "void main() {\n  int v1 = in();\n  out(v1 ^ 5);\n}\n"
    assert fuzz.main(["0", "2", "-o", str(tmp_path)]) == 0
    lines = [line.split("\t") for line in (tmp_path / "log.tsv").read_text().splitlines()]
    assert [(seed, verdict) for seed, _, verdict in lines] == [
        ("0", "passed"),
        ("1", "wrong output"),
        ("1", "passed"),
    ]

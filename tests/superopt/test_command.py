import json

import pytest

from chlorophyll.cli import main
from tests.superopt.tasks import TASKS

TASK = 'isa = "f18a"\ninputs = 1\noutputs = 1\ncode = "2*"\n'


def test_prints_a_json_line_for_each_improvement(capsys):
    assert main(["superopt", str(TASKS / "f18a/md5_h.toml"), "--cost", "slots", "--jobs", "1", "--json"]) == 0
    out, err = capsys.readouterr()
    lines = [json.loads(line) for line in out.splitlines()]
    assert lines[-1]["code"] == "or or"
    assert all(line["seconds"] >= 0 for line in lines)
    assert err.endswith("cost 8 -> 2: proved shortest\n")


@pytest.mark.parametrize(
    ("arguments", "ending"),
    [
        (["--code", "dup . +"], "cost 3 -> 1: proved shortest\n2*\n"),
        (["--code", ""], "cost 0 -> 0: proved shortest\n\n"),
        (
            ["--code", "add a0, a0, a0; slli a0, a0, 3", "--isa", "rv32im"],
            "proved shortest\nslli a0, a0, 4\n",
        ),
        (
            ["--code", "2*", "--search", "edits", "--seconds", "0.05"],
            "the best found, not proved shortest\n2*\n",
        ),
    ],
)
def test_says_whether_the_result_is_proved_shortest(capsys, arguments, ending):
    assert main(["superopt", *arguments]) == 0
    assert capsys.readouterr().out.endswith(ending)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("isa = ", "task.toml: not TOML: Invalid value"),
        pytest.param("isa = " + "[" * 5000, "task.toml: not TOML", id="deep"),
        pytest.param("inputs = " + "1" * 5000, "task.toml: not TOML", id="long"),
        (TASK.replace("inputs = 1\n", ""), "'inputs' is missing"),
        (TASK + "max_inputs = 3", "unknown key 'max_inputs'"),
        (TASK.replace("f18a", "z80"), "isa: expected f18a, rv32im, or the module:name of an Isa"),
        (TASK.replace("f18a", "nowhere:ISA"), "isa: No module named 'nowhere'"),
        (TASK.replace("2*", "swap"), "code: `swap` is neither an opcode nor a number"),
        (TASK.replace("2*", "if"), "`if` uses P"),
        (TASK.replace("2*", "262144"), "262144 does not fit in a word"),
        (TASK.replace("2*", "2* " * 97), "has 97 instructions; the limit is 96"),
        (TASK + "assume = {t = [5, 4]}", "assume.t: expected an integer from 5"),
        (TASK + "assume = {q = 1}", "assume: unknown key 'q'"),
    ],
)
def test_a_bad_task_gets_a_message(tmp_path, capsys, text, message):
    (tmp_path / "task.toml").write_text(text)
    assert main(["superopt", str(tmp_path / "task.toml")]) == 1
    assert message in capsys.readouterr().err

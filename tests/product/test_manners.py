"""`--help`, `--version`, `--json` and stream formats, for the commands of `chlorc`."""

import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from chlorophyll.cli import SUBCOMMANDS, main
from simulator.cli import main as chlorsim

SLOW_IMPORTS = ("numpy", "numba", "z3", "networkx", "ortools", "chlorophyll.front", "chlorophyll.opt")


@pytest.fixture(autouse=True)
def app(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("app.cl").write_text("void main() { while (1) { fix4_t x = in(); out(x + x); } }\n")
    Path("words").write_text("1 2 3")


def printed_json(capsys, *arguments, status=0):
    assert main([*arguments, "--json"]) == status
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("command", [[], *([name] for name in SUBCOMMANDS)], ids=" ".join)
def test_help_has_examples_and_imports_nothing_slow(command):
    script = "from chlorophyll.cli import main; main()"
    arguments = [sys.executable, "-X", "importtime", "-c", script, *command, "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(" ".join(["usage: chlorc", *command])) and "examples:" in done.stdout
    assert not {line.split("|")[-1].strip() for line in done.stderr.splitlines()}.intersection(SLOW_IMPORTS)
    assert command or all(f"\n  {name} " in done.stdout for name in SUBCOMMANDS)


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"chlorc {version('chlorc')}\n"


def test_a_misspelt_command_is_named(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["rnu", "app.cl"])
    assert "`rnu` is neither a file nor a command; did you mean `run`?" in capsys.readouterr().err


@pytest.mark.parametrize(
    "arguments, advice",
    [([], "or a command: run, eval"), (["run", "app.cl", "words"], "write `--input words`")],
)
def test_wrong_usage_gets_advice(arguments, advice, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert advice in capsys.readouterr().err


def test_a_program_and_a_build_are_told_apart(capsys):
    Path("out").mkdir()
    Path("out/image.json").touch()
    assert main(["run", "out"]) == 1
    assert "hint: `chlorsim out` runs it" in capsys.readouterr().err
    assert chlorsim(["app.cl"]) == 1
    assert "hint: `chlorc app.cl -o out/` builds it" in capsys.readouterr().err


def test_json_is_all_that_is_printed(capsys):
    built = printed_json(capsys, "app.cl", "-O0", "--input", "words", "--dump", "front", "--explain")
    assert (built["cores"], built["run"]["outputs"]) == (1, 3)
    assert built["files"] == ["out/app.ga", "out/image.json", "out/report.html"]
    ran = printed_json(capsys, "run", "app.cl", "-O0", "--input", "words")
    assert (ran["output"], ran["ns"], ran["build"]["words"]) == (
        [2, 4, 6],
        built["run"]["ns"],
        built["words"],
    )
    assert printed_json(capsys, "eval", "app.cl", "--input", "words") == {"output": [2, 4, 6]}
    assert printed_json(capsys, "report", "--input", "words")["bottleneck"] == built["run"]["bottleneck"]


def test_json_errors_have_their_places(capsys):
    Path("app.cl").write_text("void main() {\n  out(x);\n  out(y);\n}\n")
    errors = printed_json(capsys, "app.cl", status=1)["errors"]
    assert [(it["file"], it["line"], it["column"]) for it in errors] == [("app.cl", 2, 7), ("app.cl", 3, 7)]


def test_json_keeps_the_output_before_a_run_time_error(capsys):
    Path("app.cl").write_text("void main() {\n  while (1) out(6 / (in() - 2));\n}\n")
    fields = printed_json(capsys, "eval", "app.cl", "--input", "words", status=1)
    assert fields["output"] == [-6] and fields["errors"][0]["line"] == 2


@pytest.mark.parametrize("command", [["run", "-O0"], ["eval"]])
def test_stream_formats(command, capsys):
    Path("in.csv").write_text("time,level\n0,0.25\n1,-1.5\n")
    formats = "--columns level --input-type fix4_t --output-type fix4_t --output-columns twice"
    assert main([*command, "app.cl", "--input", "in.csv", *formats.split()]) == 0
    assert capsys.readouterr().out.split() == ["twice", "0.5", "-3.0"]


def test_a_closed_pipe_ends_eval_at_once_and_quietly():
    Path("app.cl").write_text("void main() { for (int n = 0;; n++) out(n); }\n")
    chlorc = Path(sys.executable).with_name("chlorc")
    with subprocess.Popen(
        [chlorc, "eval", "app.cl"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        assert child.stdout.readline() == b"0\n"
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)


def test_words_from_a_pipe_serve_both_the_passes_and_the_run(capsys):
    reader, writer = os.pipe()
    with open(reader), open(writer, "w") as pipe:
        pipe.write("16384 32768")
        pipe.close()
        fields = printed_json(capsys, "run", "app.cl", "-O0", "--verify-passes", f"--input=/dev/fd/{reader}")
    assert fields["output"] == [32768, 65536]

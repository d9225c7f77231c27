import os
import subprocess
import sys
from pathlib import Path

import pytest

from chlorophyll.cli import main
from chlorophyll.commands.compiling import STAGES
from chlorophyll.opt.forms import TO_WORDS

PROGRAMS = Path(__file__).parents[2] / "programs"
DOUBLE = "#ifndef K\n#define K 2\n#endif\nvoid main() { while (1) out(in() * K); }  // <script>\n"


@pytest.fixture
def app(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("app.cl").write_text(DOUBLE)
    Path("words").write_text("1, 2 -3")


@pytest.mark.parametrize("command", ["run", "eval"])
def test_prints_the_output_and_nothing_else(app, command, capsys):
    assert main([command, "app.cl", "--input", "words", "-D", "K=5"]) == 0
    assert capsys.readouterr().out == "5\n10\n-15\n"


def test_a_build_writes_three_files_that_quote_the_source(app, capsys):
    assert main(["app.cl", "--goal", "cores"]) == 0
    assert capsys.readouterr().out.startswith("cores: 1 of 144")
    assert sorted(path.name for path in Path("out").iterdir()) == ["app.ga", "image.json", "report.html"]
    assert "app.cl:4: void main()" in Path("out/app.ga").read_text()
    page = Path("out/report.html").read_text()
    assert "// \\u003cscript>" in page and "<script>" not in page


def test_a_failed_build_leaves_the_last_one(app, capsys):
    main(["app.cl"])
    before = Path("out/image.json").read_text()
    Path("app.cl").write_text("void main() {\n  out(x);\n}\n")
    assert main(["app.cl"]) == 1
    assert capsys.readouterr().err.startswith("app.cl:2:7: error:")
    assert Path("out/image.json").read_text() == before


def test_a_build_never_overwrites_its_source(app, capsys):
    Path("app.ga").write_text(DOUBLE)
    assert main(["app.ga", "-o", "."]) == 1
    assert Path("app.ga").read_text() == DOUBLE


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        (["missing.cl"], "missing.cl"),
        (["app.cl", "-o", "words"], "cannot write to words"),
        (["report", "app.cl"], "app.cl is not the folder of a build"),
        (["app.cl", "--chip", "ga9"], "unknown chip"),
        (["run", "app.cl", "--input", "app.cl"], "app.cl:4"),
    ],
)
def test_faults_in_files(app, arguments, complaint, capsys):
    assert main(arguments) == 1
    assert complaint in capsys.readouterr().err


def test_eval_prints_what_came_before_a_run_time_error(app, capsys):
    Path("app.cl").write_text("void main() {\n  while (1) out(6 / (in() - 2));\n}\n")
    assert main(["eval", "app.cl", "--input", "words"]) == 1
    printed = capsys.readouterr()
    assert printed.out == "-6\n" and printed.err.startswith("app.cl:2:")


@pytest.mark.parametrize("stage", [stage for stage in STAGES if stage != "matrix"])
def test_dump(app, stage, capsys):
    assert main(["app.cl", "-O0", "--dump", stage]) == 0
    assert ("recv" if stage == "cores" else "= in") in capsys.readouterr().out


def test_every_pass_can_be_dumped():
    assert STAGES[2:-1] == tuple(step.name for step in TO_WORDS)


def test_same_bytes_whatever_the_hash_seed_and_cache(tmp_path):
    chlorc, images = Path(sys.executable).with_name("chlorc"), set()
    for seed in "1", "2":  # the second finds the first's searches in the cache
        environment = os.environ | {"PYTHONHASHSEED": seed, "CHLORC_CACHE": str(tmp_path / "cache")}
        subprocess.run([chlorc, PROGRAMS / "fft.cl", "-o", tmp_path / seed], env=environment, check=True)
        images.add((tmp_path / seed / "image.json").read_text())
    assert len(images) == 1

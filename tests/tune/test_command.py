import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from random import Random

import pytest
from distributed import LocalCluster

from chlorophyll.cli import main
from chlorophyll.front import parse_program, read_program
from chlorophyll.ir.interpreter import interpret
from chlorophyll.tune.database import identify
from chlorophyll.tune.search import bench
from chlorophyll.tune.search.moves import random_point
from simulator.chip import load_chip
from simulator.image import load_image
from simulator.run import simulate
from simulator.words import read_words
from tests.tune.tuning import CHIP, SMALL, SOURCE, space_of
from tools.tuning.kernels import SHAPES, random_kernel

EXAMPLES = sorted((Path(__file__).parents[2] / "programs" / "tuning").glob("*.cl"))
WORDS = list(range(0, 400, 10))
# A default build makes no copies of a loop that writes an array.
SCRATCH = "void main() { while (1) { int t[2] = {1, 2}, x = in(); t[x & 1] = x; out(t[x >> 1 & 1] * x); } }"
QUICK = "set annealing = 10; optional spread(stream, {2, 3}); set seed = 0..1;"


@pytest.fixture
def tune(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("app.cl").write_text(SMALL)
    Path("app.in").write_text(" ".join(map(str, WORDS)))

    def run(*options, schedule=QUICK, database="db", status=0):
        if schedule:
            Path("app.tune").write_text(schedule)
            options = ("--schedule", "app.tune", *options)
        command = [
            "tune",
            "app.cl",
            "--input",
            "app.in",
            "--trials",
            "5",
            "--database",
            database,
            "-O0",
            "--json",
        ]
        assert main([*command, *options]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return run


def test_the_result_replays_from_a_file_and_from_an_imported_database(tune):
    Path("app.cl").write_text(SCRATCH)
    found = tune("-o", "best.tune", "--plot", "search.svg", "--trials", "8", schedule=None)
    assert found["tuned"]["ns"] < found["default"]["ns"] and len(found["trials"]) == 8
    assert "default build" in Path("search.svg").read_text()
    assert main(["app.cl", "-O0", "--schedule", "best.tune", "-o", "first"]) == 0
    result = simulate(load_image("first"), WORDS)
    assert (result.ns, result.output) == (found["tuned"]["ns"], interpret(parse_program(SCRATCH), WORDS))

    assert main(["tune", "export", "results.json", "--database", "db"]) == 0
    Path("app.cl").write_text(f"{SCRATCH} // a comment changes nothing\n")
    without_extras = """if True:
        import sys
        sys.modules.update(lightgbm=None, optuna=None, matplotlib=None)
        from chlorophyll.cli import main
        assert main("tune import results.json --database other".split()) == 0
        assert main("app.cl -O0 --tuned --database other -o second".split()) == 0
        assert main("tune app.cl --input app.in".split()) == 1"""
    run = subprocess.run([sys.executable, "-c", without_extras], capture_output=True, text=True, check=True)
    assert "--search guided needs lightgbm: pip install 'chlorc[tune]'" in run.stderr
    assert load_image("second").nodes == load_image("first").nodes


def test_an_interrupted_search_resumes_and_repeats_nothing(tune, monkeypatch):
    whole, real, trials = tune(database="whole"), bench.Bench.trial, []

    def counted(self, recipe):
        trials.append(str(recipe))
        if len(trials) == 3:
            raise KeyboardInterrupt
        return real(self, recipe)

    monkeypatch.setattr(bench.Bench, "trial", counted)
    tune(status=130)
    assert tune() == whole
    assert len(trials) == 6 and len(set(trials)) == 5


def test_workers_do_not_change_the_result(tune, tmp_path):
    alone = tune("--search", "evolution")
    assert tune("--search", "evolution", "--jobs", "2", database="jobs") == alone
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=1, threads_per_worker=2, **settings) as cluster:
        assert (
            tune("--search", "evolution", "--scheduler", cluster.scheduler_address, database="dask") == alone
        )


def test_an_alternative_that_disagrees_is_reported_and_never_chosen(tune):
    ways = "either { x = x / 3; } or { x = x == 370 ? 0 : x * 171 >> 9; } or { x = x * 171 >> 9; }"
    Path("app.cl").write_text(
        f"void main() {{ while (1) {{ int x = in(); assume(x >= 0 && x < 400);\n{ways} out(x); }} }}"
    )
    found = tune(schedule="choose(main.either1, 1..3);")
    (warning,) = found["warnings"]
    assert "app.cl:2:1: warning: alternative 2 of `main.either1` disagrees" in warning
    assert "on app.in, output 38 is 0 and not 123" in warning
    assert sorted(it["schedule"][-3] for it in found["trials"]) == ["1", "3"]


def test_a_trial_with_a_wrong_output_cannot_win(tune, monkeypatch):
    real = bench.Bench.forms
    wrong = real(
        bench.Bench(bench.Task(parse_program("void main() { out(in()); }"), bench.driver.Options(), [], [])),
        bench.Recipe(),
    )
    monkeypatch.setattr(bench.Bench, "forms", lambda *_: wrong)
    found = tune()
    assert {it["failure"] for it in found["trials"]} == {bench.WRONG_OUTPUT} and found["tuned"] == found[
        "default"
    ]


@pytest.mark.parametrize(
    "options, schedule, message",
    [
        ([], "unroll(bit, {1, 2});", "did you mean `bits`?"),
        ([], "let n = 1..2; require n > 2;", "app.tune:1:15: error: this requirement is not met"),
        (["-o", "app.tune"], QUICK, "app.tune: the search reads this file"),
        (["-o", "."], QUICK, "this is a folder"),
        (["--database", "app.cl"], QUICK, "app.cl: file is not a database"),
        (["--input", "empty.in"], QUICK, "prints nothing on empty.in"),
    ],
)
def test_faults(tune, options, schedule, message):
    Path("empty.in").touch()
    assert message in tune(*options, schedule=schedule, status=1)
    assert Path("app.cl").read_text() == SMALL


def test_the_database_refuses_what_it_cannot_read(tune, capsys):
    def fails(*command):
        assert main(list(command)) == 1
        return capsys.readouterr().err

    assert "has no result for this program" in fails("app.cl", "--tuned", "--database", "db")
    for text, message in (
        ("[", "not JSON"),
        ('{"format": 2}', "has format 2"),
        ('{"format": 1, "results": [{}]}', "missing"),
    ):
        Path("bad.json").write_text(text)
        assert message in fails("tune", "import", "bad.json", "--database", "db")
    for name, statement in ("db", "PRAGMA user_version = 7"), ("foreign", "CREATE TABLE mine (x)"):
        with closing(sqlite3.connect(name)) as database:
            database.execute(statement)
    assert "has format 7" in fails("tune", "list", "--database", "db")
    assert "not a tuning database" in fails("tune", "list", "--database", "foreign")


def test_a_result_belongs_to_one_program_and_chip():
    def key(source, chip=CHIP):
        return identify(parse_program(source), chip)

    assert key(SOURCE) == key(f"// a comment\n\n{SOURCE}")
    others = (
        key(SOURCE.replace("+= x", "-= x")),
        key(SOURCE.replace("cols:", "")),
        key(SOURCE, load_chip("ga144-mx")),
    )
    assert key(SOURCE) not in others


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_schedules_of_the_examples_keep_their_outputs(path):
    program, random = read_program(path), Random(1)
    space = space_of(path.with_suffix(".tune").read_text(), program)
    recipes = [
        it
        for _ in range(6)
        if isinstance(it := random_point(space, random).recipe, bench.Recipe) and it.steps
    ]
    assert recipes
    for number, recipe in enumerate(recipes[:2], 1):
        words, golden = (read_words(path.with_suffix(f".{number}.{kind}")) for kind in ("in", "out"))
        assert interpret(recipe.apply(program), words) == golden


def test_the_training_programs_run():
    for source, words in map(random_kernel, range(len(SHAPES))):
        assert interpret(parse_program(source), words)

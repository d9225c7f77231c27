import gc
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import chlorophyll
from chlorophyll.cli import main

SCALE = "void main() { while (1) out(in() * K); }"
HALF = "void main() { while (1) { fix4_t x = in(); out(x * 0.5); } }"


@cache
def triple():
    return chlorophyll.compile_text(SCALE, defines={"K": 3}, effort=0)


def test_importing_the_package_imports_nothing_else():
    script = (
        "import sys, chlorophyll; print(*(m for m in sys.modules if m.startswith(('chlo', 'sim', 'num'))))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "chlorophyll\n"
    assert all(getattr(chlorophyll, name) for name in chlorophyll.__all__)
    assert not hasattr(chlorophyll, "compile_txt")


@pytest.mark.parametrize(
    "words",
    [[1, -2, 3, 4], iter([1, -2, 3, 4]), np.array([[1, -2], [3, 4]], np.int8), np.array([4, 3, -2, 1])[::-1]],
)
def test_runs_on_lists_and_arrays(words):
    assert triple().run(words).output == [3, -6, 9, 12]


class Table:
    """Like a pandas DataFrame, it gives its columns' labels when iterated over."""

    def __iter__(self):
        return iter([0, 1])

    def __array__(self):
        return np.array([[1, -2], [3, 4]])


@pytest.mark.parametrize(
    "rows", [[[1, -2], (3, 4)], [[[1], [-2, 3]], [[4]]], [*np.asarray(Table())], Table()]
)
def test_runs_on_rows(rows):
    assert triple().run(rows).output == [3, -6, 9, 12]


def test_costs_and_figures_are_those_of_the_image():
    build = chlorophyll.compile_text(SCALE, defines={"K": 3}, effort=0, goal="cores")
    run = build.run([5])
    assert (build.costs.cores, build.costs.roles) == (1, {"work": 1})
    assert build.costs.words == sum(len(node.ram) for node in build.image.nodes.values())
    assert build.costs.proved_blocks == build.costs.blocks > 0
    assert 0 < run.ns < build.run([5, 6]).ns and run.pj == run.result.pj > 0


def test_fixed_point_in_and_out():
    build, chance = chlorophyll.compile_text(HALF, effort=0), np.random.default_rng(1)
    values, types = chance.uniform(-7.9, 7.9, 200), {"input_type": "fix4_t", "output_type": "fix4_t"}
    output = build.run(values, **types).output
    assert output == build.program.evaluate(values, **types)
    assert output == (np.floor(np.round(values * 2**14) / 2) / 2**14).tolist()


@pytest.mark.parametrize(
    "words, options, complaint",
    [
        ([1, 2.5], {}, r"input\[1\]: 2.5 is not an integer"),
        (np.array([1.0]), {}, r"input\[0\]"),
        ([1 << 18], {}, "does not fit"),
        (np.array([2**64 - 1], np.uint64), {}, "does not fit"),
        ([8.0], {"input_type": "fix4_t"}, "does not fit fix4_t"),
        ([float("nan")], {"input_type": "fix4_t"}, "does not fit"),
        ("words.txt", {}, "must be numbers"),
        ([1, [2]], {}, r"input\[1\]: \[2\] is not a number"),
        ([1], {"output_type": "float"}, "unknown type"),
    ],
)
def test_nothing_is_wrapped_or_cut_silently(words, options, complaint):
    for run in triple().run, triple().program.evaluate:
        with pytest.raises(chlorophyll.RunError, match=complaint):
            run(words, **options)


@pytest.mark.parametrize(
    "text, chip, command",
    [
        ("void main() { out(x); out(y); }", "ga144", "run"),
        (SCALE, "ga9", "run"),
        (None, "ga144", "run"),
        ("void main() { out(1); out(6 / in()); }", "ga144", "eval"),
    ],
)
def test_errors_read_as_the_commands_do(text, chip, command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("zero").write_text("0")
    if text:
        Path("app.cl").write_text(text)
    assert main([command, "app.cl", "--chip", chip, "--input", "zero"]) == 1
    with pytest.raises(chlorophyll.RunError if command == "eval" else chlorophyll.CompileError) as caught:
        chlorophyll.parse_file("app.cl", chip=chip).evaluate([0])
    assert f"{caught.value}\n" == capsys.readouterr().err
    assert command != "eval" or caught.value.output == [1]


def test_limits_of_a_run():
    with pytest.raises(chlorophyll.RunError, match="passed its limit of 1,000 opcodes") as caught:
        triple().run([1] * 5000, max_steps=1000)
    assert set(caught.value.output) == {3}
    assert 0 < len(triple().run([1] * 5000, until_ns=1000).output) < 100


@pytest.mark.parametrize("options", [{"goal": "speed"}, {"effort": 3}])
def test_a_wrong_option_is_refused(options):
    with pytest.raises(ValueError, match="must be one of"):
        triple().program.compile(**options)


def test_a_schedule_is_applied(tmp_path):
    text = "void main() { while (1) { int x = in();\n either { out(x + x); }\n or { out(x << 1); } } }"
    for choice in 1, 2:
        (tmp_path / "app.tune").write_text(f"choose(main.either1, {choice});")
        build = chlorophyll.compile_text(text, effort=0, schedule=tmp_path / "app.tune")
        assert [line for line in (2, 3) if build.cores_of_line(line)] == [1 + choice]
    with pytest.raises(chlorophyll.CompileError, match="missing.tune"):
        chlorophyll.compile_text(text, schedule=tmp_path / "missing.tune")


def test_a_warning_is_a_python_warning_at_the_callers_line():
    with pytest.warns(UserWarning, match=r"app.cl:1:\d+: warning") as caught:
        chlorophyll.parse_text("void main() { }")
    assert caught[0].filename == __file__


def test_threads_get_what_one_thread_would_and_no_global_state_changes(tmp_path):
    def state():
        handlers = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
        chance = random.getstate(), np.random.get_state()[1].tolist()
        return sys.getrecursionlimit(), gc.get_threshold(), gc.isenabled(), handlers, chance

    def job(factor):
        build = chlorophyll.compile_text(SCALE, defines={"K": factor}, effort=0)
        run = build.run(range(100))
        return run.output, [path.read_bytes() for path in run.save(tmp_path / str(factor))]

    before, factors = state(), [3, 5, 6, 7]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(job, factors))
    assert [output for output, _ in together] == [[n * factor for n in range(100)] for factor in factors]
    assert together[1] == job(5) and state() == before

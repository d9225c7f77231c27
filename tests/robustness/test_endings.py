"""However a command ends, it says why in a few lines and leaves the last build whole."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from chlorophyll import cli
from simulator.cli import main as chlorsim


@pytest.fixture
def last_build(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("app.cl").write_text("void main() { out(K); }")
    assert cli.main(["app.cl", "-DK=1", "-O0"]) == 0
    return built()


def built():
    return {path.name: path.is_file() and path.read_text() for path in Path("out").iterdir()}


def on_second_replace(monkeypatch, event):
    replace, calls = Path.replace, []

    def spied(path, target):
        calls.append(path)
        if len(calls) == 2:
            event()
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", spied)


def raiser(error):
    def job(*_):
        raise error

    return job


def test_a_failure_between_two_files_is_undone(last_build, monkeypatch, capsys):
    on_second_replace(monkeypatch, raiser(OSError(28, "No space left on device")))
    assert cli.main(["app.cl", "-DK=2", "-O0"]) == 1
    assert capsys.readouterr().err == "error: cannot write to out: No space left on device\n"
    assert built() == last_build


def test_an_interrupt_between_two_files_waits_for_the_rest(last_build, monkeypatch):
    on_second_replace(monkeypatch, lambda: signal.raise_signal(signal.SIGINT))
    assert cli.main(["app.cl", "-DK=2", "-O0"]) == 130
    interrupted = built()
    assert cli.main(["app.cl", "-DK=2", "-O0"]) == 0
    assert interrupted == built() != last_build


def test_a_folder_in_the_way_changes_nothing(last_build):
    Path("out/image.json").unlink()
    Path("out/image.json").mkdir()
    Path("out/report.html").unlink()
    before = built()
    assert cli.main(["app.cl", "-DK=2", "-O0"]) == 1
    assert built() == before


def test_an_internal_fault_asks_for_a_report(last_build, monkeypatch, capsys):
    monkeypatch.setattr("chlorophyll.driver.build", raiser(KeyError("x")))
    assert cli.main(["app.cl", "-DK=2"]) == 70
    first, second = capsys.readouterr().err.splitlines()
    assert first.startswith("internal error at test_endings.py:") and first.endswith("KeyError: 'x'")
    assert "Please report it" in second
    assert built() == last_build


def test_an_interrupt_that_a_library_wraps_is_no_fault(last_build, monkeypatch, capsys):
    wrapped = SystemError("returned a result with an exception set")
    wrapped.__cause__ = KeyboardInterrupt()
    monkeypatch.setattr("chlorophyll.driver.build", raiser(wrapped))
    assert cli.main(["app.cl", "-DK=2"]) == 130
    assert capsys.readouterr().err == ""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_under_standard_output(last_build):
    command = [Path(sys.executable).with_name("chlorc"), "eval", "app.cl", "-DK=1"]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "error: standard output: No space left on device\n")


@pytest.mark.parametrize(
    "command, arguments, limit",
    [
        (chlorsim, ["huge.toml"], 16),
        (chlorsim, ["out", "--input", "huge.toml"], 32),
        (cli.main, ["app.cl", "-DK=1", "--chip", "huge.toml"], 1),
        (cli.main, ["huge.toml"], 2),
    ],
)
def test_a_huge_file_is_refused_unread(last_build, command, arguments, limit, capsys):
    with open("huge.toml", "w") as sparse:
        sparse.truncate(100 << 30)
    assert command(arguments) == 1
    assert f"limit of {limit} MiB" in capsys.readouterr().err

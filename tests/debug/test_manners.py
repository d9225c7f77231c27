import io
import json
import os
import pty
import subprocess
import sys
import time

import pytest

from simulator import terminal
from simulator.assembler import assemble
from simulator.command import run_command
from simulator.jit import compiled


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_errors_are_in_colour_only_on_a_terminal_that_wants_it(monkeypatch):
    def shown(stream, **environment):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", stream)
            patch.setattr(os, "environ", environment)
            terminal.print_message("a.cl:1:2: error: bad\n  x: error: in the user's text\nhint: fix")
        return stream.getvalue()

    plain = "a.cl:1:2: error: bad\n  x: error: in the user's text\nhint: fix\n"
    assert shown(io.StringIO()) == shown(Terminal(), NO_COLOR="1") == shown(Terminal(), TERM="dumb") == plain
    assert shown(Terminal(), NO_COLOR="") == (
        "\x1b[1ma.cl:1:2: \x1b[0m\x1b[31merror:\x1b[0m bad\n  x: error: in the user's text\n"
        "\x1b[36mhint:\x1b[0m fix\n"
    )


def test_progress_is_drawn_on_a_terminal_and_then_erased(monkeypatch):
    monkeypatch.setattr(terminal, "QUIET_SECONDS", 0)
    monkeypatch.setattr(terminal, "REDRAW_SECONDS", 0.001)
    monkeypatch.setattr(os, "environ", {})
    ours, theirs = pty.openpty()
    with open(ours, "rb", 0) as screen, open(theirs, "w") as stderr:
        monkeypatch.setattr(sys, "stderr", stderr)
        with terminal.Progress("mapping"):
            heard = screen.read(99)
        print("end", file=stderr, flush=True)
        while b"end" not in heard:
            heard += screen.read(9999)
    assert b" s] mapping\r" in heard
    assert heard.split(b"\r")[-3].isspace()


def test_progress_stays_out_of_a_file(monkeypatch, capfd):
    monkeypatch.setattr(terminal, "QUIET_SECONDS", 0)
    monkeypatch.setattr(terminal, "REDRAW_SECONDS", 0.001)
    monkeypatch.delenv("CHLORC_QUIET", raising=False)
    with terminal.Progress("mapping"):
        time.sleep(0.02)
    assert capfd.readouterr() == ("", "")


def test_one_note_while_numba_compiles(monkeypatch, capsys):
    monkeypatch.delenv("CHLORC_QUIET", raising=False)
    function = compiled(eval("lambda x: x"))  # it has no file, so it is never cached

    def job():
        function(1), function(1.5)

    assert run_command(job) == run_command(job) == 0
    assert capsys.readouterr().err.count("note: compiling") == 1


def test_json_has_results_and_errors(chlorsim):
    image = assemble("node 0 ( /input left ) ( /output up )\n/a --l- /b ---u\n@ !b\ndup +")
    status, out, err = chlorsim(".", "--json", stdin="7", files={"image.json": image.to_json()})
    shown = json.loads(out)
    assert (status, shown["output"], shown["ns"]) == (1, [7], 10.0)
    assert err == f"error: {shown['errors'][0]['message']}\n"
    assert json.loads(chlorsim("no", "--json")[1]) == {
        "errors": [{"message": "no: No such file or directory"}]
    }


@pytest.mark.parametrize(("option", "start"), [("--help", "usage: chlorsim"), ("--version", "chlorsim 0.")])
def test_help_and_version_import_nothing_heavy(option, start):
    at_exit = "import atexit, sys; atexit.register(lambda: print('numpy' in sys.modules))"
    code = f"{at_exit}; import simulator.cli as cli; cli.main()"
    done = subprocess.run([sys.executable, "-c", code, option], capture_output=True, text=True)
    assert (done.returncode, done.stdout[: len(start)], done.stdout.split()[-1]) == (0, start, "False")

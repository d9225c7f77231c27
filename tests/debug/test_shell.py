import json
import os
import pty
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from simulator.assembler import assemble
from simulator.ga.load import load_ga
from simulator.source_map import NodeSource, SourceLine
from tests.tile import bench

SUMS = Path(__file__).parents[2] / "programs/ga/sums.ga"
DEADLOCK = "node 0 ( /rest 9 )\n/b r---\n@b\nnode 1 ( /rest 9 )\n/b r---\ndup @b"


@pytest.fixture(scope="module")
def sums():
    return load_ga(str(SUMS)).image


@pytest.fixture
def debug(chlorsim, sums):
    """The status, the program's output, and the answer to each command."""

    def run(script, image=None, words="1 2 3", *more):
        files = {"in": words, "image.json": (image or sums).to_json()}
        arguments = [".", "--debug", "--input", "in", *more]
        status, out, err = chlorsim(*arguments, stdin=script.replace("; ", "\n"), files=files)
        return status, out, [part.partition("\n")[2].rstrip() for part in err.split("(chlorsim) ")[1:]]

    return run


def test_breakpoints_on_a_line_an_address_and_a_core(debug):
    _, out, said = debug(
        "b 14; c; c; stack; delete 1; b address 1 core 0; c; breakpoints; delete; b core 1; c; c; q"
    )
    assert said[0] == "breakpoint 1: sums.ga:14 in core 1"
    assert said[2].split("\n")[:2] == ["breakpoint 1, core 1 at 39.2 ns", "  sums.ga:14  dup !b again ;"]
    assert said[3].startswith("data    T=6 S=0  0")
    assert said[6].startswith("breakpoint 2, core 0 at 60.4 ns\n  sums.ga:7")
    assert [text.split("\n")[0] for text in said[10:12]] == [
        "breakpoint 3, core 1 at 61.2 ns",
        "breakpoint 3, core 1 at 72.8 ns",
    ]
    assert out == "2\n6\n12\n"


def test_steps(debug):
    _, out, said = debug("core 1; si; si 2; sw; s; s 2; output")
    words = [text.split("\n")[2].split("T=")[0].strip() for text in said[1:6]]
    assert words == [
        "0x000  dup [dup] or .",
        "0x000  dup dup or [.]",
        "0x001  [@] . + .",
        *["0x002  [dup] !b jump 0x001"] * 2,
    ]
    assert (said[6], out) == ("input: 2 of 3 read\noutput: 1 written: 2", "2\n")


def test_stopping_changes_no_figure(debug, chlorsim, tmp_path):
    _, out, said = debug(
        "b 13; c; si 3; until 30.5; c; s 3; delete; c", None, "4 5 6 7", "--stats", "watched"
    )
    assert said[-1].startswith("the run has ended")
    assert chlorsim(SUMS, "--input", "in", "--stats", "plain") == (0, out, "")
    assert (tmp_path / "watched").read_text() == (tmp_path / "plain").read_text()


def test_a_stall_can_be_inspected(debug):
    status, _, said = debug("c; blocked; registers 1; c", assemble(DEADLOCK))
    assert status == 1
    assert said[0].startswith("stopped by a fault: stall: 2 cores")
    assert said[1].split("\n") == [
        "core 0 waits to read right (core 1), since 0 ns",
        "core 1 waits to read right (core 0), since 1.4 ns",
    ]
    assert "B     0x001d5     469  right" in said[2]
    assert said[3].startswith("error: the run has ended")


def test_at_a_fault_the_other_cores_are_held_at_its_time(debug):
    counter = "node 0\nboot 1 0\n: again over . + .\nagain ;\n"  # 12 ns a turn
    _, _, said = debug("c; stack 0; cores", assemble(counter + "node 5\n@p push\n, 99\nunext\ndup +"))
    assert "core 5 at 257.2 ns\n  0x003  dup [+] . ." in said[0]
    assert said[1].startswith("data    T=22 S=1")
    assert said[2].split("\n")[1].split() == ["*", "5", "0x003", "has", "a", "fault"]


def test_a_line_of_code_that_comes_through_ports(debug):
    text = """node 0 /a 2 /b r---\n@+ !b\n---u ;\ndup - dup .
              node 1 /a r--- /b --l-\n@ !b\n---u ;
              node 2 /p --l-"""
    source = {0: NodeSource("bank", (None, None, SourceLine("a.cl", 7, "x = ~x;\x1b[2J")))}
    _, _, said = debug("b a.cl:7; c; si 2", replace(assemble(text), source=source))
    assert said[1].split("\n")[:2] == ["breakpoint 1, core 2 at 15 ns", "  a.cl:7  x = ~x;?[2J"]
    assert said[2].split("\n")[2].split() == ["0x175", "dup", "-", "[dup]", ".", "T=-1", "S=0"]


def test_the_queue_of_a_tile(debug):
    image = assemble(bench.CORES[0], bench.chip())
    words = bench.words([bench.command(bench.LOAD, (0,), (9, 1), port=1)])
    said = debug("c; tile; blocked", image, " ".join(map(str, words)))[2]
    assert said[1].startswith("tile 0: 1 of 1 commands are unfinished\n  command 1, `load")
    assert said[2].startswith("core 0 waits to read down (the input stream)")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("frob", "unknown command 'frob'"),
        ("print sum", "unknown command 'print'; there is no view of variables"),
        ("help frob", "unknown command 'frob'"),
        ("break", "give LINE, FILE:LINE"),
        ("break 9", "no word starts on line 9; try sums.ga:6, sums.ga:7, sums.ga:11"),
        ("break b.cl:6", "no code comes from 'b.cl'; the files are sums.ga"),
        ("break core 5", "core 5 has no program"),
        ("break address 0x400", "'0x400' is not an address"),
        ("delete 3", "there is no breakpoint 3"),
        ("step 0", "'0' is not a count"),
        ("until nan", "'nan' is not a time"),
        ("until 0", "the time is already 0 ns"),
        ("ram 3 2", "give the first address"),
        ("stack 999", "core: expected a node of ga144"),
    ],
)
def test_a_wrong_command_is_refused_and_the_session_goes_on(debug, command, message):
    status, out, said = debug(f"{command}; continue")
    assert said[0].startswith(f"error: {message}")
    assert (status, out) == (0, "2\n6\n12\n")


def test_words_and_commands_cannot_share_standard_input(chlorsim):
    assert "cannot carry both words and commands" in chlorsim(SUMS, "--debug", stdin="1 2")[2]
    script = "\ufeff# a comment\r\n\r\ncontinue  # to the end\r\noutput"
    status, out, err = chlorsim(SUMS, "--commands", "script", "--json", stdin="1 2", files={"script": script})
    assert (status, json.loads(out)["output"]) == (0, [2, 6])
    assert err.endswith("output: 2 written: 2 6\n")


def test_an_interrupt_at_a_terminal_stops_at_the_prompt(tmp_path):
    text = "node 708\nboot 0\n: again dup drop again ;"
    (tmp_path / "image.json").write_text(assemble(text).to_json())
    ours, theirs = pty.openpty()
    code = "import simulator.cli as cli; raise SystemExit(cli.main())"
    command = [sys.executable, "-c", code, tmp_path, "--debug", "--until", "1e13"]
    environment = os.environ | {"CHLORC_QUIET": "", "TERM": "xterm"}

    def read_until(text, heard=b""):
        while text not in heard:
            heard += os.read(ours, 4096)
        return heard

    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    try:
        read_until(b"(chlorsim) ")
        os.write(ours, b"continue\n")
        read_until(b"simulating: ")  # the line of progress
        process.send_signal(signal.SIGINT)
        assert b"core 708 at " in read_until(b"(chlorsim) ")
        os.write(ours, b"quit\n")
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(ours)

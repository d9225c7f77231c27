import io
import json
import subprocess
import sys

import pytest

from simulator.assembler import assemble
from simulator.cli import main
from simulator.isa import Opcode, encode

DOUBLE = "node 0 ( /input left ) ( /output up )\n/a --l- /b ---u\n: loop @ 2* !b\nloop ;"


@pytest.fixture
def chlorsim(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds the assembled text."""

    def run(text, *arguments, stdin=b""):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        (tmp_path / "image.json").write_text(assemble(text).to_json())
        return main(arguments), *capsys.readouterr()

    return run


def test_output_stats_and_state(chlorsim, tmp_path):
    (tmp_path / "in").write_text("3, -4")
    assert chlorsim(DOUBLE, ".", "--input", "in", "--stats", "stats", "--state", "state") == (
        0,
        "6\n-8\n",
        "",
    )
    stats = json.loads((tmp_path / "stats").read_text())
    assert (stats["ns"], stats["opcodes"]) == (32.6, 10)
    assert stats["nodes"] == {"0": {"busy_ns": 42.4, "pj": 190.8, "opcodes": 10}}
    assert stats["pj"] == pytest.approx(190.8 + 143 * 42.4 * 90e-6)
    assert json.loads((tmp_path / "state").read_text())["0"]["b"] == 0x145


def test_standard_input(chlorsim):
    assert chlorsim(DOUBLE, "image.json", stdin=b"21") == (0, "42\n", "")
    assert chlorsim(DOUBLE, ".", stdin=b"1\nx") == (1, "", "error: <stdin>:2:1: 'x' is not an integer\n")


def test_output_before_a_fault_is_printed(chlorsim, tmp_path):
    status, out, err = chlorsim(DOUBLE.replace("loop ;", "dup +"), ".", "--state", "state", stdin=b"5 6")
    assert (status, out) == (1, "10\n")
    assert err.startswith("error: core 0, word 0x001 slot 1")
    assert json.loads((tmp_path / "state").read_text())["0"]["p"] == 2


def test_max_steps(chlorsim):
    assert "limit of 1,000 opcodes" in chlorsim("node 0\n: loop loop ;", ".", "--max-steps", "1000")[2]
    with pytest.raises(SystemExit, match="2"):
        chlorsim(DOUBLE, ".", "--max-steps", "0")


def test_rom_dump(chlorsim, tmp_path):
    words = [encode([Opcode.NOT, Opcode.RETURN])] * 64
    (tmp_path / "rom").write_text("\n".join(map(str, [707, *[0] * 64, 0, *words])))
    text = "node 0 ( /output up )\n/b ---u\nboot 5\ncall 0xb0\n!b\nr--- ;"
    assert chlorsim(text, ".", "--rom", "rom") == (0, "-6\n", "")
    (tmp_path / "rom").write_text("0 1 2")
    assert "rom: has 3 numbers, but a dump has 65 a node" in chlorsim(text, ".", "--rom", "rom")[2]
    (tmp_path / "rom").write_text("99 " * 65)
    assert "rom: entry 1: expected a node of ga144" in chlorsim(text, ".", "--rom", "rom")[2]


def test_disassemble(chlorsim):
    assert assemble(chlorsim(DOUBLE, ".", "--disassemble")[1]) == assemble(DOUBLE)


@pytest.mark.parametrize("arguments", [["no/x"], [".", "--input", "no/x"], [".", "--stats", "no/x"]])
def test_missing_files(chlorsim, arguments):
    assert chlorsim(DOUBLE, *arguments) == (1, "", "error: no/x: No such file or directory\n")


def test_a_reader_that_leaves_early_is_no_fault(tmp_path):
    (tmp_path / "image.json").write_text(assemble(DOUBLE).to_json())
    command = [sys.executable, "-c", "import simulator.cli as cli; raise SystemExit(cli.main())", tmp_path]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        process.stdout.close()
        assert (process.communicate(b"1 2 3")[1], process.returncode) == (b"", 0)


def test_pins_in_and_out(chlorsim, tmp_path):
    text = "node 708 /a ---u\n: loop @ @p !b\n, 3\n@p !b\n, 2\nloop ;"  # pulses pin 1 while pin 17 is high
    (tmp_path / "in").write_text("1000 708 17 1\n")
    assert chlorsim(text, ".", "--pins", "in", "--pin-log", "log", "--until", "1030") == (0, "", "")
    assert (tmp_path / "log").read_text() == "1010.000 708 17 z\n1010.000 708 1 1\n1023.100 708 1 0\n"
    (tmp_path / "in").write_text("\n1000 708 17 2\n")
    assert chlorsim(text, ".", "--pins", "in") == (1, "", "error: in:2: '2' is not a level: give 0, 1 or z\n")
    with pytest.raises(SystemExit, match="2"):
        chlorsim(text, ".", "--until", "-1")

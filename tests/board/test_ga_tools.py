"""Both framings, checked against the code of ga-tools."""

import io
import json
import subprocess
import sys
from pathlib import Path

from ga_tools import AsyncBootstream, GA144Serial

from simulator.board.protocol import Host, boot_bytes, host_bytes
from simulator.board.stream import boot_stream
from simulator.isa import MASK
from tests.board.bench import EVAL, SQUARES, Board, built

# Node 708 sends what it gets from 608, a bit at a time, with the delay that ga-tools computes for its rate.
PROGRAM = """
node 708 /a south
: level !b unext_baud for unext ;
: octet 3 level 7 for dup - 1 and 2 or level 2/ next 2 level ;
: main 1 for 0 octet drop @ octet octet octet drop next 1 octet @
node 608 /a west /b north
: main @ !b @ !b @
node 607 /b east
: main 1234 !b -5 !b @b
"""


def test_a_word_is_the_same_three_bytes():
    words = [0, MASK, 0xAE, *(1 << bit for bit in range(18))]
    assert boot_bytes(words) == bytes(AsyncBootstream(None).sget_convert(words))


def test_their_listener_prints_what_our_chip_sends(capsys):
    listener = object.__new__(GA144Serial)
    listener.serial = io.BytesIO(Board(seed=4).exchange(boot_stream(built(SQUARES).image) + host_bytes([0])))
    listener.listen()
    assert capsys.readouterr().out.split() == [*(str(i * i - 700 & MASK) for i in range(40)), "[exit]"]
    assert listener.serial.read() == b""


def test_our_chip_boots_from_their_stream(tmp_path):
    (tmp_path / "app.ga").write_text(PROGRAM)
    ga = [sys.executable, Path(sys.executable).with_name("ga"), tmp_path / "app.ga"]
    made = json.loads(
        subprocess.run([*ga, "--json", "--bootstream", "708"], capture_output=True, check=True).stdout
    )
    board, host = Board(baud=460_800), Host(greeted=True)
    for byte in board.exchange(bytes(made["bootstream"]["stream"])):
        host.hear(byte)
    assert host.output == [1234, -5] and host.ended
    ram = made["nodes"]["607"]["ram"]
    assert board.cores["ram"][EVAL.nodes.index(607), : len(ram)].tolist() == ram

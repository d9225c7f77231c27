import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from simulator.assembler import assemble
from simulator.chip import load_chip
from simulator.disassembler import Notes, disassemble
from simulator.errors import Fault
from simulator.image import Image, Node, Stream
from simulator.isa import MASK, PORTS, Opcode, decode, encode

NASTY = [
    "a ) dup ( b",
    "x\n, 7",
    "x\r, 7",
    "x\x0b\x0c\x85\u2028, 7",
    "\0\udc80 é",
    "\\",
    " ",
    "( /rest 1 )",
    "node 5",
]


def ga_tools(text, folder):
    (folder / "app.ga").write_text(text, encoding="ascii")
    command = [sys.executable, Path(sys.executable).with_name("ga"), folder / "app.ga", "--json"]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)["nodes"]


def pushed_by(boot_code):
    values, words = [], iter(boot_code)
    for word in words:
        assert set(decode(word)) <= {Opcode.FETCH_P, Opcode.NOP}
        values += [next(words) for _ in range(decode(word).count(Opcode.FETCH_P))]
    return values


def random_word(chance):
    word = chance.getrandbits(18)
    if chance.random() < 0.3:
        return word
    return encode(
        decode(word), chance.choice([chance.randrange(66), chance.choice(list(PORTS.values())), word])
    )


def random_node(chance):
    def maybe(*values):
        return chance.choice([None, 0, *values])

    port = chance.choice(list(PORTS.values()))
    return Node(
        ram=[random_word(chance) for _ in range(chance.choice([0, 1, 64, 64, chance.randrange(64)]))],
        p=chance.choice([0, port, chance.randrange(64), chance.getrandbits(10)]),
        a=maybe(port, chance.getrandbits(18)),
        b=maybe(port, chance.getrandbits(9)),
        io=maybe(chance.getrandbits(18)),
        stack=[chance.choice([0, MASK, chance.getrandbits(18)]) for _ in range(chance.choice([0, 1, 4, 10]))],
        rest=chance.choice([None, [], [port, 5]]),
    )


@pytest.mark.parametrize("seed", range(4))
def test_both_assemblers_restore_any_image(seed, tmp_path):
    chance = random.Random(seed)
    nodes = {name: random_node(chance) for name in load_chip().nodes}
    image = Image(nodes, input=Stream(700, "up"), output=Stream(0, "left"))
    notes = {
        name: Notes({chance.randrange(64)}, dict(enumerate(chance.sample(NASTY, 5))), chance.choice(NASTY))
        for name in nodes
    }
    text = disassemble(image, notes if seed % 2 else None)
    assert assemble(text) == image
    theirs = ga_tools(text, tmp_path)
    assert list(theirs) == list(map(str, nodes))
    for name, node in nodes.items():
        other = theirs[str(name)]
        registers = {key: other[key] for key in ("ram", "p", "a", "b", "io")}
        assert Node(**registers, stack=pushed_by(other["boot_code"]), rest=node.rest) == node


def test_image_with_no_nodes(tmp_path):
    assert ga_tools(disassemble(Image({})), tmp_path) == {}
    assert assemble(disassemble(Image({}))) == Image({})


def test_text_is_readable():
    text = """\
\\ An image for ga144. A word's label is its address in hexadecimal.

\\ doubles
\\ and adds
node 700
( /input up )
( /rest r--- )
/p w00 /b ---u
boot 7 -1
: w00  @b @p . +                  \\ x = in() - 3;
: w01  , -3
: w02  +*, unext, ;
: w03  dup if: w00
: w04  w02
: w05  r--- ;
: w06  , 0x10200                  \\ jump 0x200 | carry
: w07  , 0x2c9b2
"""
    notes = Notes({7}, {0: "x = in() - 3;", 6: "carry"}, "doubles\nand adds")
    assert disassemble(assemble(text), {700: notes}) == text


def test_words_match_the_vendors():
    image = assemble("NODE 1 ( any case )\n. \n dup 2* if: 5 \n call 0xA9 \n !b @p @ \\ padded \n !b !+ !b .")
    assert image.nodes[1].ram == (0x2C9B2, 0x24465, 0x120A9, 0x09D0A, 0x09822)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dup dup dup dup dup", "a word has only four slots"),
        (". . . drop", "`drop` cannot go in slot 3"),
        (". . . r--- ;", "`jump` cannot go in slot 3"),
        (". . if: 8", "a branch in slot 2 cannot reach `8`"),
        (". r--- ;", "a branch in slot 1 cannot reach `r---`"),
        ("jump 0x400", "a branch in slot 0 cannot reach `0x400`"),
        ("swap", "`swap` is not defined"),
        ("swap dup", "`swap` is not an opcode"),
        ("; dup", "`dup` comes after the end of the word"),
        ("5 +", "write a literal as `@p`"),
        (", 0x40000", "0x40000 does not fit an 18-bit word"),
        (",", "`,` needs something after it"),
        ("if:", "`if:` needs something after it"),
        (": x : x", "`x` already has a meaning"),
        (": dup", "`dup` already has a meaning"),
        (", 0 " * 65, "a node has only 64 words"),
        ("/b 512", "b: expected an integer from 0 to 511"),
        ("boot" + " 1" * 11, "stack: has 11 values"),
        ("( /input right )", "input: a stream needs an outward port"),
        ("node 1", "node 1 is given twice"),
        ("node 800", "expected a node of ga144"),
    ],
)
def test_errors_name_the_line(line, message):
    with pytest.raises(Fault) as fault:
        assemble(f"node 1\n\n{line}\n", file="a.ga")
    assert str(fault.value).startswith(f"a.ga:3: {message}")


def test_code_needs_a_node():
    with pytest.raises(Fault, match="assembly:1: `dup` comes before the first `node`"):
        assemble("dup")

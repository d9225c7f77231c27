"""Programs as people write them for ga-tools."""

from dataclasses import replace

import pytest

from simulator.assembler import assemble
from simulator.chip import load_chip
from simulator.disassembler import disassemble
from simulator.ga.load import load_ga
from tests.simulator.test_assembly import ga_tools

SEND = """: bit ( n - )  1 and 3 or !b  unext_baud for unext ;
: byte ( n - n>>8 )  0 bit  7 for dup bit 2/ next  1 bit ;
: send ( n - )  0 byte drop byte byte byte drop ;
: exit  1 byte ;
"""
CALLS = r"""\ Node 0 has node 1 triple each word, by sending it a call.
node 0
/a east
: ask ( n - 3n )  { triple@1 } ! ! @ ;
: main  begin  west b! @b ask  south b! !b  0 until

NODE 1 ASM
  jump west
: triple
  @p b! @b dup
  west
  2* . + .
  !b ;

node 300-301 wire north south
node 500 +cy : main  -1 1 + 0 0 + 5 a! ! -cy warm
"""


def test_the_words_are_those_of_the_ga_command(chlorsim, tmp_path):
    theirs = ga_tools(CALLS, tmp_path)
    nodes = load_ga(str(tmp_path / "app.ga")).image.nodes
    assert set(map(str, nodes)) == set(theirs)
    for name, node in nodes.items():
        assert list(node.ram[: len(theirs[str(name)]["ram"])]) == theirs[str(name)]["ram"]
    assert (nodes[300].a, nodes[300].b) == (0x145, 0x115)
    ports = "--input-port", "0:west", "--output-port", "000:up"
    assert chlorsim("app.ga", *ports, stdin="5 -7") == (0, "15\n-21\n", "")


def test_what_the_disassembler_writes_comes_back(tmp_path):
    text = "node 0 ( /input left ) ( /rest 1 r--- )\n/a --l- /io 0x20000 boot 7 0 8\n@ 2*\nr--- ;"
    image = assemble(text, load_chip("ga144-mx"))
    (tmp_path / "a.ga").write_text(disassemble(image))
    loaded = load_ga(str(tmp_path / "a.ga")).image
    assert loaded == replace(image, nodes={0: replace(image.nodes[0], b=0x15D)})


@pytest.mark.parametrize("options", [(), ("--baud", "115200"), ("--chip", "ga144-eval")])
def test_serial_output_ends_at_exit(chlorsim, options):
    main = "\ufeffnode 708\r\ninclude send.ga\r\n: main south a! 2 for @ send next exit\r\n"
    files = {"a.ga": main + "node 608 north a! -3 : more dup ! 2* more ;", "send.ga": SEND}
    assert chlorsim("a.ga", *options, files=files)[:2] == (0, "-3\n-6\n-12\n")


def test_a_line_in_an_included_file_behind_a_serial_line(chlorsim):
    files = {"a.ga": "node 708\ninclude send.ga\n: main 9 send\n8 send exit", "send.ga": SEND}
    script = "break a.ga:4\ncontinue\nbreak send.ga:3\ncontinue\noutput"
    for options in (), ("--chip", "ga144-eval"):
        _, out, err = chlorsim("a.ga", "--debug", *options, stdin=script, files=files)
        assert (out, err.split("\n")[-2]) == ("9\n", "output: 1 written: 9")
        assert "T=8" in err


def test_a_garbled_line_keeps_the_words_before_it(chlorsim):
    files = {"a.ga": "node 708\ninclude send.ga\n: main 9 send 77 byte warm", "send.ga": SEND}
    status, out, err = chlorsim("a.ga", files=files)
    assert (status, out) == (1, "9\n")
    assert "byte 5 from the chip is 0x4d" in err
    assert chlorsim("a.ga", "--baud", "0") == (0, "", "")


def test_the_rom_has_only_warm(chlorsim):
    err = chlorsim("a.ga", files={"a.ga": "node 5 : main 3 4 *.17"})[2]
    assert "reads ROM address 0x0b0; give this node's ROM with --rom FILE" in err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\\ one\n\\ two\nnode 1\n: main dupp ;", "a.ga:4: node 1 - name 'dupp' is not defined"),
        ("dup\nnode 1", "a.ga:1: `dup` comes before the first `node`"),
        ("node 1\nfoo@2\ndup\n", "a.ga:2: unresolved reference: foo"),
        ("node 1 asm\ndup\njump nowhere\ndup\n", "a.ga:3: unresolved reference: nowhere"),
        ("node 1\nif\ndup", "a.ga:2: this branch has no `then`"),
        ("node 1\n( open\ndup", "a.ga:2: this comment has no `)`"),
        ("node 1\ninclude a.ga", "a.ga:1: repeated node: 1"),
        ("include a.ga", "a.ga:1: more than 1000 files are included"),
        ("node 1\ninclude No.ga", "a.ga:2: no.ga: No such file or directory"),
        ("node 1\n" + ", 1\n" * 65, "a.ga:66: node 1 takes 65 words, and has only 64"),
        ("node 1\norg 999999999", "a.ga:2: `org` goes beyond"),
        ("node 1\nif: 5000", "a.ga:2: this branch goes to no address"),
        ("node 1\n/a", "a.ga:2: ga-tools cannot assemble this"),
        ("chip host node 1 dup chip target node 1 dup", "a.ga: has 2 chips"),
        ("node 1 boot up a! @ : main ;", "a.ga: node 1: its `boot` code uses a port"),
        ("node 1 ( /input left ) dup", "a.ga:1: input: a stream needs an outward port"),
    ],
)
def test_errors_name_the_place(chlorsim, text, message):
    status, _, err = chlorsim("a.ga", files={"a.ga": text})
    assert status == 1
    assert err.startswith(f"error: {message}")


def test_what_ga_tools_gets_wrong_in_silence_is_a_warning(chlorsim):
    err = chlorsim("a.ga", "--disassemble", files={"a.ga": "node 1 asm\ndup dupp\n. . . drop\n300000\n"})[2]
    assert [line[:33] for line in err.splitlines()] == [
        "a.ga:2: warning: `dupp` is not an",
        "a.ga:3: warning: `drop` cannot go",
        "a.ga:4: warning: a number does no",
    ]


def test_streams_need_ports(chlorsim):
    files = {"a.ga": "node 0 dup", "in": "1", "image.json": assemble("node 0").to_json()}
    assert "give --input-port" in chlorsim("a.ga", "--input", "in", files=files)[2]
    assert "`right` of node 0 leads to node 1" in chlorsim("a.ga", "--input-port", "0:east")[2]
    assert "node 1 has no program" in chlorsim("a.ga", "--output-port", "1:up")[2]
    assert "are for a .ga file" in chlorsim(".", "--chip", "ga144")[2]

import json
import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from simulator.errors import Fault
from simulator.streams import Format, Printer, from_words, parse_stream, show_stream, to_words
from simulator.streams.formats import LAYOUTS

COPY = Path(__file__).parents[2] / "programs/ga/copy.ga"
FIX4 = {"type": "fix4_t"}  # 1.0 is 16384


def read(name, text, **format):
    return parse_stream(text if isinstance(text, bytes) else text.encode(), Format(**format), name)


@pytest.mark.parametrize(
    ("name", "text", "format", "words"),
    [
        ("in", "\ufeff1, -2,\r\n+007\t0x1F -0x10\r262143 -131072", {}, [1, -2, 7, 31, -16, -1, -131072]),
        ("in", " \n", {}, []),
        ("in", "# 1\n2 # 3\r4 // 5\n6,# 7", {}, [2, 4, 6]),
        ("in", "1.000000000000000000e+01 2.0 \u22123", {}, [10, 2, -3]),
        ("in", "10 ff 0x3FFFF // 1", {"layout": "hex"}, [16, 255, -1]),
        ("in", "0.5 -8 .25 1e-3, 0x10 7.99996", FIX4, [8192, -131072, 4096, 16, 16, 131071]),
        ("in", "0.5 1.5 2.5 -0.5 0.50000000000000000001", {"type": "fix18_t"}, [0, 2, 2, 0, 1]),
        ("in", b"\x00\xff", {"layout": "bytes"}, [0, 255]),
        ("in", b"\x01\xff", {"layout": "s16le"}, [-255]),
        ("in", b"\x00\x03\xff\xff", {"layout": "s32be"}, [-1]),
        ("in.csv", "1,2,3\n4,5", {}, [1, 2, 3, 4, 5]),
        ("in.csv", "1 2\n3", {}, [1, 2, 3]),
        ("in.csv", "sample\n1\n2\n\n", {}, [1, 2]),
        ("in.csv", '\ufeff"x 1", y,,\r\r\n1, "2",,\r\r\n,,,\r\r\n3,4,,', {}, [1, 2, 3, 4]),
        ("in.csv", "sep=;\na;b\n0,5;-1\n", FIX4, [8192, -16384]),
        ("in.tsv", "a\tb\n# note\n1\t2", {}, [1, 2]),
        ("in", "Run 7\n\nt,Left,note\n0,5,'a; b'\n1,6,\n", {"columns": ("left", "t")}, [5, 0, 6, 1]),
        ("in", "# a,b\n1,2\n", {"columns": ("b",)}, [2]),
        ("in", "x1\n3\n", {"columns": ("x1",)}, [3]),
        ("in", ",a\n0,7\n1,8\n", {"columns": ("2",)}, [7, 8]),
    ],
)
def test_reading(name, text, format, words):
    assert read(name, text, **format) == words


@pytest.mark.parametrize(
    ("name", "text", "format", "message"),
    [
        ("in", "1\r\n2 3.5", {}, "in:2:3: '3.5' is not an integer; for fractions name a type"),
        ("in", "1_0", {}, "in:1:1: '1_0' is not an integer"),
        ("in", "1.000", {}, "in:1:1: '1.000' is not an integer"),
        ("in", b"\n\n\xff", {}, "in:3:1: '\ufffd' is not an integer"),
        ("in", "1".encode("utf-16"), {}, "in: is not UTF-8 text"),
        ("in", "# 1\n1 262144", {}, "in:2:3: '262144' does not fit an 18-bit word (-131072 to 262143)"),
        ("in", "-131073", {}, "in:1:1: '-131073' does not fit"),
        ("in", "131072", {"type": "int"}, "in:1:1: '131072' does not fit int (-131072 to 131071)"),
        ("in", "-1", {"type": "unsigned"}, "in:1:1: '-1' does not fit unsigned (0 to 262143)"),
        ("in", "1 7.99997", FIX4, "in:1:3: '7.99997' does not fit fix4_t (-8.0 to 7.99993896484375)"),
        ("in", "1e999", FIX4, "in:1:1: '1e999' does not fit"),
        ("in", "nan", FIX4, "in:1:1: 'nan' is not a number"),
        ("in", "0,5\n1,25", FIX4, "in:1: '0,5' may be one number or two"),
        ("in", "value\n1", {}, "in:1:1: 'value' is not an integer\nhint: --input-format"),
        ("in", "1\n#N/A\n", {}, "in:2:1: '#N/A' is not an integer"),
        pytest.param("in", "9" * 9999, {}, "in:1:1: '999999999999...9999999999999' is too long", id="huge"),
        ("in", "fg", {"layout": "hex"}, "in:1:1: 'fg' is not a hexadecimal number"),
        ("in.hex", "10 1f", {}, "in.hex:1:4: '1f' is not an integer\nhint: --input-format"),
        ("a.csv", "1,2,3\n4,,6", {}, "a.csv:2: column 2: the cell is empty"),
        ("a.csv", "1,2\n3,\n5,6", {}, "a.csv:2: column 2: the cell is empty"),
        ("a.tsv", "1,234\t5", {}, "a.tsv:1: column 1: '1,234' is not an integer"),
        ("in", b"abc", {"layout": "u16le"}, "in: has 3 bytes, but each u16le value takes 2"),
        ("in", b"\0\0\0\0\0\0\4\0", {"layout": "s32le"}, "in: byte 4: 262144 does not fit"),
        *(("a.csv", f"{typo}\n2", {}, "a.csv:1: column 1:") for typo in ("1O", "l0", "O", "NaN", "#REF!")),
        ("a.csv", "a;b\n1,5;2", {}, "a.csv:2: column 1 ('a'): '1,5' is not an integer; for fractions name"),
        ("a.csv", "t;b\n8:00;2", {}, "a.csv:2: column 1 ('t'): '8:00' is not an integer\nhint: --columns"),
        ("a.csv", "x,2\n3,4", {}, "a.csv:1: column 1: 'x' is not an integer"),
        ("a.csv", 'a,b\n\n1,2\n3,"4\n5"', {}, "a.csv:5: column 2 ('b'): '4\\n5' is not an integer"),
        ("a.csv", "a,b\n1,\n2,3", {}, "a.csv:2: column 2 ('b'): the cell is empty"),
        ("a.csv", "a\n1\n\n2", {}, "a.csv:3: the row is empty"),
        ("a.csv", "a,b\n1,2\n3", {}, "a.csv:3: the number of cells is 1 here, but 2 in the header"),
        ("a.csv", "a\n0,5", FIX4, "a.csv:2: the number of cells is 2 here, but 1 in the header"),
        ("a.csv", ",a\n0,7", {}, "a.csv: column 1 has no name"),
        ("a.csv", "a,b\n1,2", {"columns": ("c",)}, "a.csv: has no column 'c'; its columns are 'a', 'b'"),
        ("a.csv", "a,a\n1,2", {"columns": ("a",)}, "a.csv: 2 columns are named 'a'"),
        ("a.csv", "a,b\nx,2\nTotal,2", {"columns": ("b",)}, "a.csv:3: the last row looks like a total"),
        ("a.csv", "a;b\n1,234;2", {"type": "fix14_t"}, "a.csv:2: column 1 ('a'): '1,234' may have"),
        ("a.csv", 'a\n"1', {}, "a.csv:2: not CSV"),
    ],
)
def test_nothing_is_misread(name, text, format, message):
    with pytest.raises(Fault) as fault:
        read(name, text, **format)
    assert str(fault.value).startswith(message)


@pytest.mark.parametrize("whole", range(19))
def test_fixed_point_is_exact_going_out_and_nearest_coming_in(whole):
    dice, format, scale = random.Random(whole), Format(type=f"fix{whole}_t"), 1 << 18 - whole
    words = [-131072, 131071, 0, 1, *(dice.randrange(-131071, 131071) for _ in range(50))]
    shown = show_stream(words, format)
    assert [Fraction(text) * scale for text in shown.decode().split()] == words
    assert parse_stream(shown, format) == to_words(from_words(words, format.type), format.type) == words
    texts = [f"{(word + dice.choice([0.5, dice.random()])) / scale:.19f}" for word in words[2:]]
    nearest = [round(Fraction(text) * scale) for text in texts]
    assert parse_stream(" ".join(texts).encode(), format) == nearest
    assert parse_stream(" ".join([*texts, "0x0"]).encode(), format) == [*nearest, 0]  # one at a time


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_reads_what_it_writes(layout):
    words = [0, 10, 127] if layout[0] in "bu" else [0, 10, 127, -128]
    assert parse_stream(show_stream(words, Format(layout)), Format(layout)) == words


def test_writing():
    assert show_stream([-1, 42], Format("hex")) == b"0x3ffff\n0x0002a\n"
    assert show_stream([-1], Format(type="unsigned")) == b"262143\n"
    assert show_stream([], Format("csv")) == b"output\n"
    parts = []
    printer = Printer(Format(columns=("a", 'b"', "c")), parts.append)
    for words in [1], [2, 3, 4]:
        printer.write(words)
    printer.close()
    assert b"".join(parts) == b'a,"b""",c\n1,2,3\n4,,\n'
    with pytest.raises(
        Fault, match=r"output word 2 is 256, which does not fit the format bytes \(0 to 255\)"
    ):
        show_stream([1, 256], Format("bytes"))


def test_python_numbers():
    assert to_words(np.array([[1, 2], [262143, 4]])) == [1, 2, -1, 4]
    assert to_words([np.float32(0.5), Fraction(1, 4), 1], "fix4_t") == [8192, 4096, 16384]
    for values, type, message in [
        ([1, 2.0], None, r"input\[1\]: 2.0 is not an integer"),
        ([262144], None, "does not fit"),
        ([10**5000], "int", "a huge integer does not fit"),
        ([float("nan")], "fix4_t", "nan does not fit"),
        (["1"], None, "'1' is not a number"),
        ([], "fix19_t", "unknown type"),
    ]:
        with pytest.raises(Fault, match=message):
            to_words(values, type)


def test_the_options(chlorsim):
    options = "--columns", "y", "--input-type", "fix4_t", "--output-type", "fix5_t"
    assert chlorsim(COPY, *options, stdin="x,y\n9,0.75\n") == (0, "1.5\n", "")
    assert json.loads(chlorsim(COPY, *options, "--json", stdin="y\n-1")[1])["output"] == [-2.0]
    assert chlorsim(COPY, "--input-format", "bytes", "--output-format", "bytes", stdin="hi") == (0, "hi", "")
    assert "cannot have the type" in chlorsim(COPY, "--output-format", "hex", "--output-type", "int")[2]

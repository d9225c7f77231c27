"""Annotations strewn over real programs change no value."""

import random
import re
from pathlib import Path

import pytest

from chlorophyll.ir.interpreter import interpret
from tests.language2016.running import optimised

PROGRAMS = Path(__file__).parents[2] / "programs"
SITES = re.compile(r"^(?![ \t]*#).*", re.MULTILINE)
PLACEABLE = re.compile(
    r"\b(?:int|u?int\d+_t|fix\d+_t)(?= \w+(?:\[\w+\])*(?: =|;))|(?<=[\w)\]] )(?:[-+*&|^<]|<<|>>)(?= )"
)


def strewn(text, rng):
    def annotate(site):
        return site[0] + rng.choice(["", "@1", "@2", "@any"])

    return SITES.sub(lambda line: PLACEABLE.sub(annotate, line[0]), text)


@pytest.mark.parametrize("name", ["crc32", "fir", "gcd", "isqrt", "median", "xtea"])
def test_program(name):
    text = strewn((PROGRAMS / f"{name}.cl").read_text(), random.Random(name))
    words, output = (
        [int(x) for x in (PROGRAMS / f"{name}.2.{end}").read_text().split()] for end in ("in", "out")
    )
    assert "@" in text
    assert interpret(optimised(text, unroll_words=300), words) == output

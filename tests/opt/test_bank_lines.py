import random

import pytest

from chlorophyll.front import parse_program
from chlorophyll.ir import Kind
from chlorophyll.ir.checker import check
from chlorophyll.ir.interpreter import interpret
from chlorophyll.opt.forms import to_words
from chlorophyll.tune.schedule import Schedule

BODIES = {
    "update": "a[in() & 127] += in(); out(a[in() & 127]);",
    "update whose old value is printed": "out(a[in() & 127]++);",
    "store from another element": "a[in() & 127] = a[in() & 127] + 1; out(a[70]);",
    "read between load and store": "int i = in() & 127, x = a[i]; out(a[in() & 127]); a[i] = x * 3 + 1;",
    "table": "out(a[in() & 127]);",
}


def lined_up(body):
    program = parse_program(
        f"int a[130] = {{1, 2, [64] = 3, [127] = 4}}; void main() {{ while (1) {{ {body} }} }}"
    )
    return program, to_words(program, Schedule(bank_lines=True))


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_the_output_is_kept(body):
    program, lined = lined_up(body)
    check(lined, word_level=True)
    words = random.Random(0).choices([0, 1, 15, 16, 31, 32, 64, 70, 127], k=300)
    assert max(array.size for array in lined.arrays()) <= 32
    assert interpret(lined, words) == interpret(program, words)


def test_an_update_happens_inside_its_bank():
    _, lined = lined_up(BODIES["update"])
    arms = [[op.kind for op in it.blocks[0].ops] for it in lined.walk() if it.kind is Kind.IF]
    assert [Kind.NOT, Kind.LOAD, Kind.ADD, Kind.STORE] in arms

"""The passes that work on flat code."""

from collections import defaultdict

import pytest

from chlorophyll.f18a.code import Instruction, Label
from chlorophyll.f18a.depth import Needs, needs_at_entry
from chlorophyll.f18a.flow import straighten
from chlorophyll.f18a.outline import outline
from chlorophyll.f18a.pack import pack
from simulator.isa import OPCODES, Opcode


def parse(text):
    """`name:` is a label, `if>name` a branch, and a number a literal. The code starts with a label."""
    labels = defaultdict(Label)
    code = [labels["start"]]
    for token in text.split():
        name, _, target = token.partition(">")
        if token.endswith(":"):
            code.append(labels[token[:-1]])
        elif token.isdigit():
            code.append(Instruction(Opcode.FETCH_P, int(token)))
        else:
            code.append(Instruction(OPCODES[name], labels[target] if target else None))
    return code


def packed(code):
    return " | ".join(" ".join(opcode.mnemonic for opcode in word.opcodes) for word in pack(code).words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("dup dup dup dup over", "dup dup dup dup | over"),
        ("over over over over", "over over over | over"),
        ("over +", "over . +"),
        ("over over over +", "over over over +"),
        ("over over +", "over over . +"),
        ("dup dup dup dup +", "dup dup dup dup | . +"),
        ("over x: + jump>x", "over | + jump"),
        ("dup dup dup dup x: +* +* unext>x", "dup dup dup dup | . | +* . +* unext"),
        ("dup dup jump>start", "dup dup jump"),
        ("1 2 3 4 5 6 7 8 dup dup jump>start", "@p @p @p @p | @p @p @p @p | dup dup | jump"),
    ],
)
def test_packing(text, words):
    assert packed(parse(text)) == words


@pytest.mark.parametrize(
    ("text", "needs"),
    [
        ("@b " * 10 + "!b " * 10, Needs(b=1)),
        ("@b " * 11 + "!b " * 11, None),
        ("@b " * 30 + "!b " * 10, Needs(b=1)),
        ("1 push " * 9 + "pop ! " * 9, Needs(a=1)),
        ("1 push " * 10 + "pop ! " * 10, None),
        ("1 push " * 9 + "call>f " + "pop ! " * 9 + "x: jump>x f: ;", None),
        ("1 push " * 8 + "call>f " + "pop ! " * 8 + "x: jump>x f: ;", Needs(a=1)),
        ("x: @b dup !b jump>x", Needs(b=1)),
        ("x: !b jump>x", None),
        ("drop over !b", Needs(data=0b100, b=1)),
        ("dup or !b", Needs(b=1)),
    ],
)
def test_depth(text, needs):
    code = parse(text)
    assert needs_at_entry(code, code[0]) == needs


def test_a_loop_is_rotated_so_that_its_test_branches_back():
    code = straighten(parse("head: @b if>stay jump>out stay: !b jump>head out: !b"))
    assert packed(code) == "jump | !b | @b if | !b"


def test_a_common_tail_is_shared():
    code = parse("@b if>b 2* 1 and 2 or jump>end b: 2/ 1 and 2 or end: !b jump>start")
    assert packed(outline(code, code[0], 0, 0)) == "@b if | 2* jump | 2/ | @p and @p | or !b jump"


def test_nothing_is_outlined_when_the_return_stack_is_full():
    def outlined(depth):
        work = "".join(f"@b 1 and 2 or {op} !b " for op in ("2*", "2/", "-"))
        code = parse("a push " * depth + work + "x: next>x " + "pop drop " * (depth - 2) + "pop ! y: jump>y")
        return packed(outline(code, code[0], 0, 0))

    assert "call" in outlined(8)
    assert "call" not in outlined(9)

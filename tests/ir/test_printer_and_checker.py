import pytest

from chlorophyll.ir import BOOL, WORD, Array, Block, Builder, Kind, Op, Program, Type, Value
from chlorophyll.ir.checker import InvalidProgram, check
from chlorophyll.ir.printer import show


def example():
    b, table = Builder(), Array("table", Type(8, False), 4, (1, 2))

    def turn(i):
        b.emit(Kind.EXIT, [b.value(Kind.LT, 3, i, type=BOOL)])
        b.emit(Kind.OUT, [b.value(Kind.LOAD, i, array=table)])
        return [b.value(Kind.ADD, i, 1)]

    return Program(b.block(lambda: b.loop([0], turn, [WORD])))


def test_text():
    assert show(example()).splitlines() == [
        "array @table: u8[4] = 1, 2",
        "function main() {",
        "  loop 0 as (%0) {",
        "    %1: u1 = lt 3, %0",
        "    exit nonzero %1",
        "    %2 = load @table %0",
        "    out %2",
        "    %3 = add %0, 1",
        "    yield %3",
        "  }",
        "}",
    ]


def test_typed_ir_is_valid_but_not_word_level():
    check(example())
    with pytest.raises(InvalidProgram, match="not a word-level op"):
        check(example(), word_level=True)


X = Value()
READ = Op(Kind.IN, (), (X,))


def branch(*ops, yields=(), results=()):
    return Op(Kind.IF, (1,), results, (Block(ops=ops, yields=yields), Block(yields=yields)))


@pytest.mark.parametrize(
    "ops, fault",
    [
        ([branch(READ), Op(Kind.OUT, (X,))], "not visible"),
        ([READ, READ], "defined twice"),
        ([Op(Kind.ADD, (1,), (X,))], "wrong number of operands"),
        ([Op(Kind.LOOP, blocks=(Block(ops=(branch(Op(Kind.EXIT, (1,))),)),))], "not directly in a LOOP"),
        ([branch(results=(X,))], "0 values are passed to 1"),
        ([branch(yields=(2,), results=(Value(BOOL),))], "2 does not fit u1"),
        ([Op(Kind.CALL, callee="f")], "no function f"),
    ],
)
def test_faults(ops, fault):
    with pytest.raises(InvalidProgram, match=fault):
        check(Program(Block(ops=tuple(ops))))


def test_recursion():
    with pytest.raises(InvalidProgram, match="recursion through f"):
        check(Program(Block(), {"f": Block(ops=(Op(Kind.CALL, callee="f"),))}))

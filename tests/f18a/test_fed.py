from dataclasses import replace

import pytest

from chlorophyll.f18a import ScratchTooSmall, compile_fed
from chlorophyll.ir.builder import Builder
from chlorophyll.ir.nodes import Kind, Program
from simulator.image import Node
from simulator.isa import MASK, PORTS, Opcode, decode
from tests.f18a.bench import expected, run
from tests.f18a.random_cores import STREAM, random_core, random_input


def with_constant_input(block, words):
    """The stream carries the code, so what the block would read from it is written into its ops."""
    for op in block.ops:
        if op.kind is Kind.RECV and op.port == STREAM:
            yield replace(op, kind=Kind.XOR, args=(words.pop(), 1), port="")
        else:
            yield op


def test_fed_code_does_what_its_ops_say():
    for seed in range(60):
        block = random_core(seed, 5 + seed, straight=True)
        block = replace(block, ops=tuple(with_constant_input(block, random_input(seed))))
        ram, addresses = [], {}
        for array in Program(block).arrays():
            addresses[array] = len(ram)
            ram += [word & MASK for word in array.initial] + [0] * (array.size - len(array.initial))
        ops = [replace(op, port="") if op.port == STREAM and seed % 2 else op for op in block.ops]
        groups = compile_fed(ops, addresses, range(len(ram), 64))
        for group in groups:
            opcodes = decode(group.words[0])
            assert len(group.words) == 1 + opcodes.count(Opcode.FETCH_P)
            assert not opcodes[-1].ends_word
        result = run(Node(ram, p=PORTS[STREAM]), [word for group in groups for word in group.words], seed)
        assert list(result.output) == expected(block, []), seed


def test_too_little_scratch_is_refused():
    builder = Builder()
    for value in [builder.value(Kind.RECV, port="up") for _ in range(20)]:
        builder.emit(Kind.SEND, [value], port="")
    assert compile_fed(builder.ops, {}, range(40, 64))
    with pytest.raises(ScratchTooSmall):
        compile_fed(builder.ops, {}, range(60, 64))

"""The description is checked against Unicorn, on machine code that is assembled here from the text."""

import random

import pytest
import unicorn
import z3
from unicorn.riscv_const import UC_RISCV_REG_X0

from chlorophyll.rv32im import MASK, REGISTERS, SIGN
from chlorophyll.superopt.bench import Bench, kit_for
from chlorophyll.superopt.prover import encode
from simulator.errors import Fault
from tests.superopt.tasks import from_code, from_file, search

# funct7 and funct3, from the RISC-V manual
REGISTER = {name: (0, n) for n, name in enumerate(["add", "sll", "slt", "sltu", "xor", "srl", "or", "and"])}
REGISTER |= {
    name: (1, n) for n, name in enumerate(["mul", "mulh", "mulhsu", "mulhu", "div", "divu", "rem", "remu"])
}
REGISTER |= {"sub": (32, 0), "sra": (32, 5)}
IMMEDIATE = {"addi": 0, "slti": 2, "sltiu": 3, "xori": 4, "ori": 6, "andi": 7}
SHIFT = {"slli": (0, 1), "srli": (0, 5), "srai": (32, 5)}
EDGES = [0, 1, 2, 31, 32, 255, SIGN - 1, SIGN, SIGN + 1, MASK - 1, MASK]


def assemble(line):
    name, target, *sources = line.replace(",", "").split()
    rd = REGISTERS.index(target) << 7
    if name == "lui":
        return int(sources[0], 0) << 12 | rd | 0x37
    rs1 = REGISTERS.index(sources[0]) << 15
    if name in IMMEDIATE:
        return (int(sources[1]) & 0xFFF) << 20 | rs1 | IMMEDIATE[name] << 12 | rd | 0x13
    funct7, funct3 = (REGISTER | SHIFT)[name]
    second, opcode = (int(sources[1]), 0x13) if name in SHIFT else (REGISTERS.index(sources[1]), 0x33)
    return funct7 << 25 | second << 20 | rs1 | funct3 << 12 | rd | opcode


def emulator(text):
    code = b"".join(assemble(line).to_bytes(4, "little") for line in text.split(";"))
    cpu = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
    cpu.mem_map(0x1000, 0x1000)
    cpu.mem_write(0x1000, code)

    def run(*words):
        for number, word in enumerate(words, 10):
            cpu.reg_write(UC_RISCV_REG_X0 + number, word)
        cpu.emu_start(0x1000, 0x1000 + len(code))
        return cpu.reg_read(UC_RISCV_REG_X0 + 10)

    return run


LINES = [f"{name} a0, a0, a1" for name in REGISTER] + ["sub a0, zero, a1", "lui a0, 0xfffff", "lui a0, 0x1"]
LINES += [f"{name} a0, a1, {word}" for name in IMMEDIATE for word in (-2048, 1, 2047)]
LINES += [f"{name} a0, a1, {count}" for name in SHIFT for count in (0, 7, 31)]


@pytest.mark.parametrize("line", LINES)
def test_python_numba_and_z3_agree_with_unicorn(line):
    task, run, rng = from_code(line, "rv32im", 2), emulator(line), random.Random(line)
    machine, code = task.machine, task.fragment.code
    assert task.show(code) == line
    pairs = [(x, y) for x in EDGES for y in EDGES] + [
        (rng.getrandbits(32), rng.getrandbits(n)) for n in range(33)
    ]
    for x, y in pairs:
        assert machine.run(code, [0, x, y], int)[0][1] == run(x, y)
    for x, y in [(SIGN, MASK), (MASK - 6, 0), (5, 0), *rng.sample(pairs, 5)]:
        words = [z3.BitVecVal(word, 32) for word in (0, x, y)]
        term = machine.run(code, words, lambda n: z3.BitVecVal(n, 32), lambda *it: encode(machine, *it))[0][1]
        assert z3.simplify(term).as_long() == run(x, y)
    for before, after in Bench(kit_for(machine), task.fragment, 0, None).trace.tolist():
        assert after[1] == run(*before[1:3])


@pytest.mark.parametrize(
    ("name", "length"),
    [
        ("clear_low_bit", 2),
        ("isolate_low_bit", 2),
        ("trailing_zeros_mask", 3),
        ("abs", 3),
        ("sign", 3),
        ("set_low_zero", 2),
        ("average_ceil", 4),
        ("sign_extend_byte", 2),
        ("merge_bits", 3),
        ("same_leading_zeros", 4),
    ],
)
def test_shortens_naive_versions_from_hackers_delight(name, length):
    task, rng = from_file(f"rv32im/{name}"), random.Random(name)
    code = search(task, length, work=1e10).fragment.code
    assert len(code) <= length < len(task.fragment.code)
    old, new = emulator(task.show(task.fragment.code)), emulator(task.show(code))
    for _ in range(200):
        words = [rng.choice([rng.choice(EDGES), rng.getrandbits(32)]) for _ in range(3)]
        assert new(*words) == old(*words)


@pytest.mark.parametrize(
    "code",
    ["lw a0, 0(a0)", "addi a0, a0, 2048", "slli a0, a0, 32", "add zero, a0, a0", "addi a0, a0, {}", "add"],
)
def test_refuses_what_it_does_not_describe(code):
    with pytest.raises(Fault, match="test: code: `"):
        from_code(code, "rv32im")

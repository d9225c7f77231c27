"""Code as text, for tests: `name:` is a label, `if>name` a branch, `&name` an address, `$name` a variable."""

from collections import defaultdict

from chlorophyll.f18a.code import Address, Instruction, Label
from simulator.isa import OPCODES, Opcode, signed


class Labels(defaultdict):
    def __missing__(self, name):
        return self.setdefault(name, Label(name))


def parse(text):
    labels = Labels()
    return [parse_word(word, labels) for word in text.split()]


def parse_word(word, labels):
    if word in OPCODES:
        return Instruction(OPCODES[word])
    if word.endswith(":"):
        return labels[word[:-1]]
    if ">" in word:
        name, target = word.split(">")
        return Instruction(OPCODES[name], int(target, 0) if target[0].isdigit() else labels[target])
    if word[0] == "&":
        return Instruction(Opcode.FETCH_P, Address(labels[word[1:]]))
    if word[0] == "$":
        return Instruction(Opcode.FETCH_P, 0, labels[word[1:]])
    return Instruction(Opcode.FETCH_P, int(word, 0))


def show(code):
    return " ".join(map(show_item, code))


def show_item(item):
    if isinstance(item, Label):
        return f"{item.name}:"
    if item.opcode != Opcode.FETCH_P:
        target = getattr(item.operand, "name", item.operand)
        return item.opcode.mnemonic + ("" if target is None else f">{target}")
    if item.cell:
        return f"${item.cell.name}"
    if isinstance(item.operand, Address):
        return f"&{item.operand.label.name}"
    return str(signed(item.operand & 0x3FFFF))

"""Seeded random code with branches, and a plain way to run code on the simulator."""

import random

from chlorophyll.f18a.code import Address, Instruction, Label
from simulator.image import Image, Node, Stream
from simulator.isa import MASK, PORTS, Opcode, encode
from simulator.run import simulate

NODE, PORT = 0, "left"  # a port that faces outward
DATA = 62  # two words of RAM that code does not reach
MOVES = ["dup", "drop", "over", "push", "pop", "a", "a!", "2*", "2/", "-", "and", "or", "+", "+*"]
IDIOMS = [
    "dup drop",
    "push pop",
    "dup or",
    "- 1 +",
    "over over",
    "push drop pop",
    "a! a",
    "dup push",
    "over - and or",
]
LITERALS = ["0", "1", "-1", "2", "255", "131072"]


def random_text(seed):
    """A program that ends, but takes no care of either stack, so that the rings wrap."""
    rng = random.Random(seed)

    def straight(length, moves=MOVES):
        kinds = [moves, moves, IDIOMS, LITERALS, ["!b", "dup !b", f"{DATA} a! @+", f"{DATA} a! !+ @"]]
        return " ".join(rng.choice(rng.choice(kinds if moves is MOVES else [moves])) for _ in range(length))

    in_loop = [move for move in [*MOVES, *IDIOMS, "!b"] if "push" not in move and "pop" not in move]
    test = rng.choice(["if", "-if"])
    middle = rng.choice(
        [
            f"{test}>then {straight(4)} then:",
            f"{test}>else {straight(3)} jump>then else: {straight(3)} then:",
            f"2 push loop: {straight(5, in_loop)} next>loop",
            f"2 push loop: {rng.choice(['2*', 'dup', 'drop', 'over or'])} unext>loop",
            f"jump>main sub: {straight(4, in_loop)} ; main: call>sub {straight(2)} call>sub",
        ]
    )
    shown = (
        ["!b"] * rng.choice([1, 2, 3, 11])
        + ["pop !b"] * rng.choice([0, 0, 1, 2])
        + rng.choice([[], ["a !b"]])
    )
    return f"{straight(5)} {middle} {straight(4)} {' '.join(shown)} end: @b jump>end"


def pack(code):
    """Wasteful but plainly right: a branch has a word to itself, and `+` always follows a `.`."""
    words, places = [[]], {}  # each word is its opcodes and then an operand, or only an operand
    literals = []

    def close():
        if words[-1]:
            words.extend([*literals, []])
            literals.clear()

    for item in code:
        if isinstance(item, Label):
            close()
            places[item] = len(words) - 1
            continue
        new = [Instruction(Opcode.NOP), item] if item.opcode.needs_settling(0) else [item]
        if len(words[-1]) + len(new) > 3 or item.opcode.takes_address:
            close()
        words[-1] += new
        if item.opcode == Opcode.FETCH_P:
            literals.append(item.operand)
        if item.opcode.ends_word:
            close()
    close()

    def number(word):
        if isinstance(word, list):
            target = places[word[0].operand] if word[0].opcode.takes_address else 0
            return encode([item.opcode for item in word], target)
        return places[word.label] + word.offset if isinstance(word, Address) else word & MASK

    return [number(word) for word in words[:-1]]


def run(code, seed):
    """What the code writes, starting from the junk that the seed gives."""
    ram = pack(code)
    assert len(ram) <= DATA
    stream = Stream(NODE, PORT)
    node = Node(ram + [0] * (64 - len(ram)), b=PORTS[PORT])
    return simulate(Image({NODE: node}, input=stream, output=stream), seed=seed).output

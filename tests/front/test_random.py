"""Seeded random programs, compared with gcc."""

import random
from itertools import count

import pytest

from chlorophyll.front import structure
from tests.front.running import needs_gcc, run
from tools.fuzzing.gcc import run_with_gcc

TYPES = ("int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "bool")


class Flow:
    """Statements that print the path taken. Each loop has a counter of its own, so all of them end."""

    def __init__(self, seed):
        self.random, self.serial = random.Random(seed), count()

    def condition(self):
        parts = [self.random.choice(["coin()", "!coin()", "coin()", "0", "1"]) for _ in range(3)]
        return self.random.choice(["{}", "{}", "{} && {}", "{} || {}", "({} || {}) && {}"]).format(*parts)

    def block(self, depth, jumps):
        return (
            "{" + " ".join(self.statement(depth - 1, jumps) for _ in range(self.random.randint(0, 3))) + "}"
        )

    def statement(self, depth, jumps):
        n, pick = next(self.serial), self.random.randrange(10 if depth > 0 else 4)
        in_loop = ["break;", "continue;", *jumps]
        if pick < 4:
            jump = self.random.choice([*jumps, f"return {n};"])
            return [f"out({n});", f"out({n});", f"if ({self.condition()}) {jump}", jump][pick]
        if pick < 7:
            arms = range(self.random.choice([1, 1, 1, 2, 10]))
            chain = " else ".join(f"if ({self.condition()}) {self.block(depth - i, jumps)}" for i in arms)
            return chain + self.random.choice(["", f" else {self.block(depth, jumps)}"])
        if pick == 7:
            return f"for (int i = 0; i < 3 && ({self.condition()}); i++) {self.block(depth, in_loop)}"
        if pick == 8:
            return f"{{int i = 0; do {self.block(depth, in_loop)} while (i++ < 2 && ({self.condition()}));}}"
        labels = self.random.sample(["default", *(f"case {i}" for i in range(6))], self.random.randint(0, 6))
        ends = ["", "", "break;"]
        body = (
            f"{label}: {self.block(depth, ['break;', *jumps])} {self.random.choice(ends)}" for label in labels
        )
        return f"switch ({self.random.choice(['in()', 'in()', '2'])}) {{ {' '.join(body)} }}"


@needs_gcc
@pytest.mark.parametrize(("seed", "deep"), [(0, structure._DEEP), (1, structure._DEEP), (2, 0)])
def test_control_flow(seed, deep, monkeypatch):
    monkeypatch.setattr(structure, "_DEEP", deep)  # at 0, every sequence is treated as a very long one
    flow = Flow(seed)
    text = "int coin(void) { return in() & 1; }\n"
    text += "".join(
        f"int f{i}(void) {{ {flow.block(5, [])} {flow.block(3, [])} return -1; }}\n" for i in range(60)
    )
    text += "void main() { for (;;) {" + "".join(f"out(f{i}());" for i in range(60)) + "} }"
    words = [flow.random.randrange(6) for _ in range(3000)]
    assert run(text, words) == run_with_gcc(text, words)


def expression(rng, depth):
    """A 32-bit expression, so that the width of `int` cannot matter."""
    wide = f"({rng.choice(TYPES[4:6])})"
    if depth == 0:
        return wide + rng.choice([f"v{rng.randrange(len(TYPES))}", hex(rng.getrandbits(rng.randint(1, 32)))])
    a, b, c = (expression(rng, rng.randrange(depth)) for _ in range(3))
    forms = [
        f"{a} {operator} {b}" for operator in ("+", "-", "*", "&", "|", "^", "<", ">=", "==", "&&", "||")
    ]
    forms += [f"{a} {shift} ({b} & 31)" for shift in ("<<", ">>")]
    forms += [f"{a} {divide} (({b} & 0xffff) + 1)" for divide in "/%"]
    forms += [f"-{a}", f"~{a}", f"!{a}", f"{a} ? {b} : {c}", f"({rng.choice(TYPES)}){a}"]
    return f"{wide}({rng.choice(forms)})"


@needs_gcc
def test_expressions():
    rng = random.Random(0)
    lines = [f"{type} v{i} = (int32_t)in() * 54321;" for i, type in enumerate(TYPES)]
    for _ in range(300):
        target = f"v{rng.randrange(len(TYPES))} {rng.choice(['=', '+=', '^=', '-='])}"
        lines.append(f"put({target} {expression(rng, 4)});")
    text = "void put(uint32_t x) { out(x >> 16); out(x & 0xffff); }\n"
    text += "void main() { for (;;) {" + "\n".join(lines) + "} }"
    words = [rng.randint(-131072, 131071) for _ in range(5 * len(TYPES))]
    assert run(text, words) == run_with_gcc(text, words)

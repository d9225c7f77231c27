"""An output follows every earlier input and waits for no later one, wherever the input is cut off."""

import pytest

from simulator.run import simulate
from tests.mapping.building import assert_agrees, compiled

SLOW = "int slow(int x) { for (int i = 0; i < 9; i++) x = x * x + i; return x; }\n"
PROGRAMS = {
    "output that does not depend on input": "int n; while (1) { in(); out(slow(n++)); }",
    "prompt before each input": "while (1) { out(62); out(slow(in())); }",
    "input that nothing uses": "while (1) { int x = slow(in()); in(); in(); out(x); }",
    "input in one arm": "int n; while (1) { if (slow(in()) & 4) in(); out(slow(n++)); }",
    "constant under a condition": "while (1) if (slow(in()) & 4) out(7);",
    "outputs after a counted input": (
        "for (int n = in() & 3; n--;) in(); for (int i = 0; i < 9; i++) out(slow(i));"
    ),
    "index that strays once input ends": (
        "int a[12], n; while (1) { in(); a[n] = slow(n); out(a[n / 2]); n++; }"
    ),
    "endless input on a condition": "while (1) { if (in() == 9) while (1) in(); out(2); }",
    "loop that would never end": (
        "int k; for (int i = 0; i < 13; i++) in(); while (slow(k) != 5) k += 2; out(k);"
    ),
}


@pytest.mark.parametrize("goal", ["time", "cores"])
@pytest.mark.parametrize("body", PROGRAMS.values(), ids=PROGRAMS)
def test_every_prefix_of_the_input(body, goal):
    source = SLOW + f"void main() {{ {body} }}"
    assert_agrees(source, compiled(source, goal=goal), [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8], range(12))


@pytest.mark.parametrize(
    "body, output",
    [
        ("out(in() + 1); while (1);", [5]),
        ("while (1) { if (in() == 7) { out(-1); while (1); } out(2); }", [2, -1]),
        ("while (1) { if (in() == 7) while (1); out(2); }", [2]),
    ],
)
def test_an_empty_endless_loop_halts_the_program(body, output):
    assert simulate(compiled(f"void main() {{ {body} }}").image, [4, 7, 1, 1]).output == output

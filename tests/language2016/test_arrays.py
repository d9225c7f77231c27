"""Distributed, block and ghost arrays, and `map` and `reduce` over them."""

import random

import pytest

from chlorophyll.ir import Kind
from tests.language2016.running import has_dispatch, kinds, lower, places, run

P1, P2, P3 = (f"partition {n}" for n in (1, 2, 3))
FILL = "for (i from 0 to 8) v[i] = in();"
WORDS = [3, 1, 4, 1, 5, 9, 2, 6]


def layout(program):
    return [(array.size, array.span.place.name) for array in program.arrays() if array.size > 1]


def test_each_range_is_an_array_at_its_place():
    assert layout(lower("int@{[0:3]=1, [3:8]} v[8];" + FILL)) == [(3, P1), (5, "the place of `v[3:8]`")]
    assert layout(lower("int[3]@{1, 2, 1} v[8];" + FILL)) == [(3, P1), (3, P2), (2, P1)]
    assert layout(lower("int[1]@{1, 2} m[2][3]; m[in()][1] = 1;")) == [(3, P1), (3, P2)]


def test_one_distribution_places_only_the_first_component():
    names = [name for _, name in layout(lower("int::2@{[0:2]=1, [2:4]=2} v[4]; v[in()] = 1;"))]
    assert names == [P1, P2, "the place of `v::1[0:2]`", "the place of `v::1[2:4]`"]


@pytest.mark.parametrize(
    ("loop", "pieces", "output"),
    [
        ("for (i from 0 to 8) out(v[7 - i]);", 4, WORDS[::-1]),
        ("for (i from 1 to 8) out(v[i] - v[i - 1]);", 7, [-2, 3, -3, 4, 4, -7, 4]),
        ("for (i from 0 to 2) for (j from 0 to 4) out(v[(i << 2) + j]);", 6, WORDS),
        ("for (int i = 0; i < 8; i++) out(v[i]);", 4, WORDS),
        ("int i; for (i = 3; i <= 4; i += 1) out(v[i]); out(i);", 2, [1, 5, 5]),
    ],
)
def test_loops_are_cut_so_that_no_index_is_tested(loop, pieces, output):
    text = "int[2] v[8];" + FILL + loop
    program = lower(text)
    assert (len(kinds(program, Kind.LOOP)) - 4, has_dispatch(program)) == (pieces, False)
    assert run(text, WORDS) == output


def test_a_break_leaves_every_piece():
    assert run("int[2] v[8];" + FILL + "for (i from 0 to 8) { if (v[i] == 4) break; out(i); }", WORDS) == [
        0,
        1,
    ]


def test_any_other_index_is_found_at_run_time():
    text = "cluster int[3] v[8];" + FILL + "v[v[0]] = 7; while (1) out(v[v[in()]]);"
    assert run(text, [*WORDS, 0, 2, 3]) == [7, 5, 6]


def test_a_distributed_array_can_be_passed():
    text = "int at(int a[], int i) { return a[i]; } int[1] m[2][3] = {1, 2, 3, 4, 5, 6};"
    assert run(text + "void main() { out(at(m[in()], in())); }", [1, 2]) == [6]


@pytest.mark.parametrize("ghost", ["ghost", "ghost@{[0:6]=1, [4:8]=2}"])
def test_a_ghost_copy_is_read_in_place_and_follows_stores(ghost):
    read = "for (i from 0 to 6) for (j from 0 to 3) out(v[i + j]@place(v[i]));"
    text = f"{ghost} int@{{[0:4]=1, [4:8]=2}} v[8];" + FILL
    assert layout(lower(text + read)) == [(6, P1), (4, P2)]
    assert not has_dispatch(lower(text + read))
    changed = [*WORDS[:5], -1, *WORDS[6:]]
    assert run(text + "v[in()] = -1;" + read, [*WORDS, 5]) == [
        changed[i + j] for i in range(6) for j in range(3)
    ]


def test_map_works_at_the_place_of_each_piece():
    text = (
        "int f(int a, int b) { return a ^ b; } int@{[0:4]=1, [4:8]=2} v[8]; int@{[0:6]=3, [6:8]=2} z[8];"
        f"int t[8] = {{8, 8}}; void main() {{ {FILL} z = map(f, v, t); for (i from 0 to 8) out(z[i]); }}"
    )
    assert sorted(places(lower(text), Kind.XOR)) == [P1, P2]
    assert run(text, WORDS) == [11, 9, *WORDS[2:]]


def test_each_private_copy_has_partitions_of_its_own():
    text = "int f(int a) { return a ^@3 1; } void main() { int[4]@{1, 2} v[8]; v = map(f, v); }"
    assert sorted(places(lower(text), Kind.XOR)) == [f"{P3} of the copy at {P1}", f"{P3} of the copy at {P2}"]


@pytest.mark.parametrize("declaration", ["int v[8];", "int[3] v[8];", "int[1] v[8];"])
def test_reduce(declaration):
    text = f"""
    int larger(int a, int b) {{ return a > b ? a : b; }}
    int last(int a, int b) {{ return b; }}
    int square(int a) {{ return a**2; }}
    long append(long a, int b) {{ return a * 3 + b; }}
    int::2 split(int a) {{ return a /% 2; }}
    int::2 add(int::2 a, int::2 b) {{ return a + b; }}
    void main() {{
      {declaration} {FILL}
      out(reduce(larger, 0, map(square, v))); out(reduce(last, 0, v)); out(reduce(append, 0, v));
      int::2 p = reduce(add, 100, map(split, v)); out(p::0); out(p::1);
    }}"""
    assert run(text, WORDS) == [81, 6, sum(x * 3 ** (7 - i) for i, x in enumerate(WORDS)), 105, 113]


@pytest.mark.parametrize(
    ("body", "output"),
    [
        ("return a + b * b;", [1 + sum(x * x for x in WORDS)]),
        ("return a - b;", [1 - sum(WORDS)]),
        ("out(b); return a + b;", [*WORDS, 1 + sum(WORDS)]),
    ],
)
def test_a_function_that_cannot_be_regrouped_is_applied_in_order(body, output):
    text = f"int g(int a, int b) {{ {body} }} void main() {{ int[3] v[8]; {FILL} out(reduce(g, 1, v)); }}"
    assert run(text, WORDS) == output


def random_index(rng, counters):
    i, j = rng.choice(counters), rng.choice(counters)
    return rng.choice(
        [f"{i} + {rng.randrange(7)}", f"11 - {i}", f"{i} + {j}", f"2 * {i}", f"{i} >> 1", "in() & 7"]
    )


@pytest.mark.parametrize("seed", range(15))
def test_distribution_never_changes_a_value(seed):
    rng = random.Random(seed)
    arrays = "".join(
        f"{rng.choice(['', 'ghost'])} int[{rng.randint(2, 7)}] {name}[12] = {{1, 2, 3}};" for name in "ab"
    )

    def statement(counters):
        x, y, z = (f"{rng.choice('ab')}[{random_index(rng, counters)}]" for _ in range(3))
        return f"{x} = {y}@place({rng.choice('ab')}[i]) + {z} + in();"

    body = f"{statement('i')} for (j from 1 to {rng.randint(2, 5)}) {{ {statement('ij')} }}"
    text = f"{arrays} for (i from 0 to 6) {{ {body} }} for (i from 0 to 12) out(a[i] ^ b[i]);"
    assert len(run(text, [rng.randrange(100) for _ in range(200)])) == 12

"""What each loop transformation makes of a typical loop. `optimised` checks the output on the way."""

from pathlib import Path

import pytest

from chlorophyll.ir import Builder, Kind, Program, Type
from chlorophyll.ir.interpreter import interpret
from chlorophyll.ir.printer import show
from chlorophyll.opt.forms import to_words, variants
from chlorophyll.opt.replicate import Grouper
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.tune.heuristics import schedules
from tests.opt.compiling import kinds, main, optimised, parse

WORDS = [n * 7919 % 1000 for n in range(1, 200)]


def transformed(body, declarations="", **choices):
    return optimised(main(body, declarations), WORDS, WORDS[:5], **choices)


def loops(program):
    return [op for op in program.walk() if op.kind in (Kind.LOOP, Kind.REPEAT)]


def users(loop, value):
    return [op for op in loop.blocks[0].ops if value in op.args]


def test_an_accumulator_joins_its_sum_last():
    (loop,) = loops(
        transformed("int s = 0; while (1) { s = s - in() + in() - in(); out(s); }", reassociate=True)
    )
    (link,) = users(loop, *loop.blocks[0].params)
    assert link.results == loop.blocks[0].yields


def test_a_running_maximum_is_compared_once():
    step = "x = in(); if (x > best) best = x;"
    (loop,) = loops(transformed(f"int x, best = 0; while (1) {{ {step * 4} out(best); }}", reassociate=True))
    (test,) = users(loop, *loop.blocks[0].params)
    (branch,) = users(loop, *test.results)
    assert branch.results == loop.blocks[0].yields


def test_a_chain_off_the_recurrences_stays_as_written():
    body = "while (1) out(in() * in() + in() + in());"
    assert show(transformed(body, reassociate=True)) == show(transformed(body))


@pytest.mark.parametrize(
    "choice, compares",
    [("x > 0 ? x : 0", 0), ("x > 0 ? x >> 2 : 0", 0), ("x <= 0 ? -x : x", 0), ("x > 0 ? x + 1 : 0", 1)],
)
def test_arms_that_agree_at_zero_need_only_the_sign(choice, compares):
    found = kinds(optimised(main(f"while (1) {{ int x = in(); out({choice}); }}"), [-9, -1, 0, 1, 9]))
    assert found["lt"] + found["le"] == compares


@pytest.mark.parametrize("join, sizes", [("^", [16, 16]), ("+", [])])
def test_a_linear_bit_loop_becomes_two_tables(join, sizes):
    bits = f"for (int k = 0; k < 8; k++) crc = crc & 1 ? (crc >> 1) {join} 0xA001 : crc >> 1;"
    program = transformed(
        f"uint16_t crc = 0; while (1) {{ crc ^= in() & 255; {bits} out(crc); }}", tabulate=True
    )
    assert [array.size for array in program.arrays()] == sizes
    assert kinds(program)["repeat"] == (not sizes)


def test_a_loop_is_cut_where_a_branch_on_its_counter_changes():
    body = "for (int i = 0; i < 30; i++) if (i >= 10) out(in()); else out(i);"
    program = transformed(body, specialise_ops=50)
    assert [loop.args[0] + 1 for loop in loops(program)] == [10, 20]
    assert not kinds(program)["if"]


def test_a_loop_is_unrolled_by_the_period_of_its_shift_counts():
    body = "for (int i = 0; i < 32; i++) out(in() >> counts[i & 3]);"
    program = transformed(body, "const int counts[4] = {7, 2, 5, 3};", specialise_ops=50)
    assert [op.args[1] for op in program.walk() if op.kind is Kind.SHR] == [7, 2, 5, 3]
    assert [loop.args[0] + 1 for loop in loops(program)] == [8]


def test_each_product_of_a_reduction_gets_banks_of_its_own():
    body = """
        for (int i = 0; i < 24; i++) a[i] = in();
        for (int k = 0; k < 4; k++) for (int j = 0; j < 5; j++) b[k][j] = in();
        for (int i = 0; i < 6; i++) for (int j = 0; j < 5; j++) {
          int sum = 0;
          for (int k = 0; k < 4; k++) sum += a[4 * i + k] * b[k][j];
          out(sum);
        }"""
    program = transformed(body, "int a[24], b[4][5];", banks=8, reuse=True)
    assert [array.size for array in program.arrays()] == [6] * 4 + [5] * 4
    innermost = kinds(loops(program)[-1].blocks[0])
    assert (innermost["mul"], innermost["load"]) == (4, 4)


def test_a_loop_bound_by_its_recurrence_is_not_banked():
    body = "int x = in(); for (int i = 0; i < 16; i++) x = x * x + t[i]; out(x);"
    assert len(transformed(body, "const int t[16] = {1, 2, 3};", banks=8).arrays()) == 1


@pytest.mark.parametrize(
    "turn, accesses",
    [
        ("out(a[i - 1] + a[i] + a[i + 1]);", (1, 0)),
        ("a[i] = a[i - 1] + i;", (0, 1)),
        ("a[0] += i;", (0, 0)),
        ("out(a[i - 1] + a[i]); a[in() & 15] = i;", (2, 1)),
    ],
)
def test_elements_are_carried_between_turns(turn, accesses):
    body = f"for (int i = 0; i < 20; i++) a[i] = in(); for (int i = 1; i < 19; i++) {{ {turn} }}"
    found = kinds(loops(transformed(body + "out(a[in() & 15]);", "int a[20];", reuse=True))[-1].blocks[0])
    assert (found["load"], found["store"]) == accesses


def test_a_circular_buffer_becomes_values():
    body = "for (int i = 0;; i++) { r[i & 3] = in(); out(r[i & 3] - r[i - 1 & 3] + 2 * r[i - 3 & 3]); }"
    assert not transformed(body, "int r[4];", reuse=True).arrays()


@pytest.mark.parametrize("count", ["40", "in() & 63"])
@pytest.mark.parametrize(
    "second, fused", [("sum += a[i];", True), ("out(a[i]);", False), ("sum += a[i + 1];", False)]
)
def test_loops_are_fused_unless_that_would_show(count, second, fused):
    loop = "for (int i = 0; i < n; i++)"
    body = f"int n = {count}, sum = 0; {loop} a[i] = in(); {loop} {second} out(sum);"
    program = transformed(body, "int a[80];", fuse=True)
    assert (len(loops(program)), len(program.arrays())) == ((1, 0) if fused else (2, 1))


@pytest.mark.parametrize("outer", ["while (1)", "for (int n = in() & 15; n > 0; n--)"])
@pytest.mark.parametrize("start, divisions", [("a = in();", 8), ("", 1)])
def test_only_independent_turns_are_replicated(outer, start, divisions):
    euclid = "for (int b = in(); b;) { int r = a % b; a = b; b = r; }"
    program = transformed(f"int a = 360; {outer} {{ {start} {euclid} out(a); }}", replicate_words=600)
    assert kinds(program)["rem"] == divisions


QUICK_TURN = "int x = in(); out(x * x * 7 ^ x >> 3);"


@pytest.mark.parametrize(
    "loop, gains",
    [
        (f"while (1) {{ {QUICK_TURN} }}", True),
        (f"while (in()) {{ {QUICK_TURN} }}", False),
        ("int s = 1; while (1) out(s = s * s * 7 ^ in());", False),
    ],
)
def test_quick_turns_get_copies_only_if_nothing_holds_them_up(loop, gains):
    plain, wide = (kinds(transformed(loop, replicate_words=600, widen=it))["out"] for it in (False, True))
    assert (plain, wide > 1) == (1, gains)


def test_quick_turns_of_a_counted_loop_go_in_groups():
    source = main(f"int n = in(), s = 0; for (int i = 0; i < n; i++) {{ {QUICK_TURN} s ^= x; }} out(s);")
    program = optimised(
        source, *([n, *WORDS] for n in range(-1, 19)), [9, 1, 2], replicate_words=200, widen=True
    )
    assert [kinds(loop.blocks[0])["in"] for loop in loops(program)] == [4, 1]
    assert not kinds(program)["exit"]


def test_groups_keep_the_largest_count():
    code, wide = Builder(), Type(32, signed=True)

    def counted():
        last = code.value(Kind.IN)
        (turns,) = code.repeat(last, [0], lambda n: [code.value(Kind.ADD, n, 1, type=wide)], [wide])
        code.emit(Kind.OUT, [code.value(Kind.SHR, turns, 2, type=wide)])

    program = Program(code.block(counted))
    grouped = Grouper(program.main.ops[1], 8, []).rewrite(program)
    assert len(loops(grouped)) == 2
    assert [interpret(grouped, [last]) for last in (3, 7, -2, -1)] == [[1], [2], [65535], [65536]]


@pytest.mark.parametrize("name", ["crc32", "gcd", "sieve"])
def test_variants_share_their_work_without_changing_the_result(name):
    program = parse((Path(__file__).parents[2] / "programs" / f"{name}.cl").read_text())
    choices = schedules()
    found = variants(program, choices)
    assert list(map(show, found)) == list(dict.fromkeys(show(to_words(program, it)) for it in choices))
    assert count_ops(found[0]) == min(map(count_ops, found))


UPDATE = """for (int i = 0; i < 100; i++) b[i] = in();
    for (int k = 0; k < 10; k++) for (int j = 0; j < 80; j++) c[j] = c[j] * 3 + %s;
    for (int j = 0; j < 80; j++) out(c[j]);"""


@pytest.mark.parametrize(
    "term, tile, counts",
    [
        ("b[k + j]", 1, [80, 10]),
        ("b[k + j]", 20, [4, 10, 20]),
        ("b[k] + c[j + 80]", 1, [80, 10]),
        ("b[k] + c[j + 1]", 1, [10, 80]),
        ("c[b[k] & 63] + b[k]", 20, [10, 80]),
    ],
)
def test_loops_change_places_only_if_no_dependence_forbids_it(term, tile, counts):
    program = transformed(UPDATE % term, "int b[100], c[160];", tile=tile)
    assert [loop.args[0] + 1 for loop in loops(program)[1:-1]] == counts

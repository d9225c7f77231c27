"""What the tile must not take stays on cores, with the reason."""

import re

import pytest

from tests.matrix.kit import EACH, PRODUCT, cases, chip_with, matrices, offloaded, signal

WHOLE_NESTS = cases(
    own_results=(
        matrices(f"FOR(k, 16) {EACH} a[i][j] += a[i][k] * a[k][j]; WRITE2(a, 16, 16)"),
        "it reads elements of `a` that it also writes",
    ),
    recurrence=(
        signal("FOR(i, 127) x[i + 1] = x[i] * h[0] + x[i + 1] * h[1]; WRITE(x, 128)"),
        "it reads elements of `x` that it also writes",
    ),
    wide_factor=(
        matrices(
            f"{EACH} w[i][j] = (int32_t)in() << 9; FOR(i, 16)"
            " { int32_t s = 0; FOR(k, 16) s += w[i][k] * b[0][k]; out(s >> 14); }",
            extra="int32_t w[16][16];",
        ),
        "a factor needs more than 18 bits",
    ),
    counter_that_wraps=(
        signal(
            "READ(z, 256) uint8_t p = 250; FOR(i, 16) { int s = 0; FOR(k, 16) s += h[k] * z[p++]; out(s); }",
            extra="int z[256];",
        ),
        "a subscript of `z` does not move by a fixed step",
    ),
    earlier_turn=(
        signal("int s = 0, t = 1; FOR(i, 128) { s += x[i] * t; t ^= s; } out(s);"),
        "what the loop carries from turn to turn is no plain sum",
    ),
    input_between_outputs=(
        signal("FOR(i, 128) out(in() * x[i] + in() * x[127 - i]);"),
        "a factor depends on input",
    ),
    uncounted=(
        signal("int s = 0; for (int k = 0; k < 99 && x[k] != 7; k++) s += x[k] * x[k + 1]; out(s);"),
        "the number of turns is not known when the loop starts",
    ),
)
OUTER_LOOPS = cases(
    solver=(
        matrices(
            "FOR(i, 16) { int s = b[0][i]; FOR(j, i) s -= a[i][j] * b[0][j]; b[0][i] = s; } WRITE(b[0], 16)"
        ),
        "it reads elements of `b` that it also writes",
    ),
    rewritten_operand=(
        matrices(
            "FOR(i, 16) { READ(a[0], 16) FOR(j, 16) { int s = 0;"
            " FOR(k, 16) s += a[0][k] * b[k][j]; out(s); } }"
        ),
        r"line \d+ writes elements of `a` before line \d+ reads them",
    ),
    watched_results=(
        matrices("FOR(i, 16) { out(c[15][i] ^ 1); FOR(j, 16) FOR(k, 16) c[j][i] += a[i][k] * b[k][j]; }"),
        r"line \d+ reads elements of `c` before line \d+ writes them",
    ),
    data_decide=(
        matrices("FOR(i, 16) FOR(k, 16) if (a[k][i] > 0) FOR(j, 16) c[i][j] += a[i][k] * b[k][j]; WRITE_C"),
        "the data decide which turns count",
    ),
    counts_from_data=(
        matrices(
            "FOR(i, 16) { int n = (a[i][0] & 7) + 9;"
            " FOR(j, 16) { int s = 0; FOR(k, n) s += a[i][k] * b[k][j]; out(s); } }"
        ),
        "the count of an inner loop changes from turn to turn",
    ),
    scattered_by_data=(
        matrices(
            "FOR(i, 16) { int r = a[i][0] & 15; FOR(j, 16) FOR(k, 16) c[r][j] += a[i][k] * b[k][j]; } WRITE_C"
        ),
        "a subscript of `c` does not move by a fixed step",
    ),
)


@pytest.mark.parametrize(("text", "reason"), **WHOLE_NESTS)
def test_a_nest_stays_on_cores(text, reason):
    found = offloaded(text)
    run = found.run()
    assert run.output and not run.multiplies and not found.lifted
    assert reason in found.notes


@pytest.mark.parametrize(("text", "reason"), **OUTER_LOOPS)
def test_only_the_inner_loops_are_lifted(text, reason):
    found = offloaded(text)
    assert found.run().multiplies
    assert re.search(f"repeated on each turn of the loop around it: {reason}", found.notes)


@pytest.mark.parametrize(
    "text",
    **cases(
        products_wrap_before_they_widen=matrices(
            f"{EACH} {{ int32_t s = 0; FOR(k, 4) s += a[i][k] * b[k][j]; out(s >> 16); }}"
        ),
        sum_wraps_before_its_shift=matrices(f"{EACH} {{ DOT out(s >> 5); }}"),
        narrow_temporary=matrices(
            f"{EACH} {{ int s = 0; FOR(k, 8) {{ int8_t t = a[i][k] * b[k][j]; s += t; }} out(s); }}"
        ),
        fixed_scale_inside=matrices(
            f"fix4_t f = in(); {EACH} FOR(k, 8) c[i][j] += f * (a[i][k] * b[k][j]); WRITE_C", "fix4_t"
        ),
        shift_on_each_turn=matrices(
            f"{EACH} {{ int s = 0; FOR(k, 16) s = s + a[i][k] * b[k][j] >> 1; out(s); }}"
        ),
        saturation=matrices(
            f"{EACH} {{ int s = 0; FOR(k, 16) {{ s += a[i][k] * b[k][j]; s = s > 999 ? 999 : s; }} out(s); }}"
        ),
        flags=matrices(
            "FOR(i, 16) FOR(k, 2) f[i] += a[i][k] * b[i][k] & 1; WRITE(f, 16)", extra="bool f[16];"
        ),
        swapped_sums=matrices(
            f"int u = 0, v = 0; {EACH} {{ int t = u; u = v + a[i][j] * b[i][j]; v = t; }} out(u); out(v);"
        ),
        early_return=matrices(f"{EACH} {{ DOT out(s); if (s % 50 == 0) return; }}"),
        early_break=matrices(
            "FOR(i, 16) { FOR(j, 16) { DOT c[i][j] = s; } if (c[i][0] % 5 == 0) break; } WRITE_C"
        ),
        never_resumed=matrices(
            "FOR(i, 16) { FOR(j, 16) { DOT c[i][j] = s; } if (i == 5) while (1) out(in() + c[9][3]); }"
        ),
        guarded_division=matrices(
            "FOR(i, 16) { int s = 0;"
            " FOR(k, 16) s += a[i][k] * (b[0][k] & 1 ? 999 / (b[0][k] & 1) : 0); out(s); }"
        ),
        count_that_the_nest_changes=matrices(
            "int n = in() & 1; FOR(i, 16) { int s = 0, e = b[0][n] & 15;"
            " FOR(k, e) s += a[i][k] * a[k][i]; out(s); b[0][n] = s; }"
        ),
        local_array_starts_afresh=matrices(
            "FOR(t, 3) { int32_t w[16] = {100000000, -5}; FOR(i, 16)"
            " FOR(k, 16) w[i] += (int32_t)a[i][k] * b[t][k];"
            " FOR(i, 16) { out(w[i]); out(w[i] >> 16); } }"
        ),
    ),
)
def test_no_tempting_rewrite_changes_a_value(text):
    assert any(offloaded(text).run().output)


def test_a_tiny_product_is_not_worth_its_commands():
    found = offloaded(signal("out(x[0] * h[0]); int s = 0; FOR(k, 2) s += x[k] * h[k]; out(s);"))
    assert not found.lifted
    assert re.search(r"cores are faster: about \d+ ns against \d+", found.notes)


def test_a_full_scratchpad_is_named():
    found = offloaded(matrices("FOR(i, 16) FOR(j, 16) { DOT out(s); }"), chip_with(scratchpad=700))
    assert found.run().multiplies
    assert re.search(r"it needs 256 words of scratchpad, and \d+ are free", found.notes)


def test_a_scratchpad_too_small_for_any_array():
    found = offloaded(matrices(PRODUCT), chip_with(scratchpad=1, accumulators=1))
    assert not found.run().commands
    assert "scratchpad" in found.notes

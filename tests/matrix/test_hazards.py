"""Programs on the edge of what may be lifted, each with its own way to go wrong."""

import pytest

from tests.matrix.kit import EACH, cases, matrices, noise, offloaded, signal, whole

TABLE = "const int C[16] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3};"


@pytest.mark.parametrize(
    "text",
    **cases(
        moving_average=matrices(f"{EACH} b[0][j] += a[i][j] - b[0][j] >> 2; WRITE(b[0], 16)"),
        fixed=matrices(f"{EACH} b[0][j] += (a[i][j] - b[0][j]) * 0.125; WRITE(b[0], 16)", "fix4_t"),
        in_a_factor=matrices(f"{EACH} b[0][j] += a[i][j] * (b[0][j] >> 3); WRITE(b[0], 16)"),
        in_a_subscript=signal("FOR(i, 16) FOR(k, 16) h[i] += x[k] * x[h[i] & 127]; WRITE(h, 16)"),
        in_a_condition=signal(
            "int n = in() & 1; FOR(k, 64) if (h[n] > 0) h[n] += x[k] * x[k + 1]; out(h[n]);"
        ),
        scattered=signal("FOR(k, 8) FOR(i, 8) h[i + k] += (h[i + k] >> 1) * x[8 * i + k]; WRITE(h, 16)"),
    ),
)
def test_an_addend_that_depends_on_the_sum_so_far(text):
    assert offloaded(text).run().output


@pytest.mark.parametrize(
    "body",
    **cases(
        within_the_sum="int n = in() & 7; FOR(k, 100) { y[h[n] & 63] += x[k] * x[k + 1]; h[n] = in(); }",
        after_the_sum="FOR(i, 12) { int r = h[i] & 63, s = 0; FOR(k, 99) y[r] += x[i + k] * x[k];"
        " FOR(k, 99) s += x[i + k] * x[i + k]; h[i] = s; }",
    ),
)
def test_a_subscript_of_the_target_that_the_nest_changes(body):
    assert any(offloaded(signal(f"{body} WRITE(y, 64) WRITE(h, 16)")).run().output)


def test_a_window_that_moves_with_the_outer_loop_has_a_constant_count():
    found = offloaded(
        matrices(
            "for (int y = 1; y < 15; y++) for (int x = 1; x < 15; x++) { int s = 0;"
            " for (int v = y - 1; v <= y + 1; v++) for (int u = x - 1; u <= x + 1;"
            " u++) s += a[v][u]; out(s); }"
        )
    )
    assert found.run().received == 196 and " x 9 by 9 x " in found.notes


@pytest.mark.parametrize(("type", "start"), [("int8_t", 200), ("uint8_t", 280), ("bool", 10)])
@pytest.mark.parametrize(
    "body",
    **cases(
        operand="FOR(t, 5) { FOR(k, 16) z[AT + k] = in() >> 17;"
        " FOR(i, 16) { int s = 0; FOR(k, 16) s += a[i][k] * z[AT + k]; out(s); } }",
        result="FOR(t, 5) { READ(b[0], 16) z[AT] = in();"
        " FOR(i, 16) { int j = 0; DOT z[AT + i] = s; } out(z[AT]); FOR(i, 16) out(z[AT + i]); }",
    ),
)
def test_subscripts_beyond_the_range_of_the_element_type(body, type, start):
    assert offloaded(matrices(body.replace("AT", str(start)), extra=f"{type} z[300];")).run().multiplies


@pytest.mark.parametrize(
    "body",
    **cases(
        lifted_out_of_different_loops="FOR(k, 16) { int s = 0, t = 0;"
        " FOR(n, 16) { int f = C[k * n % 16]; s += h[n] * f; t += x[n] * f; } out(t); h[k] = s; }",
        one_is_scattered=f"{EACH} {{ int f = C[(i + j) % 16]; h[i] += x[j] * f; y[i + j] += x[j] * f; }}",
    ),
)
def test_two_sums_that_share_a_table(body):
    assert offloaded(signal(f"{body} WRITE(y, 32) WRITE(h, 16)", extra=TABLE)).run().multiplies


@pytest.mark.parametrize(
    ("text", "words"),
    **cases(
        sizes_too_large=(
            whole(
                "int a[400];",
                "int m = in(), n = in(); FOR(i, m) FOR(j, n) { a[i * n + j] = in(); out(j); }"
                " FOR(i, 20) { int s = 0; FOR(k, 20) s += a[i * 20 + k] * a[k]; out(s); }",
            ),
            [300, 300, *noise(10)],
        ),
        later_rows_out_of_bounds=(
            whole(
                "int a[400], x[32];",
                "int n = in() & 31; READ(a, 400) READ(x, 32)"
                " FOR(i, n) { int s = 0; FOR(k, n) s += a[i * n + k] * x[k]; out(s + in()); }",
            ),
            [30, *noise(442)],
        ),
        later_divisor_is_zero=(
            signal("FOR(i, 16) { int s = 0; FOR(k, 99) s += x[k + i] * (1000 / h[i]); out(s + in()); }"),
            [*noise(128), *range(1, 13), 0, 0, 0, 0, *noise(10)],
        ),
        target_with_an_offset=(
            signal(
                "int n = in(); FOR(i, n) { int s = 0; FOR(k, 16) s += x[i + k] * h[k];"
                " y[i + 100] = s; out(in() + x[i] + y[i + 100]); } WRITE(y, 160)"
            ),
            [*noise(144), 1000, *noise(10)],
        ),
    ),
)
def test_the_input_ends_before_an_error_would_come(text, words):
    assert len(offloaded(text).run(words).output) == 10


def test_a_loop_that_never_ends_comes_before_an_error_would():
    text = whole(
        "int a[400], x[32];",
        "int n = in() & 31; READ(a, 400) READ(x, 32) FOR(i, n) { int s = 0;"
        " FOR(k, n) s += a[i * n + k] * x[k]; out(s); if (i == 1) while (1) out(in()); }",
    )
    assert len(offloaded(text).run([30, *noise(440)]).output) == 10


def test_a_final_sum_that_nothing_reads_is_not_lifted():
    found = offloaded(signal("int s = 0; FOR(i, 128) { y[i] = s; s += x[i]; } WRITE(y, 128)"))
    run = found.run()
    assert not run.multiplies or run.received <= 128, "cores would still add up every element"


def test_a_long_chain_of_values_that_are_each_read_twice():
    """There are 2 ** 40 paths along it."""
    assert (
        offloaded(signal(f"FOR(i, 16) {{ int v = in(); {'v += v << 3; ' * 40} out(v ^ h[i]); }}"))
        .run()
        .output
    )

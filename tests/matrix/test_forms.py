"""Each way to write matrix work goes to the tile whole, and gives the same output."""

import pytest

from simulator.tile.commands import Action
from tests.matrix.kit import EACH, PRODUCT, cases, matrices, noise, offloaded, signal, whole

TABLE = (
    "const fix2_t C[16] = {1, .92, .71, .38, 0, -.38, -.71, -.92, -1, -.92, -.71, -.38, 0, .38, .71, .92};"
)

PRODUCTS = cases(
    plain=matrices(PRODUCT),
    depth_outermost=matrices("FOR(k, 16) FOR(j, 16) FOR(i, 16) c[i][j] += a[i][k] * b[k][j]; WRITE_C"),
    backwards=matrices(f"{EACH} for (int k = 15; k >= 0; k--) c[15 - i][j] -= a[i][k] * b[k][j]; WRITE_C"),
    transposed=matrices(f"{EACH} FOR(k, 16) c[j][i] += a[k][i] * b[j][k]; WRITE_C"),
    cleared_first=matrices(
        "FOR(i, 16) { FOR(j, 16) b[i][j] = 0;"
        " FOR(k, 16) { int t = a[i][k]; FOR(j, 16) b[i][j] += t * a[k][j]; } } WRITE2(b, 16, 16)"
    ),
    while_loops=matrices(
        "int i = 0; do { int j = 16; while (j--) { DOT c[i][j] = s; } } while (++i != 16); WRITE_C"
    ),
    other_counters=matrices(
        "for (size_t i = 0; i < 16; i++) for (uint8_t j = 0; j < 16; j++)"
        " for (long k = 0; k < 16; k++) c[i][j] = c[i][j] + a[i][k] * b[k][j]; WRITE_C"
    ),
    flat=whole(
        "int a[91], b[143], c[77];",
        "READ(a, 91) READ(b, 143) FOR(i, 7) FOR(j, 11) FOR(k, 13)"
        " c[i * 11 + j] += a[i * 13 + k] * b[k * 11 + j]; WRITE(c, 77)",
    ),
    flat_with_a_size_from_input=whole(
        "int a[256], b[256], c[256];",
        "int n = in() & 3 | 12; READ(a, n * n) READ(b, n * n) FOR(i, n) FOR(k, n) FOR(j, n)"
        " c[i * n + j] += a[i * n + k] * b[k * n + j]; WRITE(c, n * n)",
    ),
    zeros_skipped=matrices(
        "FOR(i, 16) FOR(k, 16) { int t = a[i][k]; if (t == 0) continue; FOR(j, 16) c[i][j] += t * b[k][j]; }"
        " WRITE_C"
    ),
    running_subscripts=whole(
        "int a[144], b[144];",
        "READ(a, 144) READ(b, 144) FOR(i, 12) FOR(j, 12) { int s = 0, p = i * 12, q = j;"
        " FOR(k, 12) { s += a[p++] * b[q]; q += 12; } out(s); }",
    ),
    helper_for_rows=matrices(
        f"{EACH} out(dot(a[i], b[j], 16));",
        extra="int dot(int x[], int y[], int n) { int s = 0; FOR(k, n) s += x[k] * y[k]; return s; }",
    ),
    helper_that_adds=matrices(
        "FOR(i, 16) FOR(k, 16) add(a[i][k], b[k], c[i]); WRITE_C",
        extra="void add(int t, int x[], int y[]) { FOR(j, 16) y[j] += t * x[j]; }",
    ),
    scaled=matrices(
        f"int alpha = in(), beta = in(); READ2(c, 16, 16) {EACH} {{ c[i][j] *= beta;"
        " FOR(k, 16) c[i][j] += alpha * a[i][k] * b[k][j]; } WRITE_C"
    ),
    unrolled=matrices(
        f"{EACH} {{ int s = 0, t = 0; for (int k = 0; k < 16; k += 2)"
        " { s += a[i][k] * b[k][j]; t += a[i][k + 1] * b[k + 1][j]; } out(s + t); }"
    ),
    blocked=matrices(
        "FOR(I, 4) FOR(K, 4) for (int i = 4 * I; i < 4 * (I + 1); i++) FOR(j, 16)"
        " for (int k = 4 * K; k < 4 * K + 4; k++) c[i][j] += a[i][k] * b[k][j]; WRITE_C"
    ),
    triangular=matrices(
        f"{EACH} {{ int s = 0; for (int k = i; k < 16; k++) s += a[i][k] * b[k][j]; out(s); }}"
    ),
    half_of_the_results=matrices("FOR(i, 16) FOR(j, i + 1) { DOT out(s); }"),
    matrix_vector=matrices("FOR(i, 16) { int s = 0; FOR(k, 16) s += a[i][k] * b[3][k]; out(s); }"),
    outer=matrices(f"{EACH} out(a[0][i] * b[0][j]);"),
    three_factors=matrices(f"int s = 0; {EACH} s += b[0][i] * a[i][j] * b[0][j]; out(s);"),
    batched=matrices(
        "FOR(n, 4) FOR(i, 4) FOR(j, 16) { int s = 0;"
        " FOR(k, 4) s += a[4 * n + i][k] * b[4 * n + k][j]; out(s); }"
    ),
    input_as_a_factor=signal("FOR(i, 24) { int s = 0; FOR(k, 32) s += in() * x[k]; y[i] = s; } WRITE(y, 24)"),
    bias_and_relu=matrices(f"{EACH} {{ DOT s += a[0][j]; out(s > 0 ? s >> 3 : 0); }}"),
    either=matrices(f"either {{ {PRODUCT} }} or {{ {PRODUCT} }}"),
    loops_of_2016=matrices("for (i from 0 to 16) { for (j from 0 to 16) { DOT out(s); } }"),
)
WIDTHS = cases(
    fixed=matrices(f"{EACH} FOR(k, 16) c[i][j] += a[i][k] * b[k][j]; WRITE_C", "fix4_t"),
    fixed_and_scaled=matrices(f"{EACH} FOR(k, 16) c[i][j] += 0.3 * a[i][k] * b[k][j]; WRITE_C", "fix4_t"),
    each_product_shifted=matrices(
        f"{EACH} {{ int s = 0; FOR(k, 16) s += (int32_t)a[i][k] * b[k][j] >> 15; out(s); }}", "int16_t"
    ),
    rounded=matrices(
        f"{EACH} {{ int32_t s = 128; FOR(k, 16) s += (int32_t)a[i][k] * b[k][j]; c[i][j] = s >> 8; }} WRITE_C"
    ),
    both_halves=matrices(
        f"{EACH} {{ int32_t s = 0; FOR(k, 16) s += (int32_t)a[i][k] * b[k][j]; out(s >> 16); out(s); }}"
    ),
    wide_elements=matrices(
        f"{EACH} FOR(k, 16) w[i][j] += a[i][k] * b[k][j]; {EACH} {{ out(w[i][j]); out(w[i][j] >> 16); }}",
        "int8_t",
        "int32_t w[16][16];",
    ),
    zero_points=matrices(
        f"{EACH} {{ int32_t s = 0; FOR(k, 16) s += (a[i][k] - 128) * (b[k][j] - 3); out(s >> 8); }}",
        "uint8_t",
    ),
    **{
        f"wraps_to_{type}": matrices(f"{EACH} FOR(k, 16) c[i][j] += a[i][k] * b[k][j]; WRITE_C", type)
        for type in ("int8_t", "uint8_t", "int16_t", "uint16_t", "unsigned")
    },
    **{
        f"{type}_shifted_by_{places}": matrices(
            f"FOR(i, 16) {{ {type} s = 0; FOR(k, 16) s += ({type})a[i][k] * b[0][k];"
            f" out((int32_t)s < 0 ? 1 : s >> {places}); }}"
        )
        for type in ("int32_t", "uint32_t")
        for places in (13, 15, 19)
    },
)
REPURPOSED = cases(
    strided_filter=signal("FOR(n, 56) { int s = 0; FOR(k, 16) s += h[k] * x[2 * n + 15 - k]; out(s); }"),
    causal_filter=signal("FOR(n, 128) { int s = 0; FOR(k, 16) if (n >= k) s += h[k] * x[n - k]; out(s); }"),
    ended_early=signal(
        "FOR(n, 128) { int s = 0; for (int k = 0; k < 16 && k <= n; k++) s += h[k] * x[n - k]; out(s); }"
    ),
    between_extremes=signal(
        "FOR(n, 143) { int s = 0, first = n > 127 ? n - 127 : 0, last = n < 15 ? n : 15;"
        " for (int k = first; k <= last; k++) s += h[k] * x[n - k]; out(s); }"
    ),
    unsigned_test=signal(
        "FOR(n, 128) { int s = 0; FOR(k, 16) if ((unsigned)(n - k) < 100) s += h[k] * x[n - k]; out(s); }"
    ),
    phase_counter=signal(
        "FOR(k, 16) { int s = 0, p = 0; FOR(n, 16) { s += x[n] * h[p]; p = p + k & 15; } out(s); }"
    ),
    padded_by_a_helper=signal(
        "FOR(n, 128) { int s = 0; FOR(k, 16) s += h[k] * at(n + k - 8); out(s); }",
        extra="int at(int i) { if (i < 0 || i >= 128) return 0; return x[i]; }",
    ),
    circular=signal("FOR(n, 100) { int s = 0; FOR(k, 16) s += h[k] * x[(n - k + 100) % 100]; out(s); }"),
    scattered=signal("FOR(n, 128) FOR(k, 16) y[n + k] += h[k] * x[n]; WRITE(y, 160)"),
    upsampled=signal("FOR(n, 64) FOR(k, 16) y[2 * n + k] += h[k] * x[n]; WRITE(y, 160)"),
    in_place=signal("FOR(n, 112) { int s = 0; FOR(k, 16) s += h[k] * x[n + k]; x[n] = s; } WRITE(x, 128)"),
    autocorrelation=signal("FOR(lag, 32) { int s = 0; FOR(i, 128 - lag) s += x[i] * x[i + lag]; out(s); }"),
    padded_image=matrices(
        "FOR(y, 8) FOR(x, 8) { int s = 0; FOR(v, 3) FOR(u, 3) { int r = 2 * y + v - 1, q = 2 * x + u - 1;"
        " if (r < 0 || r >= 16 || q < 0 || q >= 16) continue; s += a[r][q] * b[v][u]; } out(s); }"
    ),
    stencil=matrices(
        "for (int y = 1; y < 15; y++) for (int x = 1; x < 15; x++)"
        " c[y][x] = a[y - 1][x] + a[y + 1][x] + a[y][x - 1] + a[y][x + 1] - 4 * a[y][x]; WRITE_C"
    ),
    pooling=matrices(
        "FOR(y, 8) FOR(x, 8) { int s = 0; FOR(v, 2) FOR(u, 2) s += a[2 * y + v][2 * x + u]; out(s >> 2); }"
    ),
    fourier=signal(
        "FOR(k, 16) { fix2_t re = 0, im = 0;"
        " FOR(n, 16) { re += h[n] * C[k * n % 16]; im += h[n] * C[k * n + 4 & 15]; } out(re); out(im); }",
        "fix2_t",
        TABLE,
    ),
    row_sums=matrices("FOR(i, 16) { int s = 0; FOR(j, 16) s += a[i][j]; out(s); }"),
    column_sums=matrices(f"{EACH} c[0][j] += a[i][j]; WRITE(c[0], 16)"),
    prefix_sums=signal("FOR(i, 128) { int s = 0; FOR(j, i + 1) s += x[j]; out(s); }"),
    running_sum=signal("int s = 5; @mxu FOR(i, 128) { s += x[i]; out(s); }"),
    distances=matrices(
        f"{EACH} {{ int s = 0; FOR(k, 16) {{ int d = a[i][k] - b[j][k]; s += d * d; }} out(s); }}"
    ),
    fixed_distances=matrices(
        f"{EACH} {{ fix4_t s = 0; FOR(k, 8) {{ fix4_t d = a[i][k] - b[j][k]; s += d * d; }} out(s); }}",
        "fix4_t",
    ),
)


def assert_one_lift(text):
    found = offloaded(text)
    run = found.run()
    assert found.lifted and run.multiplies and any(run.output)
    assert "repeated on each turn" not in found.notes
    assert all(it.action is Action.STORE for it in run.late)
    assert run.received <= 2 * len(run.output), "only results may come back to cores"


@pytest.mark.parametrize("text", **PRODUCTS)
def test_products(text):
    assert_one_lift(text)


@pytest.mark.parametrize("text", **WIDTHS)
def test_every_width_wraps_as_on_cores(text):
    assert_one_lift(text)


@pytest.mark.parametrize("text", **REPURPOSED)
def test_work_that_does_not_look_like_a_product(text):
    assert_one_lift(text)


def test_prefix_sums_in_place():
    run = offloaded(signal("@mxu for (int i = 1; i < 128; i++) x[i] += x[i - 1]; WRITE(x, 128)")).run()
    assert run.multiplies and run.received <= 129  # the results, and the start of the sum


def test_a_product_has_the_values_of_its_definition():
    words = noise(512)
    a, b = words[:256], words[256:]
    sums = [sum(a[16 * i + k] * b[16 * k + j] for k in range(16)) for i in range(16) for j in range(16)]
    assert offloaded(matrices(PRODUCT)).run(words).output == [(s + 2**17) % 2**18 - 2**17 for s in sums]


@pytest.mark.parametrize("extreme", [-(2**17), 2**17 - 1])
@pytest.mark.parametrize("name", ["fixed", "both_halves", "wraps_to_uint16_t", "each_product_shifted"])
def test_the_largest_words(name, extreme):
    offloaded(dict(zip(WIDTHS["ids"], WIDTHS["argvalues"], strict=True))[name]).run([extreme] * 512)

"""Whole builds on the simulator, with junk in memory, cores at random speeds and input that is cut off."""

import pytest

from chlorophyll.driver import Options, build
from chlorophyll.ir.interpreter import interpret
from simulator.run import simulate
from tests.matrix.kit import CHIP, PRODUCT, TILE, cases, chip_with, matrices, noise, parsed, signal, whole
from tests.matrix.test_choices import SIZED, sized_input

LAYERS = whole(
    "int8_t w[12][16], v[6][12], x[16], h[12];",
    "READ2(w, 12, 16) READ2(v, 6, 12) while (1) { READ(x, 16)"
    " FOR(i, 12) { int32_t s = 0; FOR(k, 16) s += w[i][k] * x[k]; s >>= 7; h[i] = s < 0 ? 0 : s; }"
    " FOR(i, 6) { int32_t s = 0; FOR(k, 12) s += v[i][k] * h[k]; out(s >> 4); } }",
)
WIDE = matrices(
    "FOR(i, 16) FOR(j, 16) { int32_t s = 0;"
    " FOR(k, 16) s += (int32_t)a[i][k] * b[k][j]; out(s >> 16); out(s); }"
)
CAUSAL = signal("FOR(n, 128) { int s = 0; FOR(k, 16) if (n >= k) s += h[k] * x[n - k]; out(s); }")
SCATTERED = signal("FOR(n, 128) FOR(k, 16) y[n + k] += h[k] * x[n]; WRITE(y, 160)", "fix4_t")
IN_STEP = signal(
    "while (1) { int z[16]; FOR(k, 8) z[2 * k] = in();"
    " FOR(i, 8) { int s = 0; FOR(k, 16) s += x[16 * i + k] * z[k]; out(s + in()); } }"
)
SIZES = [
    word for size in [(5, 12, 7), (1, 1, 1), (0, 3, 2), (2, 2, 0), (12, 3, 12)] for word in sized_input(*size)
]


@pytest.mark.parametrize(
    ("text", "words", "chip"),
    **cases(
        product=(matrices(PRODUCT), noise(512), CHIP),
        layers=(LAYERS, noise(264 + 64), CHIP),
        wide=(WIDE, noise(512), CHIP),
        causal=(CAUSAL, noise(144), CHIP),
        scattered=(SCATTERED, noise(144), CHIP),
        outputs_between_inputs=(IN_STEP, noise(144 + 64), CHIP),
        both_versions=(SIZED, SIZES, CHIP),
        small_tile=(matrices(PRODUCT), noise(512), chip_with(ports=TILE.ports[:3], accumulators=4, queue=2)),
    ),
)
def test_the_image_gives_the_output_of_the_source(text, words, chip):
    program = parsed(text)
    built = build(program, Options(chip))
    assert built.tile_listing and not built.verdict.doubts
    result = simulate(built.image, words)
    assert result.output == interpret(program, words) and result.tiles[0].products
    for seed, length in enumerate([len(words), len(words), len(words) - 1, len(words) - 21, 70, 0]):
        assert simulate(built.image, words[:length], seed=seed).output == interpret(program, words[:length])

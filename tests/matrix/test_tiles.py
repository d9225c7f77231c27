"""Arrays stay in the scratchpad, and the commands suit the tile that the chip has."""

import re
from dataclasses import replace

import pytest

from chlorophyll.ir import Block, Program
from chlorophyll.verify.nests import try_nests
from chlorophyll.verify.trials import Refuted
from simulator.tile.commands import COMMAND_PORT
from simulator.tile.description import channel
from tests.matrix.kit import CHIP, PRODUCT, TILE, cases, chip_with, matrices, offloaded, signal, whole

MULTIPLY = (
    "void multiply(int a[][16], int b[][16], int c[][16]) { FOR(i, 16) FOR(j, 16) { DOT c[i][j] = s; } }"
)
TWO_TILES = replace(
    CHIP, tiles=(replace(TILE, ports=TILE.ports[:4], scratchpad=900), replace(TILE, ports=TILE.ports[4:]))
)
MANY_STREAMS = signal(
    "FOR(n, 112) { int s = 0; FOR(k, 16) s += h[k] * x[n + k]; y[n] = s; }"
    " FOR(i, 90) { u[i] = x[i] ^ y[i]; v[i] = x[90 - i] & in(); } WRITE(u, 90) WRITE(v, 90)",
    extra="int u[90], v[90];",
)


def test_chained_products_never_leave_the_scratchpad():
    text = matrices(
        "multiply(a, b, c); multiply(c, a, b); multiply(b, c, a); WRITE2(a, 16, 16)", extra=MULTIPLY
    )
    run = offloaded(text).run()
    assert (run.sent, run.received) == (512, 256)


def test_weights_are_sent_once_for_any_number_of_vectors():
    text = matrices(
        "while (1) { READ(c[0], 16) FOR(j, 16) { int s = 0; FOR(k, 16) s += c[0][k] * a[k][j]; c[1][j] = s; }"
        " FOR(j, 16) { int s = 0; FOR(k, 16) s += c[1][k] * b[k][j]; out(s); } }"
    )
    found = offloaded(text)
    few, many = (found.run(list(range(512 + 16 * vectors))) for vectors in (1, 11))
    assert (many.sent - few.sent, many.received - few.received) == (160, 160)


@pytest.mark.parametrize(
    "fields",
    **cases(
        one_accumulator={"accumulators": 1},
        odd_accumulators={"accumulators": 50},
        small_scratchpad={"scratchpad": 330},
        oblong={"rows": 3, "columns": 5},
        three_ports={"ports": TILE.ports[:3]},
        four_ports={"ports": TILE.ports[:4]},
        **{f"queue_of_{length}": {"queue": length} for length in (1, 2, 3)},
    ),
)
def test_small_tiles(fields):
    assert offloaded(MANY_STREAMS, chip_with(**fields)).run().multiplies


@pytest.mark.parametrize("dataflow", ["output", "weight"])
def test_a_tile_with_one_dataflow(dataflow):
    run = offloaded(MANY_STREAMS, chip_with(dataflows=(dataflow,))).run()
    assert {it.weight_stationary for it in run.multiplies} == {dataflow == "weight"}


def test_a_tile_with_two_ports_is_left_alone():
    found = offloaded(matrices(PRODUCT), chip_with(ports=TILE.ports[:2]))
    assert not found.offer.listing and "needs a tile with 3 ports" in found.notes


def test_a_second_tile_takes_what_the_first_cannot_hold():
    text = matrices(
        f"{PRODUCT}\nREAD2(d, 16, 16) READ2(e, 16, 16)\n"
        "FOR(i, 16) FOR(j, 16) { int s = 0; FOR(k, 16) s += d[i][k] * e[k][j]; out(s); }",
        extra="int d[16][16], e[16][16];",
    )
    found = offloaded(text, TWO_TILES)
    assert len(found.run().output) == 512 and len(found.lifted) == 2
    assert "// tile 0 holds" in found.offer.listing and "// tile 1 holds" in found.offer.listing


def test_the_listing_names_arrays_lines_and_commands():
    text = """int a[8][8], x[8];
void main() {
  for (int i = 0; i < 8; i++) for (int k = 0; k < 8; k++) a[i][k] = in();
  for (int k = 0; k < 8; k++) x[k] = in();
  for (int i = 0; i < 8; i++) {
    int s = 0;
    for (int k = 0; k < 8; k++) s += a[i][k] * x[k];
    out(s);
  }
}"""
    found = offloaded(text)
    lines = found.offer.listing.splitlines()
    assert {"//   word[0]: a, 64 x i18", "//   word[64]: x, 8 x i18"} <= set(lines)
    assert "// case.cl:7: for (int k = 0; k < 8; k++) s += a[i][k] * x[k];" in lines
    commands = [line for line in lines if line and not line.startswith("//")]
    assert commands[0] == "load word[i] from port 7 for i<64"
    assert [line.split()[0] for line in commands] == [it.action.name.lower() for it in found.run().commands]
    (nest,) = found.lifted
    assert re.match(r"case.cl:5:3: tile\n  line 7: (8 x 8 by 8 x 1|1 x 8 by 8 x 8) product", str(nest))


def test_the_listing_shows_words_that_cores_compute():
    text = whole("int x[99];", "int n = in(), s = 0; READ(x, n) @mxu FOR(k, n) s += x[k] * x[k]; out(s);")
    assert re.search(r"(?m)^ +multiply .* for i<\$\d+\+1$", offloaded(text).offer.listing)


def test_validation_refutes_every_damaged_word_of_a_multiply():
    found = offloaded(matrices("FOR(i, 16) FOR(j, 16) { DOT c[i][j] = s; } WRITE_C"))
    assert try_nests(found.source, found.offer.program, CHIP.tiles) == 3
    ops, run = found.offer.program.main.ops, found.run()
    places = [at for at, op in enumerate(ops) if op.port == channel(0, COMMAND_PORT)]
    start = sum(len(it.words) for it in run.commands[: run.commands.index(run.multiplies[0])])
    damaged = places[start + 1 : start + len(run.multiplies[0].words)]
    assert len(damaged) == 15
    for at in damaged:
        wrong = replace(ops[at], args=(ops[at].args[0] ^ 1,))
        with pytest.raises(Refuted, match="on a made-up input"):
            try_nests(found.source, Program(Block(ops=(*ops[:at], wrong, *ops[at + 1 :]))), CHIP.tiles)

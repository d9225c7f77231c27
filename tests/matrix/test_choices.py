"""`@mxu`, `@grid`, schedules, estimates and tests at run time choose the side."""

import pytest

from chlorophyll.source import CompileError
from chlorophyll.tune.steps import Call
from simulator.chip import load_chip
from tests.matrix.kit import PRODUCT, cases, chip_with, matrices, noise, offers, offloaded, signal, whole

TINY = "int s = 0; {} FOR(k, 2) s += x[k] * h[k]; out(s);"
SIZED = whole(
    "int a[12][12], b[12][12];",
    "while (1) { int m = in(), n = in(), d = in(); READ2(a, m, d) READ2(b, d, n)\n"
    "FOR(i, m) FOR(j, n) { int s = 0; FOR(k, d) s += a[i][k] * b[k][j]; out(s); } }",
)


def sized_input(m, n, depth):
    return [m, n, depth, *noise(max(depth, 0) * (max(m, 0) + max(n, 0)), seed=m)]


def wishing(**wishes):
    return [Call("offload", "rows", wishes)]


def test_a_large_product_is_offered_on_the_tile_first_and_then_on_the_grid():
    first, second = offers(matrices(PRODUCT))
    assert first.listing and not second.listing
    assert {nest.side for nest in second.nests} == {"grid"}
    assert any("without the tile" in note for nest in second.nests for note in nest.notes)


def test_mxu_takes_a_loop_that_does_not_pay():
    assert not offloaded(signal(TINY.format(""))).lifted
    found = offloaded(text := signal(TINY.format("@mxu")))
    assert found.run().multiplies and "as asked" in found.notes
    assert len(offers(text)) == 1


@pytest.mark.parametrize(
    "text",
    **cases(
        innermost=matrices("FOR(i, 16) { int s = 0; @mxu FOR(k, 16) s += a[i][k] * b[0][k]; out(s); }"),
        endless=matrices("@mxu while (1) { READ(a[0], 16) FOR(j, 16) { int i = 0; DOT out(s); } }"),
        within_grid=matrices("@grid FOR(i, 16) { @mxu FOR(j, 16) { DOT out(s); } }"),
    ),
)
def test_mxu_may_stand_on_any_loop_of_the_nest(text):
    found = offloaded(text)
    assert found.run().multiplies and "as asked" in found.notes


@pytest.mark.parametrize(
    ("body", "reason"),
    **cases(
        own_results=(
            "@mxu FOR(k, 16) FOR(i, 16) FOR(j, 16) a[i][j] += a[i][k] * a[k][j]; WRITE2(a, 16, 16)",
            "it reads elements of `a` that it also writes",
        ),
        no_sum=("@mxu READ(c[0], 16) WRITE_C", "it has no sum of products"),
        only_its_neighbour_can=(
            "FOR(i, 16) FOR(j, 16) { DOT int t = 0; @mxu FOR(k, 16) t ^= a[i][k]; out(s); out(t); }",
            "no plain sum",
        ),
    ),
)
def test_mxu_that_cannot_hold_is_an_error_at_its_loop(body, reason):
    with pytest.raises(CompileError, match=f"this loop cannot run on the tile: .*{reason}") as error:
        offers(text := matrices(body))
    assert "@mxu" in text.splitlines()[error.value.span.line - 1]
    assert error.value.hint == "remove `@mxu`"


def test_a_kept_call_is_named():
    text = matrices(f"{PRODUCT} show(1); show(in());", extra="void show(int x) { out(x * x); }")
    found = offloaded(text, steps=[Call("inline", "show", {"mode": "never"})])
    assert not found.offer.listing and "`show` stays a call" in found.notes


def test_each_call_of_a_helper_is_explained():
    helper = "void add(int m[][16], int v[], int w[]) { FOR(i, 16) FOR(k, 16) w[i] += m[i][k] * v[k]; }"
    found = offloaded(
        matrices("add(a, b[0], c[0]); add(a, b[1], b[1]); WRITE(c[0], 16) WRITE(b[1], 16)", extra=helper)
    )
    assert found.run().multiplies and "it reads elements of `b` that it also writes" in found.notes
    assert found.lifted


def test_mxu_is_ignored_on_a_chip_without_a_tile():
    (offer,) = offers(matrices(f"@mxu {PRODUCT}"), load_chip())
    assert not offer.listing and not any(op.uses_tile for op in offer.program.walk())


@pytest.mark.parametrize(
    "text",
    **cases(
        outermost=matrices(f"@grid {PRODUCT}"),
        innermost=matrices("FOR(i, 16) { int s = 0; @grid FOR(k, 16) s += a[i][k] * b[0][k]; out(s); }"),
        result_used_twice=matrices(
            "FOR(i, 16) { int s = 0; @grid FOR(k, 16) s += a[i][k] * b[0][k]; out(s ^ 1);"
            " c[0][i] = s; } WRITE_C"
        ),
        around_a_call=matrices(
            "@grid FOR(i, 16) FOR(j, 16) out(dot(i, j));", extra="int dot(int i, int j) { DOT return s; }"
        ),
        placed_sum=matrices("FOR(i, 16) { int@102 s = 0; FOR(k, 16) s += a[i][k] * b[0][k]; out(s); }"),
    ),
)
def test_grid_keeps_the_products_on_cores(text):
    found = offloaded(text)
    assert not found.run().multiplies and not found.lifted


def test_grid_leaves_the_other_sum_of_an_expression_to_the_tile():
    text = matrices(
        "FOR(i, 16) { int s = 0, t = 0; @grid FOR(k, 16) s += a[i][k] * b[0][k];"
        " FOR(k, 16) t += a[k][i] * b[1][k]; out(s + t); }"
    )
    assert len(offloaded(text).run().multiplies) == 1


def test_a_schedule_chooses_the_side():
    assert not offloaded(matrices(f"rows: {PRODUCT}"), steps=wishing(side="grid")).run().multiplies
    assert offloaded(signal(TINY.format("rows:")), steps=wishing(side="mxu")).run().multiplies


@pytest.mark.parametrize("dataflow", ["output", "weight"])
def test_a_schedule_chooses_the_dataflow(dataflow):
    run = offloaded(matrices(f"rows: {PRODUCT}"), steps=wishing(dataflow=dataflow)).run()
    assert {it.weight_stationary for it in run.multiplies} == {dataflow == "weight"}


def test_a_dataflow_that_the_tile_lacks_is_named():
    chip, steps = chip_with(dataflows=("output",)), wishing(side="mxu", dataflow="weight")
    with pytest.raises(CompileError, match="this tile cannot run weight-stationary"):
        offers(matrices(f"rows: {PRODUCT}"), chip, steps)


@pytest.mark.parametrize(("sums", "pieces"), [(256, 1), (64, 4), (16, 16), (4, 64)])
def test_a_schedule_sets_the_size_of_the_pieces(sums, pieces):
    assert len(offloaded(matrices(f"rows: {PRODUCT}"), steps=wishing(sums=sums)).run().multiplies) == pieces


def test_sizes_from_input_choose_a_version_at_run_time():
    found = offloaded(SIZED)
    assert "a test at run time keeps it on cores" in found.notes
    small, large = found.run(sized_input(1, 1, 1)), found.run(sized_input(12, 12, 12))
    assert len(small.output) == 1 and not small.multiplies
    assert len(large.output) == 144 and large.multiplies and large.received == 144


def test_every_size_is_right_in_one_run_whatever_came_before():
    counts = (12, -1, 1, 0, 2)
    sizes = [(m, n, depth) for m in counts for n in counts for depth in counts]
    run = offloaded(SIZED).run([word for size in sizes for word in sized_input(*size)])
    assert len(run.output) == sum(max(m, 0) * max(n, 0) for m, n, _ in sizes)


def test_mxu_leaves_one_version():
    found = offloaded(SIZED.replace("\nFOR(i, m)", "\n@mxu FOR(i, m)"))
    assert found.run(sized_input(1, 1, 1)).multiplies
    assert "a test at run time" not in found.notes


def test_flat_arrays_with_three_sizes_from_input_are_offered_on_the_tile_first():
    text = whole(
        "int a[144], b[144], c[144];",
        "int m = in(), n = in(), d = in(); READ(a, m * d) READ(b, d * n) FOR(i, m) FOR(j, n)"
        " { int s = 0; FOR(k, d) s += a[i * d + k] * b[k * n + j]; c[i * n + j] = s; } WRITE(c, m * n)",
    )
    run = offloaded(text).run(sized_input(12, 10, 11))
    assert offers(text)[0].listing and run.multiplies and run.received == 120

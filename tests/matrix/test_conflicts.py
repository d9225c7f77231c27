"""What the question "can these two accesses meet?" may rely on."""

from tests.matrix.kit import matrices, noise, offloaded


def test_a_bounds_check_that_the_input_does_not_last_for_keeps_no_rows_apart():
    """From turn 6 on, the store would reach into row 1, which turn 0 prints."""
    dot = "int s = 0; FOR(k, 16) s += a[i][k] * a[k][i];"
    found = offloaded(
        matrices(f"int n = in() & 15; FOR(i, 16) {{ {dot} b[0][i + n] = s; out(b[1][i] + in()); }}")
    )
    assert found.lifted
    assert len(found.run([*noise(512), 10, 1, 2, 3]).output) == 3

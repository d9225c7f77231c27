import json

import pytest

from chlorophyll.cli import main
from simulator.tile.description import array_cycles
from tools.measure_matrix import PROGRAMS

GEMM = ["sweep", str(PROGRAMS / "gemm.cl"), "--input", str(PROGRAMS / "gemm.1.in"), "-O0"]


def test_each_combination_gets_a_row_with_its_own_cycles(capsys):
    assert main([*GEMM, "--size", "4x4", "8x16", "--dataflow", "output", "--cycle-ps", "4000", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert [row["tile"] for row in rows] == ["4x4, output, 4000 ps", "8x16, output, 4000 ps"]
    assert [row["array_cycles"] for row in rows] == [
        array_cycles(*it, 32, 32, 32, False) for it in ((4, 4), (8, 16))
    ]
    assert [row["array_ns"] / row["array_cycles"] for row in rows] == [4, 4]
    assert rows[0]["ns"] > rows[1]["ns"]


def test_it_prints_a_table_and_draws_it(tmp_path, capsys):
    assert main([*GEMM, "--accumulators", "64", "--plot", str(tmp_path / "sweep.svg")]) == 0
    heading, row = capsys.readouterr().out.splitlines()
    assert heading.split()[:3] == ["tile", "ns", "ns/word"]
    assert row.startswith("64 sums ")
    assert "64 sums" in (tmp_path / "sweep.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--chip", "ga144"], "ga144 has no matrix tile"),
        (["--size", "0x8"], "0x8: tiles[0].rows: expected an integer from 1 to 256"),
        (["--scratchpad", *map(str, range(1, 300))], "299 combinations, and the limit is 200"),
    ],
)
def test_refusals(options, message, capsys):
    assert main([*GEMM, *options]) == 1
    assert message in capsys.readouterr().err

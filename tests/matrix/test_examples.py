"""The examples for the tile give their golden outputs, close to the rate of a port."""

import pytest

from chlorophyll.cli import main
from simulator.image import load_image
from simulator.run import simulate
from simulator.words import read_words
from tools.measure_matrix import PROGRAMS, ns_per_word, run

# Simulated nanoseconds for each word in or out. A core that only passes words on takes 12.4.
LIMITS = {
    "conv2d": 22,
    "correlate": 17,
    "dft": 24,
    "distances": 14,
    "gemm": 14,
    "gemm_flat": 15,
    "heat": 24,
    "layers": 24,
    "sized": 18,
}


@pytest.mark.parametrize("name", LIMITS)
def test_example(name, tmp_path, capsys):
    assert main([str(PROGRAMS / f"{name}.cl"), "--chip", "ga144-mx", "-o", str(tmp_path)]) == 0
    summary = capsys.readouterr().out
    assert "proved: all" in summary
    assert "tested: the tile's commands" in summary
    assert "multiply sum[" in (tmp_path / f"{name}.tile").read_text()
    image = load_image(tmp_path)
    assert ns_per_word(name, run(name, image)) <= LIMITS[name]
    words, meant = (read_words(PROGRAMS / f"{name}.2.{suffix}") for suffix in ("in", "out"))
    assert simulate(image, words, seed=1).output == meant

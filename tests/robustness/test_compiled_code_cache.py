"""Whatever state Numba's cache is in, the answer is right."""

import importlib.util
import subprocess
import sys

import pytest
from numba.core import caching

MODULE = "from simulator.jit import compiled\n@compiled\ndef answer():\n    return 0x12345678\n"
ANSWER = 0x12345678


@pytest.fixture
def run(tmp_path):
    """Loads the module afresh, and gives its answer and whether that came from the cache."""
    (tmp_path / "part.py").write_text(MODULE)

    def run():
        spec = importlib.util.spec_from_file_location("tests", tmp_path / "part.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module.answer(), bool(module.answer.stats.cache_hits)

    return run


@pytest.mark.parametrize(
    "suffix, damage",
    [
        ("nbi", lambda data: b""),
        ("nbi", lambda data: data[:-9]),
        ("nbc", lambda data: data[: len(data) // 2]),
        ("nbc", lambda data: data.replace(ANSWER.to_bytes(4, "little"), b"oops")),
    ],
)
def test_a_damaged_file_is_replaced(run, tmp_path, suffix, damage):
    assert run() == (ANSWER, False)
    [file] = tmp_path.glob(f"__pycache__/*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == [(ANSWER, False), (ANSWER, True)]


def test_nowhere_to_write(run, tmp_path, monkeypatch):
    (tmp_path / "__pycache__").write_text("a file stops even root from making the folder")
    for name in "HOME", "XDG_CACHE_HOME":
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    assert [run(), run()] == [(ANSWER, False)] * 2


def test_a_full_disk(run, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "save", fail)
    assert [run(), run()] == [(ANSWER, False)] * 2


def test_loading_imports_none_of_the_compiler(tmp_path):
    """The array needs Numba's runtime, which must be there all the same."""
    (tmp_path / "part.py").write_text("import numpy\n" + MODULE.replace("0x12345678", "numpy.arange(3)"))
    script = "import sys, part; print(part.answer(), 'numba.np.arraymath' in sys.modules)"
    said = [
        subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) for _ in range(2)
    ]
    assert said == ["[0 1 2] True\n", "[0 1 2] False\n"]

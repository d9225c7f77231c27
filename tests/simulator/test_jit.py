import subprocess
import sys

ENTRY = """from pathlib import Path
from simulator.jit import allow_calls, cached
import part
allow_calls(part.answer)
@cached(Path(part.__file__))
def entry():
    return part.answer()
print(entry(), len(entry.stats.cache_hits))
"""


def test_cache_is_used_until_another_file_changes(tmp_path):
    def run(answer):
        (tmp_path / "part.py").write_text(f"def answer():\n    return {answer}\n")
        return subprocess.check_output([sys.executable, "-B", tmp_path / "entry.py"], text=True).split()

    (tmp_path / "entry.py").write_text(ENTRY)
    assert [run(1), run(1), run(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]

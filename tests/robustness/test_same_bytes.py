"""Every file of a build is the same whatever the hash seed, the other builds running, and the cache."""

import os
import subprocess
import sys
from pathlib import Path

from chlorophyll.superopt.cache import FILE_NAME

ROOT = Path(__file__).parents[2]
SOURCE = """
int history[70];
int mix(int a, int b) { return a < b ? a * 5 + b : a ^ b >> 3; }
void main() {
  for (;;) {
    int x = in(), sum = 0;
    for (int i = 0; i < 4; i++) sum += mix(history[x + i & 63], x + i);
    history[x & 63] = sum;
    out(sum);
  }
}"""
# The spread mapping makes no calls, and this has too many of them to inline.
CALLS = "int f0(int x) { return x + in(); }" + "".join(
    f"int f{i + 1}(int x) {{ return f{i}(f{i}(x)); }}" for i in range(13)
)
BUILDS = [
    *((SOURCE, goal) for goal in ("time", "energy", "cores")),
    ("# 1 --> 203\n" + SOURCE.replace("int x", "int@1 x").replace("int a", "int@2 a"), "time"),
    (CALLS + "void main() { out(f13(0)); }", "cores"),
]
SCRIPT = f"""
from tools.digests import Case, digest
for source, goal in {BUILDS!r}:
    print(digest(Case(source, 0, 8, 18, goal, 1, False)))
"""


def test_same_bytes(tmp_path):
    def start(seed):
        environment = os.environ | {"PYTHONHASHSEED": str(seed), "CHLORC_CACHE": str(tmp_path)}
        command = [sys.executable, "-c", SCRIPT]
        return subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True)

    printed = [run.communicate()[0] for run in [start(1), start(2)]]  # at once, on one empty cache
    data = bytearray((tmp_path / FILE_NAME).read_bytes())
    data[4096::499] = bytes(len(data[4096::499]))  # some answers survive this
    (tmp_path / FILE_NAME).write_bytes(data)
    printed.append(start(3).communicate()[0])
    styles = [line.split()[0] for line in printed[0].splitlines()]
    assert len(styles) == len(BUILDS) and set(styles) == {"spread", "streamed"}
    assert printed[0] == printed[1] == printed[2]

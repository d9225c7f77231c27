"""Small programs with their answers. Each file in cases/ opens with `// in:` and `// out:` lines.

A file that has the line `// portable` gives the same output whatever the width of `int`.
"""

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    path: Path
    words: list[int]
    output: list[int]
    portable: bool

    def __str__(self):
        return self.path.stem


def _read(path):
    text = path.read_text()
    words, output = (
        [int(word) for line in re.findall(rf"^// {key}:(.*)", text, re.M) for word in line.split()]
        for key in ("in", "out")
    )
    return Case(path, words, output, "\n// portable\n" in text)


CASES = [_read(path) for path in sorted(Path(__file__).with_name("cases").glob("*.cl"))]

"""One small build for many tests. Its annotations fix where things are, and its text is hostile to HTML."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import chlorophyll

HOSTILE = """</script><script>alert("x")</script><!-- <img src=x onerror=alert(1)> &lt; $data \u2028\f é"""
MAIN, INCLUDED = "<b>'a'&$title.cl", "<!--<i>.h"
TEXT = (
    f"""\
#include "lib/{INCLUDED}"
# 1 --> 1
# 2 --> 101
int@2 table[16];
void main() {{
  while (1) {{
    int@1 x = in() +@1 3;  // {HOSTILE}
    table[x & 15] = slow(x);
    out(table[x + 1 & 15]);
  }}
}}
"""
    + "// padding\n" * 100
)
LIBRARY = """\
# 3 --> 102
int@3 slow(int@3 n) {
  for (int@3 i = 0; i < 300; i++)
    n = (n <<@3 1) ^@3 (n >>@3 3) ^@3 5;
  return n;
}
"""
INPUT = list(range(20, 0, -1))


def write_example(folder):
    (folder / "lib").mkdir(parents=True)
    (folder / "lib" / INCLUDED).write_text(LIBRARY)
    (folder / MAIN).write_text(TEXT, encoding="utf-8")
    return folder / MAIN


@cache
def example():
    """Its files are gone by the time that its page is made."""
    with TemporaryDirectory() as folder:
        return chlorophyll.compile_file(write_example(Path(folder)), effort=0, goal="energy")

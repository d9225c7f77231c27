"""Runs a program with gcc, as a second opinion where the width of `int` cannot matter."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

PRELUDE = """
#include <stdbool.h>
#include <stdint.h>
int scanf(const char *, ...), printf(const char *, ...);
void exit(int);
static int in(void) { int x; if (scanf("%d", &x) != 1) exit(0); return x; }
static void out(int x) { printf("%d\\n", (int)((unsigned)x << 14) >> 14); }
"""
FLAGS = ["-w", "-std=gnu11", "-fwrapv", "-fsigned-char"]


def run_with_gcc(text: str, words: Sequence[int]) -> list[int] | None:
    """None if a signal ends the run, as it does when the least `int32_t` is divided by -1."""
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, "program")
        subprocess.run(["gcc", *FLAGS, "-xc", "-", "-o", binary], input=PRELUDE + text, text=True, check=True)
        done = subprocess.run([binary], input=" ".join(map(str, words)), capture_output=True, text=True)
    return [int(word) for word in done.stdout.split()] if done.returncode >= 0 else None

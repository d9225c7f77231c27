"""Runs source text, through the interpreter or through gcc."""

import shutil
import subprocess

import pytest

from chlorophyll.front import parse_program
from chlorophyll.ir.checker import check
from chlorophyll.ir.interpreter import interpret

needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")

PRELUDE = """
#include <stdbool.h>
#include <stdint.h>
int scanf(const char *, ...), printf(const char *, ...);
void exit(int);
static int in(void) { int x; if (scanf("%d", &x) != 1) exit(0); return x; }
static void out(int x) { printf("%d\\n", (int)((unsigned)x << 14) >> 14); }
"""


def run(text, words=(), defines=None):
    program = parse_program(text, "test.cl", defines)
    check(program)
    return interpret(program, words)


def run_with_gcc(text, words, folder):
    (folder / "test.c").write_text(PRELUDE + text)
    flags = ["-w", "-std=gnu11", "-fwrapv", "-fsigned-char"]
    subprocess.run(["gcc", *flags, "test.c", "-o", "test"], cwd=folder, check=True)
    done = subprocess.run([folder / "test"], input=" ".join(map(str, words)), capture_output=True, text=True)
    return [int(word) for word in done.stdout.split()]

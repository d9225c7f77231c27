"""Times each command and API call on a small and a large input, and prints a Markdown table of CPU seconds.

    python -m tools.time_commands

Each runs once, with an empty cache of searches. The small case also runs once beforehand, so that Numba's
compiling is not counted, nor are the API's imports. Long searches have tools of their own, and
`chlorc load` waits for its line.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from shutil import copy
from typing import Any, NamedTuple

import chlorophyll
from simulator.streams import read_stream
from tools.clock import cpu_seconds

PROGRAMS = Path(__file__).resolve().parents[1] / "programs"


class Case(NamedTuple):
    program: str
    words: int  # of input: the program's first input file, repeated
    few: int  # for runs that write every event
    matrix: str


SMALL = Case("biquad", 20, 20, "correlate")
LARGE = Case("gesture", 20_000, 200, "layers")

# In order, since later ones use the folders that earlier ones write.
COMMANDS = (
    "chlorc eval app.cl --input words",
    "chlorc app.cl",
    "chlorc run app.cl --input words -O0",
    "chlorc report out --input words",
    "chlorc tune app.cl --input few --print-space",
    "chlorc sweep matrix.cl --input matrix.in --size 8x8",
    "chlorsim out --input words",
    "chlorsim out --input words --profile",
    "chlorsim out --input words --commands continue",
    "chlorsim out --input few --trace trace",
    "chlorsim out --input few --vcd waves",
    "chlorsim out --disassemble",
    "chlorsim out/app.ga --input words",
)
SMALL_ONLY = (
    "chlorc --help",
    "chlorc --version",
    "chlorsim --help",
    "chlorc app.cl --chip ga144-eval -o board",
    "chlorsim board --input words",
    "chlorc superopt --code 'push 65536 pop - 1 + +'",
    "chlorc tune app.cl --input words --trials 2 --jobs 1",
)


def lay_out(case: Case) -> None:
    """Writes the files that the commands name into the current folder."""
    copy(PROGRAMS / f"{case.program}.cl", "app.cl")
    copy(PROGRAMS / "matrix" / f"{case.matrix}.cl", "matrix.cl")
    copy(PROGRAMS / "matrix" / f"{case.matrix}.1.in", "matrix.in")
    sample = read_stream(PROGRAMS / f"{case.program}.1.in")
    for name, count in ("words", case.words), ("few", case.few):
        Path(name).write_text("".join(f"{word}\n" for word in islice(cycle(sample), count)))
    Path("continue").write_text("continue\n")


def time_command(command: str) -> float:
    """Counts the processes that the command starts, too."""
    name, *arguments = shlex.split(command)
    start = cpu_seconds()
    program = Path(sys.executable).with_name(name)
    done = subprocess.run([program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"`{command}` failed:\n{done.stderr}")
    return cpu_seconds() - start


def time_calls() -> dict[str, float]:
    """A build or a run keeps what it has worked out, so each call pays only for what is new."""
    times = {}

    def timed(name: str, call: Callable[..., Any], *arguments: object) -> Any:
        start = cpu_seconds()
        result = call(*arguments)
        times[name] = cpu_seconds() - start
        return result

    words = read_stream("words")
    program = timed("parse_file", chlorophyll.parse_file, "app.cl")
    timed("Program.evaluate", program.evaluate, words)
    build = timed("Program.compile", program.compile)
    timed("Build.cores_of_line", build.cores_of_line, 1)
    timed("Build.html", build.html)
    timed("Build.save", build.save, "saved")
    run = timed("Build.run", build.run, words)
    timed("Run.bottleneck", getattr, run, "bottleneck")
    timed("Run.html", run.html)
    timed("Run.save", run.save, "saved")
    return times


def measure(case: Case, commands: tuple[str, ...], warm_up: bool) -> dict[str, float]:
    def last_of(job: Callable[[], Any]) -> Any:
        for _ in range(1 + warm_up):
            os.environ["CHLORC_CACHE"] = tempfile.mkdtemp(dir=folder)
            result = job()
        return result

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        lay_out(case)
        return {it: last_of(partial(time_command, it)) for it in commands} | last_of(time_calls)


def table(small: dict[str, float], large: dict[str, float]) -> Iterator[str]:
    yield "| Command or call | Small | Large |"
    yield "|---|--:|--:|"
    for name, seconds in small.items():
        yield f"| `{name}` | {_shown(seconds)} | {_shown(large[name]) if name in large else ''} |"
    yield "\n| File | Small | Large |"
    yield "|---|---|---|"
    yield f"| `app.cl` | `{SMALL.program}.cl` | `{LARGE.program}.cl` |"
    yield f"| `matrix.cl` | `{SMALL.matrix}.cl` | `{LARGE.matrix}.cl` |"
    yield f"| `words`, also for the calls | {SMALL.words:,} words | {LARGE.words:,} words |"
    yield f"| `few` | {SMALL.few:,} words | {LARGE.few:,} words |"


def _shown(seconds: float) -> str:
    return f"{seconds:.{3 if seconds < 0.1 else 2 if seconds < 1 else 1}f}"


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    small = measure(SMALL, COMMANDS + SMALL_ONLY, warm_up=True)
    print(*table(small, measure(LARGE, COMMANDS, warm_up=False)), sep="\n")


if __name__ == "__main__":
    main()

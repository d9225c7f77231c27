"""Compile time and memory as a program and its grid grow together: `python -m tools.growth 1 3 10`."""

import argparse
import math
import random
import resource

from chlorophyll.driver import Options, build
from chlorophyll.front import parse_program
from chlorophyll.ir.interpreter import interpret
from simulator.chip import Chip
from simulator.run import simulate
from tools.clock import cpu_seconds

TAPS = 80  # at scale 1, which takes about half of a GA144


def filter_source(taps: int) -> str:
    weights = ", ".join(map(str, random.Random(taps).choices(range(-60, 60), k=taps)))
    return f"""const int weight[] = {{{weights}}};
    int history[{taps}];
    void main() {{
      while (1) {{
        for (int i = {taps} - 1; i > 0; i--) history[i] = history[i - 1];
        history[0] = in();
        int sum = 0;
        for (int i = 0; i < {taps}; i++) sum += weight[i] * history[i];
        out(sum >> 8);
      }}
    }}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "scales", nargs="+", type=int, help="in rising order, since the peak of memory is kept"
    )
    words = random.Random(0).choices(range(-500, 500), k=200)
    print("| Taps | Grid | Cores | ns a sample | CPU s | Peak MB |\n|--:|---|--:|--:|--:|--:|")
    for scale in parser.parse_args().scales:
        chip = Chip("grown", round(8 * math.sqrt(scale)), round(18 * math.sqrt(scale)))
        program, start = parse_program(filter_source(TAPS * scale)), cpu_seconds()
        image = build(program, Options(chip)).image
        seconds, peak = cpu_seconds() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        result = simulate(image, words)
        if result.output != interpret(program, words):
            raise SystemExit(f"wrong output at scale {scale}")
        speed = f"{len(image.nodes)} | {result.ns / len(words):.0f}"
        print(
            f"| {TAPS * scale} | {chip.rows} x {chip.columns} | {speed} | {seconds:.1f} | {peak} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

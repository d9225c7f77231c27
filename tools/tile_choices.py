"""Measures how often the compiler picks the faster side for a nest: `python -m tools.tile_choices 0 100`.

Each seed gives one nest of a common kind, of any size from a few products up. It is built as written, with
`@mxu` and with `@grid`, and all three run on the same input, which is not the one that the compiler makes up.
"""

import json
import random
from collections.abc import Sequence
from pathlib import Path

from chlorophyll.driver import Build, Options, build
from chlorophyll.front import parse_program
from chlorophyll.ir.interpreter import interpret
from chlorophyll.source import CompileError
from simulator.chip import load_chip
from simulator.run import simulate
from tools.clock import cpu_seconds
from tools.fuzz import seed_parser

NEAR = 1.1
FRAMES = 12  # of a program that goes on until its input ends
SUM = "{{ T s = 0; for (int k = 0; k < K; k++) {}; out(s); }}"
ROWS, COLUMNS = "for (int i = 0; i < M; i++)", "for (int j = 0; j < N; j++)"
KINDS = {  # the shapes of `w`, which is read once, and of `x`; and the nest
    "product": ("M * K", "K * N", f"{ROWS} {COLUMNS} {SUM.format('s += w[i * K + k] * x[k * N + j]')}"),
    "vector": ("M * K", "K", f"{ROWS} {SUM.format('s += w[i * K + k] * x[k]')}"),
    "filter": ("K", "M * N + K", f"for (int i = 0; i < M * N; i++) {SUM.format('s += w[k] * x[i + k]')}"),
    "dot": ("K * N", "K * N", f"{COLUMNS} {SUM.format('s += w[j * K + k] * x[j * K + k]')}"),
    "rows": ("1", "M * K", f"{ROWS} {SUM.format('s += x[i * K + k]')}"),
    "outer": ("M", "N", f"{ROWS} {COLUMNS} out(w[i] * x[j]);"),
    "stencil": (
        "1",
        "M * N + 2",
        "for (int i = 0; i < M * N; i++) out(x[i] + x[i + 1] + x[i + 1] - x[i + 2]);",
    ),
    "distances": (
        "M * K",
        "N * K",
        f"{ROWS} {COLUMNS} {SUM.format('{ T d = w[i * K + k] - x[j * K + k]; s += d * d; }')}",
    ),
}


def generate(seed: int) -> tuple[str, str, list[int]]:
    """A name, a source in which SIDE stands before the nest, and an input."""
    dice = random.Random(f"choice {seed}")
    kind, type, endless = dice.choice([*KINDS]), dice.choice(["int", "int", "fix4_t"]), dice.random() < 0.5
    largest = dice.choice([3, 5, 8, 14])
    m, n, k = (dice.randint(2, largest) for _ in range(3))
    once, each, nest = KINDS[kind]
    frame = f"for (int i = 0; i < {each}; i++) x[i] = in();\nSIDE {nest}"
    source = f"""enum {{ M = {m}, N = {n}, K = {k} }};
typedef {type} T;
T w[{once}], x[{each}];
void main() {{
for (int i = 0; i < {once}; i++) w[i] = in();
{f"while (1) {{ {frame} }}" if endless else frame}
}}"""
    sizes = {it.name: it.size for it in parse_program(source, defines={"SIDE": ""}).arrays()}
    words = [dice.randint(-30000, 30000) for _ in range(sizes["w"] + sizes["x"] * (FRAMES if endless else 1))]
    return f"{kind} {type} {m}x{n}x{k}{' endless' * endless}", source, words


def measure(seed: int) -> dict[str, object]:
    name, source, words = generate(seed)
    options, meant = (
        Options(load_chip("ga144-mx")),
        interpret(parse_program(source, defines={"SIDE": ""}), words),
    )

    def built(side: str) -> Build:
        return build(parse_program(source, defines={"SIDE": side}), options)

    def ns(it: Build) -> float:
        result = simulate(it.image, words)
        assert result.output == meant, name
        return round(result.ns)

    start = cpu_seconds()
    chosen = built("")
    row = {"seed": seed, "nest": name, "seconds": round(cpu_seconds() - start, 1), "chosen": ns(chosen)}
    row |= {"side": "tile" if chosen.tile_listing else "grid", "grid": row["chosen"], "tile": None}
    if chosen.tile_listing:  # or else it is the very build that `@grid` gives
        row["grid"] = ns(built("@grid"))
    try:
        row["tile"] = ns(built("@mxu"))
    except CompileError as error:
        row["refusal"] = error.message
    return row


def main(arguments: Sequence[str] | None = None) -> None:
    parser = seed_parser("tile_choices", __doc__)
    parser.add_argument(
        "-o", dest="log", type=Path, default=Path("choices.jsonl"), help="resumed if it exists"
    )
    options = parser.parse_args(arguments)
    with options.log.open("a+", buffering=1) as log:
        log.seek(0)
        rows = {row["seed"]: row for row in map(json.loads, log)}
        for seed in range(options.first, options.end):
            if seed not in rows:
                rows[seed] = measure(seed)
                print(json.dumps(rows[seed]), file=log)
    chosen = [rows[seed] for seed in range(options.first, options.end)]
    far = [row for row in chosen if row["chosen"] > NEAR * min(row["grid"], row["tile"] or row["grid"])]
    print(*far, sep="\n")
    on_tile = sum(row["side"] == "tile" for row in chosen)
    print(
        f"{len(chosen) - len(far)} of {len(chosen)} are within 10% of the faster side; {on_tile} use the tile"
    )


if __name__ == "__main__":
    main()

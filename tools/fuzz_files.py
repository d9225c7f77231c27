"""Feeds damaged files of every kind to their readers: `python -m tools.fuzz_files 0 5000`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from tools.fuzz import FOLDER, seed_parser
from tools.fuzzing.garble import Garbler


def main(arguments: Sequence[str] | None = None) -> int:
    parser = seed_parser("fuzz_files", __doc__)
    parser.add_argument("-o", dest="folder", type=Path, default=FOLDER, help="for the failing files")
    options = parser.parse_args(arguments)
    options.folder.mkdir(parents=True, exist_ok=True)
    garbler, failed = Garbler(), 0
    for seed in range(options.first, options.end):
        suffix, data, failure = garbler.attempt(seed)
        if failure:
            failed += 1
            (options.folder / f"damaged{seed}{suffix}").write_bytes(data)
            (options.folder / f"damaged{seed}.txt").write_text(str(failure), errors="replace")
            print(f"{seed}: {failure.kind}", flush=True)
    print(f"{options.end - options.first - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

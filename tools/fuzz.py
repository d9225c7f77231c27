"""Tries seeded random programs, and shrinks those that fail: `python -m tools.fuzz 0 3000`."""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from tools.clock import cpu_seconds
from tools.fuzzing.cases import Case, random_case, random_nests
from tools.fuzzing.shrink import annotations, expressions, shrink, statements
from tools.fuzzing.trial import Failure, try_case

FOLDER = Path("fuzzed")
PASSED = "passed"


def seed_parser(tool: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m tools.{tool}", description=description)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("end", type=int, help="one past the last seed")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = seed_parser("fuzz", __doc__)
    add = parser.add_argument
    add("-o", dest="folder", type=Path, default=FOLDER, help="for the log and the failing cases")
    add("--shrink", metavar="N", type=int, default=300, help="the most edits tried on a case (default: 300)")
    add("--nests", action="store_true", help="try loop nests on a chip with a matrix tile instead")
    options = parser.parse_args(arguments)
    options.folder.mkdir(parents=True, exist_ok=True)
    seeds = range(options.first, options.end)
    verdicts = run(seeds, random_nests if options.nests else random_case, options.folder, options.shrink)
    failed = [seed for seed, verdict in verdicts if verdict != PASSED]
    print(f"{len(seeds) - len(failed)} passed, {len(failed)} failed", *failed)
    return 1 if failed else 0


def run(seeds: range, draw: Callable[[int], Case], folder: Path, tries: int) -> list[tuple[int, str]]:
    """Each seed's verdict. The log has a line for each, and seeds that it shows as passed are skipped."""
    with (folder / "log.tsv").open("a+", buffering=1) as log:
        log.seek(0)
        verdicts = {int(line.split("\t")[0]): line.rstrip().split("\t")[-1] for line in log}
        for seed in seeds:
            if verdicts.get(seed) == PASSED:
                continue
            case, start = draw(seed), cpu_seconds()
            failure = try_case(case)
            verdicts[seed] = failure.kind if failure else PASSED
            log.write(f"{seed}\t{cpu_seconds() - start:.2f}\t{verdicts[seed]}\n")
            if failure:
                print(f"{seed}: {failure.kind}", flush=True)
                _keep(folder, case, failure)
                _keep(folder, *shrunk(case, failure, tries))
    return [(seed, verdicts[seed]) for seed in seeds]


def shrunk(case: Case, failure: Failure, tries: int) -> tuple[Case, Failure]:
    if failure.kind in ("slow", "invalid"):  # one would take hours, and almost any edit keeps the other
        return case, failure
    failures = [failure]

    def fails(source: str) -> bool:
        found = try_case(replace(case, source=source))
        if found and found.kind == failure.kind:
            failures.append(found)
        return found is failures[-1]

    # Without its casts a program would differ under gcc for good reason.
    editors = [statements] if failure.kind == "gcc differs" else [statements, annotations, expressions]
    case = replace(case, portable=failure.kind == "gcc differs")
    return replace(case, source=shrink(case.source, fails, editors, tries)), failures[-1]


def _keep(folder: Path, case: Case, failure: Failure) -> None:
    (folder / f"{case.seed}.cl").write_text(case.to_text())
    (folder / f"{case.seed}.txt").write_text(str(failure))


if __name__ == "__main__":
    sys.exit(main())

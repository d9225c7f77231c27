"""Prints a digest of the files that each random program builds: `python -m tools.digests 0 100`.

Two runs must print the same, whatever their hash seeds and caches.
"""

import hashlib
import tempfile
from collections.abc import Sequence
from pathlib import Path

from chlorophyll.driver import Options, build
from chlorophyll.front import parse_program
from chlorophyll.report.folder import write_folder
from chlorophyll.source import CompileError
from tools.fuzz import seed_parser
from tools.fuzzing.cases import Case, random_case


def digest(case: Case) -> str:
    """A refusal must be the same too."""
    try:
        built = build(parse_program(case.source, "case.cl"), Options(case.chip, case.goal, case.effort))
    except CompileError as error:
        return f"refused {hashlib.sha256(str(error).encode()).hexdigest()}"
    with tempfile.TemporaryDirectory() as folder:
        write_folder(Path(folder), Path("case.cl"), built)
        data = b"".join(path.read_bytes() for path in sorted(Path(folder).iterdir()))
    return f"{built.mapping.style} {hashlib.sha256(data).hexdigest()}"


def main(arguments: Sequence[str] | None = None) -> None:
    options = seed_parser("digests", __doc__).parse_args(arguments)
    for seed in range(options.first, options.end):
        case = random_case(seed)
        print(seed, case.goal, digest(case), flush=True)


if __name__ == "__main__":
    main()

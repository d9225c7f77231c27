"""Prints a digest of the files that each random program builds: `python -m tools.digests 0 100`.

Two runs must print the same, whatever their hash seeds and caches.
"""

import hashlib
import tempfile
from collections.abc import Sequence
from pathlib import Path

from chlorophyll.driver import Options, build
from chlorophyll.front import Settings
from chlorophyll.report.compilation import Compilation
from chlorophyll.report.folder import Folder
from chlorophyll.report.sources import parse_source
from chlorophyll.source import CompileError
from tools.fuzz import seed_parser
from tools.fuzzing.cases import Case, random_case


def digest(case: Case) -> str:
    """A refusal must be the same too."""
    try:
        source = parse_source(case.source, "case.cl", {}, Settings())
        built = build(source.program, Options(case.chip, case.goal, case.effort))
    except CompileError as error:
        return f"refused {hashlib.sha256(str(error).encode()).hexdigest()}"
    with tempfile.TemporaryDirectory() as folder:
        Folder(Compilation(source, case.goal, built)).save(Path(folder))
        data = b"".join(path.read_bytes() for path in sorted(Path(folder).iterdir()))
    return f"{built.mapping.style} {hashlib.sha256(data).hexdigest()}"


def main(arguments: Sequence[str] | None = None) -> None:
    options = seed_parser("digests", __doc__).parse_args(arguments)
    for seed in range(options.first, options.end):
        case = random_case(seed)
        print(seed, case.goal, digest(case), flush=True)


if __name__ == "__main__":
    main()

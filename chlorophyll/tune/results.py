"""`chlorc tune list`, `export` and `import`."""

import argparse
from dataclasses import asdict
from pathlib import Path

from chlorophyll.report.replace import replace_files
from chlorophyll.tune.database import Database, compiler_version, default_path, export_results, read_results
from simulator.command import Fields, print_text
from simulator.errors import Fault


def manage(action: str, options: argparse.Namespace) -> Fields:
    database = Database(options.database or default_path())
    results = read_results(options.file) if action == "import" else database.results()
    stale = sum(it.compiler != compiler_version() for it in results)
    if action == "list":
        lines = [
            f"{it.source!r} on {it.chip_name!r} for {it.goal!r}: {it.gain:.2f} times better than the default"
            + ", by another version of chlorc" * (it.compiler != compiler_version())
            for it in results
        ]
    elif action == "export":
        if options.file.resolve() == database.path.resolve():
            raise Fault(f"{options.file}: this is the database itself")
        write_file(options.file, export_results(results).encode())
        lines = [f"results exported: {len(results)}"]
    else:
        lines = [f"results imported: {database.add(results)} of {len(results)}"]
        lines += [f"from another version of chlorc, and so not used by --tuned: {stale}"] * bool(stale)
    if not options.json:
        print_text("".join(f"{line}\n" for line in lines))
    return {"results": list(map(asdict, results))}


def write_file(path: Path, contents: bytes) -> None:
    """Whole or not at all."""
    try:
        replace_files(path.parent, {path.name: contents})
    except OSError as error:
        raise Fault(f"{path}: {error.strerror}") from None

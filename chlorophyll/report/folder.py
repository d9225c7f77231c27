"""The files of a build, and the few lines that describe it."""

import tempfile
from collections import Counter
from pathlib import Path

from chlorophyll.driver import Build
from chlorophyll.report.image import to_listing
from chlorophyll.report.page import to_page
from chlorophyll.source import CompileError
from simulator.image import IMAGE_FILE


def summarise(build: Build) -> str:
    mapping, chip = build.mapping, build.image.chip
    roles = Counter(core.role.split()[0] for core in mapping.cores.values())
    shares = ", ".join(f"{count} {role}" for role, count in sorted(roles.items()))
    fullest = max((len(core.code.ram) for core in mapping.cores.values()), default=0)
    lines = [
        f"cores: {len(mapping.cores)} of {len(chip.nodes)}" + (f" ({shares})" if shares else ""),
        f"words: {mapping.words}, at most {fullest} in a core",
        f"proved: {build.rewrites_proved} superoptimizer rewrites",
    ]
    if mapping.style == "streamed":
        lines.append("mapping: streamed through one core, which is small but slow")
    return "\n".join(lines)


def write_folder(folder: Path, source: Path, build: Build) -> None:
    """Writes every file in full before it replaces any, so a failure leaves the last build whole."""
    texts = {
        f"{source.stem}.ga": to_listing(build.mapping, build.image),
        "report.html": to_page(source.name, summarise(build), build.mapping, build.image.chip),
        IMAGE_FILE: build.image.to_json(),
    }
    if any((folder / name).resolve() == source.resolve() for name in texts):
        raise CompileError(f"the build would overwrite {source}", hint="choose another folder with -o")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as staging:
            for name, text in texts.items():
                Path(staging, name).write_text(text, encoding="utf-8", errors="replace")
            for name in texts:
                Path(staging, name).replace(folder / name)
    except OSError as error:
        raise CompileError(f"cannot write to {folder}: {error.strerror}") from None

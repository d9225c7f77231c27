"""The files of a build, and the few lines that describe it."""

from collections import Counter
from os.path import realpath
from pathlib import Path

from chlorophyll.driver import Build
from chlorophyll.report.image import to_listing
from chlorophyll.report.page import to_page
from chlorophyll.report.replace import replace_files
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
        f"superoptimizer: {build.rewrites_proved} rewrites, each proved",
        *build.verdict.lines(),
    ]
    if mapping.style == "streamed" and len(mapping.cores) > 1:
        lines.append("mapping: streamed through one core, which is small but slow")
    return "\n".join(lines)


def write_folder(folder: Path, source: Path, build: Build) -> None:
    """A failure or an interrupt leaves the last build whole."""
    texts = {
        f"{source.stem}.ga": to_listing(build.mapping, build.image),
        "report.html": to_page(source.name, summarise(build), build.mapping, build.image.chip),
        IMAGE_FILE: build.image.to_json(),
    }
    if any(realpath(folder / name) == realpath(source) for name in texts):
        raise CompileError(f"the build would overwrite {source}", hint="choose another folder with -o")
    try:
        replace_files(folder, texts)
    except OSError as error:
        raise CompileError(f"cannot write to {folder}: {error.strerror}") from None

"""The files of a build. The page lists the others with their digests, so the next build knows them again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from os.path import isfile, realpath
from pathlib import Path
from typing import TYPE_CHECKING

from chlorophyll.report.page import PAGE_FILE, Data, digest, read_build, to_page
from chlorophyll.report.replace import replace_files
from chlorophyll.source import CompileError
from simulator.board.protocol import uses_line
from simulator.board.stream import BOOT_FILE, boot_stream
from simulator.image import IMAGE_FILE, Image, load_image

if TYPE_CHECKING:
    from chlorophyll.report.compilation import Compilation


class Folder:
    """What a build writes, ready to be saved, with or without a run."""

    def __init__(self, compilation: Compilation) -> None:
        # These import the compiler, which adding a run to a saved page does not need.
        from chlorophyll.report.build_data import describe_build
        from chlorophyll.report.image import to_listing

        build, stem = compilation.build, compilation.source.main.stem
        texts = {
            f"{stem}.ga": to_listing(build.mapping, build.image),
            f"{stem}.tile": build.tile_listing,
            IMAGE_FILE: build.image.to_json(),
        }
        self._sources = list(compilation.source.files)
        self._files = {name: text.encode(errors="replace") for name, text in texts.items() if text}
        if uses_line(build.image):
            self._files[BOOT_FILE] = boot_stream(build.image)
        self.data = describe_build(compilation) | {
            "digests": {n: digest(it) for n, it in self._files.items()}
        }

    def save(self, folder: Path, run: Data | None = None) -> list[Path]:
        """A failure or an interrupt leaves the last build whole."""
        files = {PAGE_FILE: to_page(self.data, run).encode(), **self._files}
        sources = {realpath(source): source for source in self._sources}
        for name in files:
            if source := sources.get(realpath(folder / name)):
                raise CompileError(
                    f"the build would overwrite {source}", hint="choose another folder with -o"
                )
        stale = [path.name for path in _last_build(folder) if realpath(path) not in sources]
        _replace(folder, files, [name for name in stale if name not in files])
        return sorted(folder / name for name in files)


def open_build(folder: Path) -> tuple[Image, Data]:
    """The image in a folder, and its page's data."""
    if isfile(folder):
        hint = "give the folder that `chlorc FILE.cl -o FOLDER` wrote"
        raise CompileError(f"{folder} is not the folder of a build", hint=hint)
    image, build = load_image(folder / IMAGE_FILE), _saved_data(folder)
    if not build or build["digests"][IMAGE_FILE] != digest(image.to_json().encode()):
        cause = f"is not the page of {folder / IMAGE_FILE}" if (folder / PAGE_FILE).exists() else "is missing"
        raise CompileError(f"{folder / PAGE_FILE} {cause}", hint=f"build again: chlorc FILE.cl -o {folder}")
    return image, build


def save_run(folder: Path, build: Data, run: Data) -> None:
    if _saved_data(folder) != build:
        raise CompileError(f"the build in {folder} changed during the run", hint="add the run again")
    _replace(folder, {PAGE_FILE: to_page(build, run).encode()})


def _saved_data(folder: Path) -> Data | None:
    try:
        page = folder / PAGE_FILE
        return read_build(page.read_text(encoding="utf-8", errors="replace")) if page.is_file() else None
    except OSError:
        return None


def _last_build(folder: Path) -> list[Path]:
    """Its files that are still as it wrote them. One that the user has changed is the user's."""
    digests = build["digests"] if (build := _saved_data(folder)) else {}
    try:
        named = [path for path in sorted(folder.iterdir()) if path.name in digests and path.is_file()]
        return [path for path in named if digest(path.read_bytes()) == digests[path.name]]
    except OSError:
        return []


def _replace(folder: Path, files: Mapping[str, bytes], stale: Iterable[str] = ()) -> None:
    try:
        replace_files(folder, files, stale)
    except OSError as error:
        raise CompileError(f"cannot write to {folder}: {error.strerror}") from None

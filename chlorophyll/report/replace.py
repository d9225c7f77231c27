"""Replaces several files of a folder, all or none."""

import shutil
import signal
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path


def replace_files(folder: Path, texts: Mapping[str, str]) -> None:
    """Raises OSError with the old files in place. Other files in the folder are left alone."""
    folder.mkdir(parents=True, exist_ok=True)
    with _signals_held(), tempfile.TemporaryDirectory(dir=folder, prefix=".") as staging:
        for name, text in texts.items():
            Path(staging, name).write_text(text, encoding="utf-8", errors="replace")
        with ExitStack() as undo:
            for name in texts:
                target = folder / name
                old = shutil.copy2(target, Path(staging, f"old.{name}")) if target.is_file() else None
                Path(staging, name).replace(target)
                undo.callback(partial(shutil.move, old, target) if old else target.unlink)
            undo.pop_all()


@contextmanager
def _signals_held() -> Iterator[None]:
    """A request to stop takes effect afterwards."""
    held: list[int] = []
    endings = signal.SIGINT, signal.SIGTERM
    handlers = {ending: signal.signal(ending, lambda number, _: held.append(number)) for ending in endings}
    try:
        yield
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)
        for number in held:
            signal.raise_signal(number)

"""Replaces several files of a folder, all or none."""

import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path


def replace_files(folder: Path, files: Mapping[str, bytes], stale: Iterable[str] = ()) -> None:
    """Also removes the `stale` files, and leaves all others alone. Raises OSError with the old in place."""
    folder.mkdir(parents=True, exist_ok=True)
    with _signals_held(), tempfile.TemporaryDirectory(dir=folder, prefix=".") as staging:
        for name, data in files.items():
            Path(staging, name).write_bytes(data)
        with ExitStack() as undo:
            for name in files:
                target = folder / name
                old = shutil.copy2(target, Path(staging, f"old.{name}")) if target.is_file() else None
                Path(staging, name).replace(target)
                undo.callback(partial(shutil.move, old, target) if old else target.unlink)
            for name in stale:
                undo.callback(shutil.move, (folder / name).replace(Path(staging, name)), folder / name)
            undo.pop_all()


@contextmanager
def _signals_held() -> Iterator[None]:
    """A request to stop takes effect afterwards. Only the main thread is ever stopped by one."""
    held: list[int] = []
    endings = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {ending: signal.signal(ending, lambda number, _: held.append(number)) for ending in endings}
    try:
        yield
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)
        for number in held:
            signal.raise_signal(number)

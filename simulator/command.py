"""How `chlorsim` and `chlorc` start, print and end: with a message and a status, never a traceback."""

import argparse
import atexit
import gc
import json
import logging
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from simulator.errors import Fault
from simulator.terminal import discard, is_quiet, print_message

BAD_INPUT, BAD_USAGE, INTERNAL_FAULT, INTERRUPTED = 1, 2, 70, 130  # 70 is EX_SOFTWARE in sysexits.h
COLLECT_AFTER = 100_000  # new objects
COMPILING = "note: compiling to machine code with Numba. This takes some seconds, once for each kind of job."

Fields = Mapping[str, Any]  # of the one JSON object that `--json` prints


class Parser(argparse.ArgumentParser):
    """A command line with `--version` and `--json`. The description and examples keep their line breaks."""

    def __init__(
        self,
        prog: str,
        description: str,
        examples: str = "",
        json_help: str = "print the result, or the errors, as one JSON object",
    ) -> None:
        super().__init__(
            prog,
            description=description,
            epilog=examples and f"examples:\n{examples}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        self.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
        self.add_argument("--json", action="store_true", help=json_help)

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        options, extra = self.parse_known_args(args, namespace)
        if extra:
            is_input = "input" in options and not options.input and os.path.isfile(extra[0])
            advice = f"; if that is the input, write `--input {extra[0]}`" * is_input
            self.error(f"unrecognized arguments: {' '.join(extra)}{advice}")
        return options

    def error(self, message: str) -> NoReturn:
        print_message(f"{self.prog}: error: {message}\nhint: `{self.prog} --help` lists the options")
        self.exit(BAD_USAGE)

    def print_help(self, file: Any = None) -> None:
        self.exit(_print_only(self.format_help()))


def positive(kind: Callable[[str], float], below: float = 1e9) -> Callable[[str], float]:
    """The type of an option."""

    def positive_number(text: str) -> float:
        if not 0 < (number := kind(text)) < below:
            raise ValueError
        return number

    return positive_number


class _Version(argparse.Action):
    """Looks the version up only when asked, since that takes longer than all of `--help`."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        parser.exit(_print_only(f"{parser.prog.split()[0]} {version('chlorc')}\n"))


class FaultWithFields(Fault):
    """A fault after part of the result was made, which `--json` prints beside the error."""

    def __init__(self, message: str, fields: Fields) -> None:
        super().__init__(message)
        self.fields = fields


def run_command(
    job: Callable[[], Fields | None],
    located: tuple[type[Exception], ...] = (),
    as_json: bool = False,
    describe: Callable[[Any], list[Fields]] = lambda error: [{"message": str(error)}],
) -> int:
    """The exit status. An error of a `located` type is the user's, and its text is the whole message.

    With `as_json`, prints what the job returns, or `{"errors": [...]}`, which `describe` makes of a
    located error, beside the error's `fields` if it has any. Messages go to standard error either way.
    """
    # Collecting the many objects of Numba's imports, as they load and at exit, took a quarter of a short run.
    gc.set_threshold(COLLECT_AFTER)
    atexit.register(gc.freeze)

    def fail(status: int, text: str, errors: list[Fields], fields: Fields | None = None) -> int:
        print_message(text)
        if as_json:
            _print_only(json.dumps({**(fields or {}), "errors": errors}) + "\n")
        return status

    try:
        with _note_compiling():
            fields = job()
        if as_json and fields is not None:
            print_json(fields)
    except located as error:
        return fail(BAD_INPUT, str(error), describe(error), getattr(error, "fields", None))
    except Fault as fault:
        return fail(BAD_INPUT, f"error: {fault}", [{"message": str(fault)}], getattr(fault, "fields", None))
    except MemoryError:
        return fail(BAD_INPUT, "error: out of memory", [{"message": "out of memory"}])
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if _was_interrupted(error):
            return INTERRUPTED
        if sys.flags.dev_mode:
            raise
        request = _ask_for_report(error)
        return fail(INTERNAL_FAULT, request, [{"message": request}])
    return 0


def _print_only(text: str) -> int:
    """The exit status of a command that has nothing else to do."""

    def job() -> None:
        print_text(text)

    return run_command(job)


def print_text(text: str) -> bool:
    """Writes to standard output at once, so that a failure is seen here. False if the reader just left."""
    with _writing():
        print(text, end="", flush=True)
        return True
    return False


def print_bytes(data: bytes) -> bool:
    if sys.stdout is not None:
        with _writing():
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
            return True
    return False


def print_json(fields: Fields) -> None:
    print_text(json.dumps(fields) + "\n")


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):  # there the reader, such as `head`, has seen enough
            raise Fault(f"standard output: {error.strerror}") from None


class _CompilingNote(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not is_quiet():
            print_message(COMPILING)
        self.setLevel(logging.CRITICAL)  # once is enough


@contextmanager
def _note_compiling() -> Iterator[None]:
    """Listens through `logging`, since Numba's own events would need Numba to be imported first."""
    log, note = logging.getLogger("simulator.jit_cache"), _CompilingNote()
    log.setLevel(logging.INFO)
    log.addHandler(note)
    try:
        yield
    finally:
        log.removeHandler(note)


def _was_interrupted(error: BaseException) -> bool:
    """Numba turns an interrupt into a SystemError, and ctypes, under Z3, into an ArgumentError."""
    return "KeyboardInterrupt" in "".join(traceback.format_exception(error, limit=0))


def _ask_for_report(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    cause = traceback.format_exception_only(error)[0].splitlines()[0][:200]
    return (
        f"internal error at {Path(frame.filename).name}:{frame.lineno}: {cause}\n"
        "This is a fault in chlorc. Please report it, with the command and its files; "
        "PYTHONDEVMODE=1 shows the details."
    )

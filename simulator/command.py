"""How `chlorsim` and `chlorc` print and how they end: with a message and a status, never a traceback."""

import atexit
import gc
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from simulator.errors import Fault

BAD_INPUT, INTERNAL_FAULT, INTERRUPTED = 1, 70, 130  # 70 is EX_SOFTWARE in sysexits.h
COLLECT_AFTER = 100_000  # new objects


def run_command(job: Callable[[], None], located: tuple[type[Exception], ...] = ()) -> int:
    """The exit status. An error of a `located` type is the user's, and its text is the whole message."""
    # Collecting the many objects of Numba's imports, as they load and at exit, took a quarter of a short run.
    gc.set_threshold(COLLECT_AFTER)
    atexit.register(gc.freeze)
    try:
        job()
    except located as error:
        return _complain(str(error), BAD_INPUT)
    except Fault as fault:
        return _complain(f"error: {fault}", BAD_INPUT)
    except MemoryError:
        return _complain("error: out of memory", BAD_INPUT)
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if _was_interrupted(error):
            return INTERRUPTED
        if sys.flags.dev_mode:
            raise
        return _complain(_ask_for_report(error), INTERNAL_FAULT)
    return 0


def print_text(text: str) -> None:
    """Writes to standard output at once, so that a failure is seen here and not at exit."""
    try:
        print(text, end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit
        if not isinstance(error, BrokenPipeError):  # there the reader, such as `head`, has seen enough
            raise Fault(f"standard output: {error.strerror}") from None


def _complain(message: str, status: int) -> int:
    print(message, file=sys.stderr)
    return status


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

"""Puts the debugger, a trace and waveforms onto a run."""

import argparse
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TextIO

from simulator.board.protocol import uses_line
from simulator.board.stream import with_relays
from simulator.debug.breakpoints import read_core
from simulator.debug.driver import Driver, Hit
from simulator.debug.shell import Shell
from simulator.debug.trace import Trace
from simulator.debug.views import show_time
from simulator.debug.waves import Waves
from simulator.engine.state import Array, Machine, ticks
from simulator.errors import Fault
from simulator.image import Image
from simulator.result import Result, RunFault
from simulator.run import Drive
from simulator.terminal import Progress, print_message

MOST_EVENTS = 10_000_000  # unless --max-steps or --until bounds the run; a trace has about 1 GB by then


def run_watched(
    image: Image,
    options: argparse.Namespace,
    commands: TextIO | None,
    run: Callable[[Drive], Result],
    progress: Progress,
) -> Result:
    """`run` simulates with the `drive` that it is given."""
    image = with_relays(image) if uses_line(image) else image
    driver = Driver(image)
    with ExitStack() as stack:
        _record(driver, image, options, stack, progress)
        if commands is None or not image.nodes:
            return run(driver)
        return _debug(Shell(image, driver, commands), run, progress)


def _record(
    driver: Driver, image: Image, options: argparse.Namespace, stack: ExitStack, progress: Progress
) -> None:
    chosen = options.trace_cores
    names = {read_core(name.strip(), image) for name in chosen.split(",")} if chosen else set(image.nodes)
    watches, traced = driver.probe.watches, [name in names for name in sorted(image.nodes)]
    if options.trace:
        watches["traces_opcodes"] = traced
        driver.listeners.append(
            Trace(stack.enter_context(_File(options.trace)).write, image, driver.probe).hear
        )
    if options.vcd:
        watches["traces_ports"] = traced
        waves = Waves(stack.enter_context(_File(options.vcd)), image, names)
        stack.callback(waves.close)
        driver.listeners.append(waves.hear)
    if driver.listeners and not (options.max_steps or options.until):
        driver.listeners.append(_Limit(driver, progress).hear)


class _File:
    """A file whose errors name it. A reader that leaves a pipe early is no error."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __enter__(self) -> "_File":
        with self._checked():
            self._file = open(self._path, "w", encoding="utf-8")
        return self

    def __exit__(self, *_: object) -> None:
        with self._checked():
            self._file.close()

    def write(self, text: str) -> None:
        try:
            self._file.write(text)
        except OSError:
            with self._checked():
                raise

    def flush(self) -> None:
        with self._checked():
            self._file.flush()

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            with suppress(BrokenPipeError):
                yield
        except OSError as error:
            raise Fault(f"{self._path}: {error.strerror}") from None


class _Limit:
    """Keeps a program that never ends from filling the disk."""

    def __init__(self, driver: Driver, progress: Progress) -> None:
        self._driver, self._progress, self._events = driver, progress, 0

    def hear(self, machine: Machine, events: Array, changes: Array) -> None:
        self._events += len(events)
        if self._events > MOST_EVENTS:
            watches, self._driver.listeners = self._driver.probe.watches, []
            watches["traces_opcodes"] = watches["traces_ports"] = False
            self._progress.clear()
            print_message(
                f"warning: tracing stops at {show_time(self._driver.now)}, after {MOST_EVENTS:,} events\n"
                "hint: give --trace-cores, or lift the limit with --until or --max-steps"
            )


def _debug(shell: Shell, run: Callable[[Drive], Result], progress: Progress) -> Result:
    driver = shell.driver

    def interrupt(*_: object) -> None:
        driver.interrupted = True

    def hold() -> None:
        progress("")
        progress.clear()
        if shell.interactive:
            signal.signal(signal.SIGINT, at_prompt)

    def stopped(hit: Hit | None) -> bool:
        hold()
        goes_on = shell.stopped(hit)
        if shell.interactive:
            signal.signal(signal.SIGINT, interrupt)
        return goes_on

    at_prompt = signal.getsignal(signal.SIGINT)
    driver.on_stop, driver.stop_at = stopped, 0
    try:
        result, fault = run(driver), None
    except RunFault as error:
        result, fault = error.result, error
    finally:
        hold()
    if driver.has_started:
        shell.ended(ticks(result.end_ns), str(fault) if fault else None)
    if fault:
        raise fault
    return result

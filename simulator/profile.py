"""Where a run's time went, and the short report of that."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from simulator.source_map import SourceLine, printable

MOST_CORES, MOST_UNITS, MOST_RUNNING, MOST_WAITING = 10, 10, 10, 5
LONGEST_CELL = 70


@dataclass(frozen=True, slots=True)
class Waiting:
    on: str  # "core 101", "tile 0 port 3", "the input stream" or "pin 17"; several are joined by " or "
    writing: bool
    ns: float

    def __str__(self) -> str:
        return f"to {'write to' if self.writing else 'read'} {self.on}"


@dataclass(frozen=True, slots=True)
class CoreProfile:
    role: str
    running_ns: float
    waiting_ns: float
    done_ns: float  # from when it had nothing more to do until the end of the run
    critical_ns: float  # its part of the chain of work that ends with the output
    waits: list[Waiting]  # the longest first
    words: list[tuple[int, int, float]]  # that it ran: the node that holds each, its address, and the ns


@dataclass(frozen=True, slots=True)
class LineProfile:
    """Times are summed over the cores."""

    place: str  # "fir.cl:12"; without a source line, "(code bank)" or "(core 404 word 0x02)"
    source: SourceLine | None
    cores: list[int]
    running_ns: float
    waiting_ns: float
    waits: list[Waiting]


@dataclass(frozen=True, slots=True)
class Profile:
    cores: dict[int, CoreProfile]
    lines: list[LineProfile]  # by running time, the longest first
    units: dict[str, float] = field(default_factory=dict)  # busy ns of "tile 0 array", "tile 0 port 1"...
    critical_units: dict[str, float] = field(default_factory=dict)  # the tiles' part of that chain, by port

    @property
    def critical_ns(self) -> float:
        """The length of that chain."""
        return sum(core.critical_ns for core in self.cores.values()) + sum(self.critical_units.values())


@dataclass(frozen=True, slots=True)
class Timeline:
    """The ns for which each core and each unit of a tile ran in each step of a run. The last may be short."""

    step_ns: float
    cores: dict[int, list[float]]
    units: dict[str, list[float]]


def show_profile(profile: Profile, end_ns: float) -> str:
    busiest = sorted(profile.cores.items(), key=lambda item: -item[1].running_ns)
    units = sorted(profile.units.items(), key=lambda item: -item[1])
    running = [line for line in profile.lines if line.running_ns]
    waiting = sorted((line for line in profile.lines if line.waiting_ns), key=lambda line: -line.waiting_ns)
    ran = sum(line.running_ns for line in running)
    waited = sum(line.waiting_ns for line in waiting)
    parts = [
        f"profile: {end_ns:,.0f} ns; on average {ran / (end_ns or 1):.1f} of {len(busiest)} cores run",
        _table(
            "Busiest cores, as shares of the run",
            (">core", "<role", ">running", ">waiting", ">done", "<waits most"),
            [_core_row(name, core, end_ns) for name, core in busiest],
            MOST_CORES,
        ),
        _table(
            "Busiest units of tiles, as shares of the run",
            ("<unit", ">busy ns", ">share"),
            [[name, f"{ns:,.0f}", _share(ns, end_ns)] for name, ns in units if ns],
            MOST_UNITS,
        ),
        _table(
            "Lines by running time, summed over cores",
            ("<line", ">running ns", ">share", ">waiting ns", ">cores", "<text"),
            [_running_row(line, ran) for line in running],
            MOST_RUNNING,
        ),
        _table(
            "Lines by waiting time, summed over cores",
            ("<line", ">waiting ns", ">share", "<waits most", "<text"),
            [_waiting_row(line, waited) for line in waiting],
            MOST_WAITING,
        ),
    ]
    return "\n\n".join(part for part in parts if part) + "\n"


def _core_row(name: int, core: CoreProfile, end_ns: float) -> list[str]:
    shares = (_share(ns, end_ns) for ns in (core.running_ns, core.waiting_ns, core.done_ns))
    waits = ", ".join(f"{_share(wait.ns, end_ns)} {wait}" for wait in core.waits[:2])
    return [str(name), core.role, *shares, waits]


def _running_row(line: LineProfile, total: float) -> list[str]:
    figures = f"{line.running_ns:,.0f}", _share(line.running_ns, total), f"{line.waiting_ns:,.0f}"
    return [line.place, *figures, str(len(line.cores)), _text(line)]


def _waiting_row(line: LineProfile, total: float) -> list[str]:
    figures = f"{line.waiting_ns:,.0f}", _share(line.waiting_ns, total)
    return [line.place, *figures, str(line.waits[0]), _text(line)]


def _text(line: LineProfile) -> str:
    return line.source.text if line.source else ""


def _share(ns: float, total: float) -> str:
    return f"{ns / (total or 1):.1%}"


def _table(title: str, columns: Sequence[str], rows: list[list[str]], most: int) -> str:
    """Each column's heading starts with its alignment. Without rows there is no table."""
    if not rows:
        return ""
    cells = [[column[1:] for column in columns], *([_tidy(cell) for cell in row] for row in rows[:most])]
    formats = [f"{column[0]}{max(len(row[i]) for row in cells)}" for i, column in enumerate(columns)]
    lines = [title + (f" ({most} of {len(rows)})" if len(rows) > most else "")]
    lines += [f"  {'  '.join(map(format, row, formats))}".rstrip() for row in cells]
    return "\n".join(lines)


def _tidy(text: str) -> str:
    shown = printable(" ".join(text.split()))
    return shown if len(shown) <= LONGEST_CELL else shown[: LONGEST_CELL - 3] + "..."

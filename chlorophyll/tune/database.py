"""What tuning has found, in one SQLite file: the results, and every trial, so that a search can resume."""

import hashlib
import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, astuple, dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from chlorophyll.ir import Program
from chlorophyll.ir.printer import show
from chlorophyll.opt.stack import deep_stack
from chlorophyll.source import Span
from chlorophyll.superopt.cache import default_folder
from simulator import fields
from simulator.chip import Chip
from simulator.errors import Fault, read_text

FORMAT = 1  # of the database, and of what it exports
APPLICATION = int.from_bytes(b"chlt")  # marks an SQLite file as this program's
LOCK_WAIT_SECONDS = 60
TABLES = (
    """CREATE TABLE results (
        program TEXT, chip TEXT, compiler TEXT, goal TEXT, input TEXT,
        source TEXT, chip_name TEXT, cost REAL, default_cost REAL, schedule TEXT,
        PRIMARY KEY (program, chip, compiler, goal, input))""",
    "CREATE TABLE memos (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID",
)
ROOT = Path(__file__).parents[2]
# The files that decide what a recipe compiles to, and what the simulator then measures.
COMPILER = [f"chlorophyll/{part}/**/*.py" for part in ("ir", "opt", "matrix", "mapping", "f18a", "superopt")]
COMPILER += ["chlorophyll/tune/steps/*.py", "chlorophyll/tune/heuristics.py", "chlorophyll/tune/schedule.py"]
COMPILER += ["chlorophyll/driver.py", "chlorophyll/f18a/rules.txt", "simulator/**/*.py"]
COMPILER += ["chlorophyll/tune/search/features.py", "chlorophyll/tune/search/turns.py"]  # for stored sketches


class Identity(NamedTuple):
    program: str
    chip: str
    compiler: str


@dataclass(frozen=True)
class Result:
    """The first five fields are its key. All but `goal` are digests."""

    program: str
    chip: str
    compiler: str
    goal: str
    input: str
    source: str  # the name of the program's file, for people
    chip_name: str
    cost: float
    default_cost: float
    schedule: str

    @property
    def gain(self) -> float:
        return self.default_cost / self.cost


def default_path() -> Path:
    return default_folder() / "tuning.sqlite"


def digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def identify(program: Program, chip: Chip) -> Identity:
    return Identity(program_digest(program), digest(chip.to_table()), compiler_version())


@deep_stack()
def program_digest(program: Program) -> str:
    """Comments, layout and the file's name make no difference. Labels and annotations do."""
    spans = [*(op.span for op in program.walk()), *(array.span for array in program.arrays())]
    shapes = [array.shape for array in program.arrays()]
    return digest(re.sub(r"  // line \d+", "", show(program)), shapes, list(map(_marks, spans)))


def _marks(span: Span) -> tuple[object, ...]:
    place = span.place and (
        span.place.name,
        [it.nodes for it in span.place.limits],
        bool(span.place.no_route),
    )
    return span.label, span.offload, span.alternatives, place


@cache
def compiler_version() -> str:
    """The release, and a digest of the code, since that changes between releases too."""
    files = sorted(path for pattern in COMPILER for path in ROOT.glob(pattern))
    return f"{version('chlorc')}+{digest([path.read_text(encoding='utf-8') for path in files])[:12]}"


class Database:
    """Each method is one transaction, so several searches may share a file. Each raises Fault."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as database:
            database.execute("BEGIN IMMEDIATE")
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in *TABLES, f"PRAGMA application_id = {APPLICATION}":
                    database.execute(statement)
                database.execute(f"PRAGMA user_version = {FORMAT}")
            if database.execute("PRAGMA application_id").fetchone() != (APPLICATION,):
                raise Fault(f"{path}: this is not a tuning database")
            _check_format(database.execute("PRAGMA user_version").fetchone()[0], path)

    def recall(self, key: str) -> Any:
        """What was remembered under the key, or None."""
        with self._open() as database:
            row = database.execute("SELECT value FROM memos WHERE key = ?", (key,)).fetchone()
            return row and json.loads(row[0])

    def remember(self, key: str, value: Any) -> None:
        with self._open() as database:
            database.execute("INSERT OR REPLACE INTO memos VALUES (?, ?)", (key, json.dumps(value)))

    def results(self) -> list[Result]:
        with self._open() as database:
            return [
                Result(*row) for row in database.execute("SELECT * FROM results ORDER BY 6, 1, 2, 3, 4, 5")
            ]

    def add(self, results: Iterable[Result]) -> int:
        """Of two results with one key, the better stays. Returns how many were taken."""
        statement = """INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
            SET cost = excluded.cost, default_cost = excluded.default_cost, schedule = excluded.schedule
            WHERE excluded.cost < cost"""
        with self._open() as database:
            return max(database.executemany(statement, map(astuple, results)).rowcount, 0)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, LOCK_WAIT_SECONDS)) as database, database:
                yield database
        except (sqlite3.Error, OSError, ValueError) as error:
            raise Fault(f"{self.path}: {error}; --database names another file") from None


def export_results(results: list[Result]) -> str:
    return json.dumps({"format": FORMAT, "results": list(map(asdict, results))}, indent=1) + "\n"


def read_results(path: Path) -> list[Result]:
    """From a file that `export_results` wrote. Raises Fault."""
    try:
        table = fields.mapping(json.loads(read_text(path)), str(path))
    except (ValueError, RecursionError) as error:
        raise Fault(f"{path}: not JSON: {error}") from None
    _check_format(table.get("format"), path)
    if not isinstance(rows := fields.table(table, str(path), ("format", "results"))["results"], list):
        fields.refuse(rows, f"{path}: results", "a list")
    return [_read_result(row, f"{path}: results[{index}]") for index, row in enumerate(rows)]


def _read_result(row: object, place: str) -> Result:
    table = fields.table(row, place, Result.__dataclass_fields__)
    for key, value in table.items():
        if key in ("cost", "default_cost"):
            table[key] = float(fields.number(value, f"{place}.{key}", 1e-9, 1e30))
        else:
            fields.text(value, f"{place}.{key}")
    return Result(**table)


def _check_format(found: object, path: Path) -> None:
    if found != FORMAT:
        raise Fault(f"{path}: has format {found!r:.20}, and this chlorc reads format {FORMAT}")

"""Completed searches, kept between builds. Whatever goes wrong here costs time and nothing else."""

import hashlib
import json
import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from chlorophyll.superopt.machine import Rewrite, Step

FILE_NAME = "superopt.sqlite"
LOCK_WAIT_SECONDS = 0.2  # past this, searching again is quicker than waiting for another build
TABLE = "CREATE TABLE IF NOT EXISTS searches (key BLOB PRIMARY KEY, rewrites BLOB, seal BLOB) WITHOUT ROWID"
DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
FAILURES = (sqlite3.Error, OSError, UnicodeDecodeError)  # the last when a message quotes damaged bytes


def default_folder() -> Path:
    """CHLORC_CACHE, or else `chlorc` in the user's cache folder."""
    if folder := os.environ.get("CHLORC_CACHE"):
        return Path(folder)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "chlorc")


class Cache:
    """Each row is sealed with a digest, since a damaged row that still parsed would change the output."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME

    def load(self, questions: list[str]) -> dict[str, list[Rewrite]]:
        """The stored answers to those questions that have one."""
        answers = {}
        with suppress(*FAILURES), closing(self._connect()) as database:
            for question in questions:
                key = _digest(question.encode())
                query = "SELECT CAST(rewrites AS BLOB), seal FROM searches WHERE key = ?"
                for text, seal in database.execute(query, (key,)):
                    if text and seal == _digest(key + text):
                        answers[question] = _decode(text)
        return answers

    def store(self, answers: dict[str, list[Rewrite]]) -> None:
        texts = {
            _digest(question.encode()): json.dumps(answer).encode() for question, answer in answers.items()
        }
        rows = [(key, text, _digest(key + text)) for key, text in texts.items()]
        with suppress(*FAILURES):
            try:
                self._insert(rows)
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                if isinstance(error, UnicodeDecodeError) or error.sqlite_errorcode & 0xFF in DAMAGED:
                    self._path.unlink()
                    self._insert(rows)

    def _insert(self, rows: list[tuple[bytes, bytes, bytes]]) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with closing(self._connect()) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute(TABLE)
            database.executemany("INSERT OR REPLACE INTO searches VALUES (?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=LOCK_WAIT_SECONDS)


def _digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=16).digest()


def _decode(text: bytes) -> list[Rewrite]:
    return [Rewrite(start, end, tuple(map(Step._make, steps))) for start, end, steps in json.loads(text)]

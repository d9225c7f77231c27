import io
import sys

import pytest

from simulator.cli import main


@pytest.fixture
def chlorsim(tmp_path, monkeypatch, capsys):
    """Runs the command in a scratch folder, after writing `files` there."""

    def run(*arguments, stdin="", files=None):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("CHLORC_QUIET", "1")
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        for name, text in (files or {}).items():
            (tmp_path / name).write_bytes(text.encode())
        return main(list(map(str, arguments))), *capsys.readouterr()

    return run

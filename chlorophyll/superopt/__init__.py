"""Finds cheaper straight-line code and proves it right. Knows an ISA only through its description.

    machine.py, isa.py     how an ISA is described
    command.py             `chlorc superopt`, with task.py and timed.py
    optimizer.py           many fragments at once, for the compiler: rules.py, then cache.py, then the team
    generalise.py          rewrites -> rules; rules_file.py keeps a user's own
    team.py                which search tries what next; workers.py says where
    attempt.py, bench.py   one search's turn on one window, and what it works with
    lens/, edits/, stochastic.py, symbolic.py    the searches
    tables.py              the description as arrays, for Numba
    prover.py              the judge of every answer

Only the searches import Numba, and they are imported on first use.
"""

"""What is done to a finished mapping. Every core keeps its place and its program, and only its words change.

search.py      -O2: proposes other words for the cores that matter most
ranges.py      the ranges that those words may rely on
judge.py       keeps a proposal if it fits, is proved and serves the goal
stretches.py   tells, without a run, that code is nowhere slower
repair.py      takes back a core's polish if the validator cannot follow it
"""

"""The F18A back end: one core's word-level program -> words.

    schedule.py     IR -> flat code (code.py), data and presets
      lower, order, pointers, spill     IR -> steps (steps.py), in a good order, with few enough values live
      control, heads, layouts           where values lie at joins and loop heads
      beam, outlook, cost, paths        the search through straight-line steps
      forms, arrange, shuffles, tape    the moves that perform one step from one state (state.py)
      flow, presets                     fewer branches; what the boot stream can set
    outline.py      subroutines and shared tails
    early.py        literals loaded while a receive waits
    depth.py        the proof that no stack overflows
    polish.py       the superoptimizer
      description, syntax, rules.txt    the F18A as it sees it
      pieces                            the code cut into blocks, each in its context
      live_cells, known_cells, known_ranges    that context
    pack.py         flat code -> words

core.py runs these in order, and parallel.py shares out all that comes before polish.py among processes.
"""

from chlorophyll.f18a.core import CoreCode, compile_core

__all__ = ["CoreCode", "compile_core"]

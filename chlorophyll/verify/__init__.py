"""Translation validation: checks each build, sharing no logic with the passes that made it.

verdict, proofs     what is claimed of a build; trials tests what is not proved
terms, solver       symbolic words, and their equality
core                one core's words against its IR, with flat, machine, state, space and relation
messages            all cores' IR against the program, with origins, reference, process, exchange and causes
bounds              the ranges that polished code may rely on
banks               cores without IR: storage and far for arrays, feed for streamed code
passes              finds the pass that changes a program's output
"""

from chlorophyll.verify.origins import label
from chlorophyll.verify.verdict import Verdict, validate

__all__ = ["Verdict", "label", "validate"]

"""The transformations that a schedule applies to a program.

step, registry          what a step is, and those that there are
apply, prepare, names   run a list of calls, on loops that have names; trial tests what is not proved
facts                   what can be addressed, for a search
choices                 choose, inline, offload
regroup                 unroll, spread, split
reorder                 interchange and tile, on what nests and reductions find
fusion, fission, layout the other steps; editor has what they all build with
dependence, executions  whether a new order is legal, by Z3
"""

from chlorophyll.tune.steps.apply import apply_steps
from chlorophyll.tune.steps.facts import (
    ArrayFacts,
    EitherFacts,
    FunctionFacts,
    LoopFacts,
    Survey,
    alternatives,
    survey,
)
from chlorophyll.tune.steps.registry import check_call, known_steps
from chlorophyll.tune.steps.step import Argument, Call, Parameter, Refusal, Step

__all__ = [
    "Argument",
    "ArrayFacts",
    "Call",
    "EitherFacts",
    "FunctionFacts",
    "LoopFacts",
    "Parameter",
    "Refusal",
    "Step",
    "Survey",
    "alternatives",
    "apply_steps",
    "check_call",
    "known_steps",
    "survey",
]

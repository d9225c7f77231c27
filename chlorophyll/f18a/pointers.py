"""Lets `@+` and `!+` do the additions that step through an array."""

from collections import defaultdict

from chlorophyll.f18a.steps import Body, Do, Step, constant

ONE = constant(1)


def fuse_increments(body: Body) -> None:
    """An access to address x gets x + 1 as a further result, where a step of its block computes that."""
    first_use: dict[int, int] = {}
    accesses: dict[int, list[int]] = defaultdict(list)
    for index, step in enumerate(body.steps):
        for block in step.blocks:
            fuse_increments(block)
        for value in _all_args(step):
            first_use.setdefault(value, index)
        if step.do in (Do.READ, Do.WRITE) and step.args[0] > 0:
            accesses[step.args[0]].append(index)
    fused: set[Step] = set()
    for step in body.steps:
        places = accesses.pop(step.args[0], []) if step.do is Do.ADD and step.args[1] == ONE else []
        if places and places[-1] < first_use.get(step.results[0], len(body.steps)):
            body.steps[places[-1]].results += step.results
            fused.add(step)
    body.steps = [step for step in body.steps if step not in fused]


def _all_args(step: Step) -> list[int]:
    args = list(step.args)
    for block in step.blocks:
        args += [*block.yields, *(arg for inner in block.steps for arg in _all_args(inner))]
    return args

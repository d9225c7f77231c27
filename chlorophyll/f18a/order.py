"""Drops steps whose results are not used, and orders the rest as a stack machine likes them.

A value is computed just before its first use, so expression trees come out in postfix order.
Sends, receives and control flow keep their order. Work that stood before a receive stays before it,
where it may overlap the wait; a send waits only for what it needs. What a bad operand could send astray
stays after a receive, which may be there to keep the core from running ahead.
"""

from collections import defaultdict
from collections.abc import Sequence

from chlorophyll.f18a.steps import PORT, Body, Do, Step, joins


def prune(body: Body) -> None:
    needs: dict[int, list[int]] = defaultdict(list)
    pending = list(body.yields)
    for step in body.walk():
        for names, values in joins(step):
            for name, value in zip(names, values, strict=True):
                needs[name].append(value)
        if step.do is Do.REPEAT:
            pending.append(step.blocks[0].params[0])
        elif step.do is not Do.LOOP and _has_effect(step):
            pending += step.args
        elif not step.blocks:
            for result in step.results:
                needs[result] += step.args
    used: set[int] = set()
    while pending:
        value = pending.pop()
        if value not in used:
            used.add(value)
            pending += needs[value]
    _keep(body, used, ())


def _has_effect(step: Step) -> bool:
    return bool(step.blocks) or step.do is Do.WRITE or step.memory == PORT


def _keep(body: Body, used: set[int], loop_results: tuple[int, ...]) -> None:
    def kept(names: tuple[int, ...], values: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(value for name, value in zip(names, values, strict=False) if name in used)

    body.steps = [step for step in body.steps if _has_effect(step) or not used.isdisjoint(step.results)]
    for step in body.steps:
        for block in step.blocks:
            _keep(block, used, step.results)
            names = {Do.IF: step.results, Do.EXIT: loop_results}.get(step.do, block.params)
            block.yields = kept(names, block.yields)
            if step.do in (Do.LOOP, Do.REPEAT):
                step.args, block.params = kept(names, step.args), kept(names, names)
        if step.blocks:
            step.results = kept(step.results, step.results)


def order(body: Body) -> None:
    ordered: list[Step] = []
    run: list[Step] = []
    for step in body.steps:
        if step.blocks:
            ordered += [*_postfix(run, step.args), step]
            run = []
            for block in step.blocks:
                order(block)
        else:
            run.append(step)
    body.steps = ordered + _postfix(run, body.yields)


def _postfix(steps: list[Step], wanted_last: tuple[int, ...]) -> list[Step]:
    earlier = dependencies(steps, hold_receives=True)
    needed = {index for indices in earlier for index in indices}
    roots = [i for i, step in enumerate(steps) if step.do is Do.WRITE]
    loose = [i for i in range(len(steps)) if i not in needed]
    roots += sorted(loose, key=lambda i: len(wanted_last) == 1 and wanted_last[0] in steps[i].results)
    done: dict[int, None] = {}
    stack = roots[::-1]
    while stack:
        waiting = [] if stack[-1] in done else [index for index in earlier[stack[-1]] if index not in done]
        if waiting:
            stack += reversed(waiting)
        else:
            done[stack.pop()] = None
    return [steps[index] for index in done]


def _may_stray(step: Step) -> bool:
    """Whether its address or its count is known only at run time."""
    if step.do in (Do.SHL, Do.SHR):
        return step.args[1] > 0
    return step.do in (Do.READ, Do.WRITE) and step.args[0] > 0


def dependencies(steps: Sequence[Step], hold_receives: bool = False) -> list[list[int]]:
    """For each step, the steps that must come before it, in the order in which to run them."""
    made_at = {result: index for index, step in enumerate(steps) for result in step.results}
    last_write: dict[object, list[int]] = defaultdict(list)
    reads: dict[object, list[int]] = defaultdict(list)
    since_receive: dict[int, None] = {}  # steps that nothing has used yet
    last_receive: list[int] = []
    earlier = []
    for index, step in enumerate(steps):
        before = [made_at[arg] for arg in step.args if arg in made_at]
        if step.memory is not None:
            before += last_write[step.memory]
            if step.do is Do.WRITE or step.memory == PORT:
                before += reads.pop(step.memory, [])
                last_write[step.memory] = [index]
            else:
                reads[step.memory].append(index)
        if step.do is Do.READ and step.memory == PORT:
            before += since_receive if hold_receives else ()
            last_receive = [index]
        elif _may_stray(step):
            before += last_receive
        for other in before:
            since_receive.pop(other, None)
        since_receive[index] = None
        earlier.append(sorted(set(before)))
    return earlier

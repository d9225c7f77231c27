"""Follows a script once, sending each value from the nearest core that has it, and notes the events."""

import numpy as np

from chlorophyll.mapping.costs import (
    HOP_NS,
    MESSAGE_WORDS,
    SHORTEST_RUN,
    SWITCH_NS,
    SWITCH_WORDS,
)
from chlorophyll.mapping.script import (
    AFTER,
    CLOSE,
    DEFINE,
    INPUT,
    MEMORY,
    OUTPUT,
    PULL,
    RAM,
    RUN,
    Integers,
    Script,
)
from chlorophyll.mapping.sheet import (
    BANK,
    HOST,
    MANY,
    NONE,
    Sheet,
    add_event,
    distance_between,
    enlist,
    hold,
    is_wire,
)
from simulator.jit import inline

BLOCKED_WORDS = 30.0  # for a hop through a node that cannot relay


@inline
def follow(script: Script, core_of: Integers, sheet: Sheet) -> bool:
    """False if there are too many events to note."""
    for index in range(len(script.steps)):
        step = script.steps[index]
        sheet.first_event[index] = sheet.totals[0].events
        if max(sheet.totals[0].events, sheet.totals[0].holdings) + 2 * len(sheet.cores) > len(sheet.events):
            return False
        here = core_of[step.unit]
        if step.kind == PULL:
            _pull(script, sheet, index, here)
        elif step.kind == RUN:
            _run(script, sheet, index, here)
        elif step.kind == DEFINE:
            hold(sheet, here, step.net, NONE, index)
        elif step.kind == CLOSE:
            add_event(sheet, ~step.net, NONE, 0.0, 0.0, 0.0, True)
        elif step.kind == AFTER:
            add_event(sheet, core_of[step.net], here, 0.0, 0.0, 0.0, False)
        else:
            _steer(script, sheet, index)
    sheet.first_event[len(script.steps)] = sheet.totals[0].events
    return True


@inline
def _run(script: Script, sheet: Sheet, index: int, here: int) -> None:
    step, core, ns = script.steps[index], sheet.cores[here], 0.0
    if step.until >= INPUT:
        ns = _use_port(
            script, sheet, index, here, BANK if step.until == MEMORY else HOST, step.until == OUTPUT
        )
        core.busy -= HOP_NS * step.frequency
    if step.until != INPUT and step.until != OUTPUT:
        core.streak = 0
    if step.until == RAM and core.port != NONE:
        core.old_port = MANY
    add_event(sheet, here, NONE, ns, 0.0, step.ns * step.chance, True)
    core.busy += step.ns * step.frequency


@inline
def _pull(script: Script, sheet: Sheet, index: int, goal: int) -> None:
    step, nearest, least = script.steps[index], NONE, 1 << 30
    candidate = sheet.latest[step.net]
    while candidate != NONE and least:
        distance = distance_between(sheet, sheet.holdings[candidate].core, goal)
        if distance < least:
            nearest, least = candidate, distance
        candidate = sheet.holdings[candidate].next
    for _ in range(least):
        holding = sheet.holdings[nearest]
        holding.dies = max(holding.dies, index)
        a = holding.core
        b = _towards(sheet, a, goal)
        enlist(sheet, b)
        a_ns, b_ns = _use_port(script, sheet, index, a, b, True), _use_port(script, sheet, index, b, a, False)
        sender, receiver = sheet.cores[a], sheet.cores[b]
        sender.goes = MANY if sender.goes != NONE and sender.goes != b else b
        receiver.comes = MANY if receiver.comes != NONE and receiver.comes != a else a
        add_event(sheet, a, b, a_ns, b_ns, HOP_NS * step.chance, True)
        nearest = hold(sheet, b, step.net, nearest, index)
    sheet.holdings[nearest].dies = max(sheet.holdings[nearest].dies, step.until)


@inline
def _towards(sheet: Sheet, here: int, goal: int) -> int:
    """The next node on a shortest way, by choice an idle one."""
    if distance_between(sheet, here, goal) == 1:
        return goal
    rows = np.sign(sheet.cores[goal].row - sheet.cores[here].row)
    columns = np.sign(sheet.cores[goal].column - sheet.cores[here].column)
    best, other = here + (columns or rows * sheet.columns), here + (rows * sheet.columns or columns)
    if sheet.cores[goal].row == 0:  # down to the bottom row first, which keeps output clear of other bands
        best, other = other, best
    first, second = sheet.cores[best], sheet.cores[other]
    if 2 * second.blocked + (second.units > 0) < 2 * first.blocked + (first.units > 0):
        best = other
    sheet.totals[0].blocked += BLOCKED_WORDS * sheet.cores[best].blocked
    return int(best)


@inline
def _use_port(script: Script, sheet: Sheet, index: int, here: int, other: int, sends: bool) -> float:
    """Counts one end of a transfer. A and B hold two ports; the result is the time to load a third."""
    step, core, ns = script.steps[index], sheet.cores[here], 0.0
    if core.port != other:
        if core.old_port != other and core.old_port != NONE:
            core.words += SWITCH_WORDS
            ns = SWITCH_NS
        core.port, core.old_port = other, core.port
    core.transfers += 1
    way = 2 * other + sends
    core.streak = core.streak + 1 if way == core.old_way and (way ^ core.way) & 1 else 0
    core.way, core.old_way = way, core.way
    core.words += MESSAGE_WORDS * (core.streak < 2 * SHORTEST_RUN - 2)
    core.busy += (HOP_NS + ns) * step.frequency
    core.under |= step.mask
    core.within &= step.mask
    return float(ns * step.chance)


@inline
def _steer(script: Script, sheet: Sheet, index: int) -> None:
    """Conditions are not routed here: each follower hears after a delay, and passes the word on."""
    step, holding = script.steps[index], sheet.holdings[sheet.latest[script.steps[index].net]]
    while holding.parent != NONE:
        holding = sheet.holdings[holding.parent]
    holding.dies = max(holding.dies, index)
    source, told = holding.core, 0
    for i in range(sheet.totals[0].used):
        core = sheet.cores[sheet.used[i]]
        if core.under & step.mask & ~core.within and sheet.used[i] != source and not is_wire(core):
            ns, distance = (HOP_NS + SWITCH_NS) * step.chance, distance_between(sheet, source, sheet.used[i])
            told += 1
            add_event(
                sheet,
                source,
                sheet.used[i],
                ns * (told <= 2),
                2 * HOP_NS * (distance - 1) * step.chance,
                ns,
                False,
            )
            core.busy += (HOP_NS + SWITCH_NS) * step.frequency * distance
            core.words += 0.3 * distance
    sheet.cores[source].words += 2 * MESSAGE_WORDS * min(told, 2)

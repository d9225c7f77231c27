"""The time and words that an assignment of units to cores would take.

The partitioner and the annealer ask for every change that they consider, so this is Numba code on flat
arrays. It follows the script once, sending each value from the nearest core that has it, and notes what
each core does. Then it plays those events, with both ends of a transfer waiting for each other. A loop's
period is what further turns add to its first, so recurrences, uneven loads and back-pressure all show.

Before placement there is no grid (`columns` is 0), and every core is next to every other.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from chlorophyll.mapping.costs import (
    BURIED,
    CONTROL_NS,
    HOP_NS,
    MESSAGE_WORDS,
    SHORTEST_RUN,
    SPILL_NS,
    SPILL_WORDS,
    SWITCH_NS,
    SWITCH_WORDS,
    WIRE_WORDS,
)
from chlorophyll.mapping.script import (
    CLOSE,
    DEFINE,
    INPUT,
    MASK_BITS,
    MEMORY,
    OUTPUT,
    PULL,
    RAM,
    RUN,
    Integers,
    Reals,
    Script,
)
from simulator.jit import cached, inline

SOURCES = [Path(__file__).with_name(name) for name in ("costs.py", "script.py", "forecast.py")]
HOPS_PER_STEP = 6  # room for events; an assignment that needs more is hopeless
HOPELESS_NS = 1e60
NONE, MANY, HOST, BANK = -1, -2, -3, -4  # in place of a core
BLOCKED_WORDS = 30.0  # for a hop through a node that cannot relay

CORE = np.dtype(
    [
        *((name, np.float64) for name in ("words", "busy", "clock", "before")),
        *((name, np.int64) for name in ("under", "within")),
        *((name, np.int32) for name in ("units", "transfers", "port", "old_port", "comes", "goes", "held")),
        *((name, np.int32) for name in ("way", "old_way", "streak", "row", "column", "blocked")),
    ]
)
# A task has no `b`. A condition's `a` does not wait. An `a` of ~n closes loop n.
EVENT = np.dtype(
    [
        ("a", np.int32),
        ("b", np.int32),
        ("a_ns", np.float32),
        ("b_ns", np.float32),
        ("ns", np.float32),
        ("waits", np.int32),
    ]
)
# One value on one core, from step `born` to step `dies`.
HOLDING = np.dtype(
    [(name, np.int32) for name in ("core", "net", "parent", "next", "below", "born", "dies", "event")]
)
TOTALS = np.dtype([("events", np.int64), ("holdings", np.int64), ("used", np.int64), ("blocked", np.float64)])


class Sheet(NamedTuple):
    """Working space, which also holds the findings of the last forecast."""

    columns: int
    cores: np.ndarray
    used: Integers  # the cores that take part
    events: np.ndarray
    holdings: np.ndarray
    latest: Integers  # by net: its newest holding
    first_event: Integers  # by step
    periods: Reals
    totals: np.ndarray


def new_sheet(script: Script, cores: int, columns: int) -> Sheet:
    room = HOPS_PER_STEP * len(script.steps) + 8 * cores
    table = np.zeros(cores, CORE)
    table["row"], table["column"] = np.divmod(np.arange(cores), columns or 1)
    latest, first_event = np.zeros(script.nets, np.int64), np.zeros(len(script.steps) + 1, np.int64)
    events, holdings = np.zeros(room, EVENT), np.zeros(room, HOLDING)
    periods, totals = np.zeros(len(script.loops)), np.zeros(1, TOTALS)
    return Sheet(
        columns, table, np.zeros(cores, np.int64), events, holdings, latest, first_event, periods, totals
    )


@cached(*SOURCES)
def forecast(script: Script, core_of: Integers, sheet: Sheet) -> float:
    """Nanoseconds for a whole run. Each core's words and busy time are left in the sheet."""
    _seat(script, core_of, sheet)
    if not _follow(script, core_of, sheet):
        return HOPELESS_NS
    _count_spills(script, sheet)
    _count_controls(script, sheet)
    return _play(script, sheet)


@inline
def _enlist(sheet: Sheet, index: int) -> None:
    core, totals = sheet.cores[index], sheet.totals[0]
    if core.within == 0 and core.units == 0 and core.transfers == 0:
        sheet.used[totals.used] = index
        totals.used += 1
        core.within = -1
        core.port = core.old_port = core.comes = core.goes = core.held = NONE
        core.way = core.old_way = core.streak = 0


@inline
def _seat(script: Script, core_of: Integers, sheet: Sheet) -> None:
    totals = sheet.totals[0]
    for i in range(totals.used):
        core = sheet.cores[sheet.used[i]]
        core.words = core.busy = 0.0
        core.under = core.within = core.units = core.transfers = 0
    totals.events = totals.holdings = totals.used = 0
    totals.blocked = 0.0
    for index in range(len(core_of)):
        _enlist(sheet, core_of[index])
        core, unit = sheet.cores[core_of[index]], script.units[index]
        core.units += 1
        core.words += unit.words
        core.under |= unit.under
        core.within &= unit.within


@inline
def _event(sheet: Sheet, a: int, b: int, a_ns: float, b_ns: float, ns: float, waits: bool) -> None:
    event = sheet.events[sheet.totals[0].events]
    event.a, event.b, event.a_ns, event.b_ns, event.ns, event.waits = a, b, a_ns, b_ns, ns, waits
    sheet.totals[0].events += 1


@inline
def _hold(sheet: Sheet, core: int, net: int, parent: int, step: int) -> int:
    index = sheet.totals[0].holdings
    sheet.totals[0].holdings += 1
    it = sheet.holdings[index]
    it.core, it.net, it.parent, it.born, it.dies = core, net, parent, step, step
    it.next, it.event = NONE if parent == NONE else sheet.latest[net], sheet.totals[0].events
    sheet.latest[net] = index
    return int(index)


@inline
def _distance(sheet: Sheet, a: int, b: int) -> int:
    if not sheet.columns:
        return int(a != b)
    return int(
        abs(sheet.cores[a].row - sheet.cores[b].row) + abs(sheet.cores[a].column - sheet.cores[b].column)
    )


@inline
def _follow(script: Script, core_of: Integers, sheet: Sheet) -> bool:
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
            _hold(sheet, here, step.net, NONE, index)
        elif step.kind == CLOSE:
            _event(sheet, ~step.net, NONE, 0.0, 0.0, 0.0, True)
        else:
            _steer(script, sheet, index)
    sheet.first_event[-1] = sheet.totals[0].events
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
    _event(sheet, here, NONE, ns, 0.0, step.ns * step.chance, True)
    core.busy += step.ns * step.frequency


@inline
def _pull(script: Script, sheet: Sheet, index: int, goal: int) -> None:
    step, nearest, least = script.steps[index], NONE, 1 << 30
    candidate = sheet.latest[step.net]
    while candidate != NONE and least:
        distance = _distance(sheet, sheet.holdings[candidate].core, goal)
        if distance < least:
            nearest, least = candidate, distance
        candidate = sheet.holdings[candidate].next
    for _ in range(least):
        holding = sheet.holdings[nearest]
        holding.dies = max(holding.dies, index)
        a = holding.core
        b = _towards(sheet, a, goal)
        _enlist(sheet, b)
        a_ns, b_ns = _use_port(script, sheet, index, a, b, True), _use_port(script, sheet, index, b, a, False)
        sender, receiver = sheet.cores[a], sheet.cores[b]
        sender.goes = MANY if sender.goes != NONE and sender.goes != b else b
        receiver.comes = MANY if receiver.comes != NONE and receiver.comes != a else a
        _event(sheet, a, b, a_ns, b_ns, HOP_NS * step.chance, True)
        nearest = _hold(sheet, b, step.net, nearest, index)
    sheet.holdings[nearest].dies = max(sheet.holdings[nearest].dies, step.until)


@inline
def _towards(sheet: Sheet, here: int, goal: int) -> int:
    """The next node on a shortest way, by choice an idle one."""
    if _distance(sheet, here, goal) == 1:
        return goal
    rows = np.sign(sheet.cores[goal].row - sheet.cores[here].row)
    columns = np.sign(sheet.cores[goal].column - sheet.cores[here].column)
    best, other = here + (columns or rows * sheet.columns), here + (rows * sheet.columns or columns)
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
def _is_wire(core: np.ndarray) -> bool:
    return bool(core["units"] == 0 and core["comes"] != MANY and core["goes"] != MANY)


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
        if core.under & step.mask & ~core.within and sheet.used[i] != source and not _is_wire(core):
            ns, distance = (HOP_NS + SWITCH_NS) * step.chance, _distance(sheet, source, sheet.used[i])
            told += 1
            _event(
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


@inline
def _count_spills(script: Script, sheet: Sheet) -> None:
    """A value is dear to keep if several others are already waiting on its core."""
    for index in range(sheet.totals[0].holdings):
        it = sheet.holdings[index]
        core = sheet.cores[it.core]
        waiting, below, last = 0, core.held, index
        while below != NONE:
            if sheet.holdings[below].dies > it.born:
                waiting += 1
                sheet.holdings[last].below = below
                last = below
            below = sheet.holdings[below].below
        sheet.holdings[last].below = NONE
        core.held = index
        if waiting and it.dies > it.born + 3:
            step = script.steps[it.born]
            carried = step.kind == DEFINE and step.until  # so it must be back in its place every turn
            share = BURIED[min(2 * waiting if carried else waiting, len(BURIED) - 1)]
            core.words += SPILL_WORDS * share
            core.busy += SPILL_NS * share * step.frequency
            event = sheet.events[max(it.event - 1, 0)]
            if event.b == it.core:
                event.b_ns += SPILL_NS * share * step.chance
            elif event.a == it.core:
                event.a_ns += SPILL_NS * share * step.chance


@inline
def _count_controls(script: Script, sheet: Sheet) -> None:
    for i in range(sheet.totals[0].used):
        core = sheet.cores[sheet.used[i]]
        if _is_wire(core):
            core.words = WIRE_WORDS
            continue
        controls = core.under & ~core.within
        for bit in range(MASK_BITS):
            if not controls >> bit:
                break
            core.words += script.control_words[bit] * (controls >> bit & 1)


@inline
def _play(script: Script, sheet: Sheet) -> float:
    used = sheet.totals[0].used
    for number in range(len(script.loops)):
        loop = script.loops[number]
        for i in range(used):
            sheet.cores[sheet.used[i]].clock = sheet.cores[sheet.used[i]].before = 0.0
        for run in range(loop.runs):
            if run == 1:
                for i in range(used):
                    sheet.cores[sheet.used[i]].before = sheet.cores[sheet.used[i]].clock
            _play_events(script, sheet, sheet.first_event[loop.first], sheet.first_event[loop.last])
        longest = 0.0
        for i in range(used):
            longest = max(longest, sheet.cores[sheet.used[i]].clock - sheet.cores[sheet.used[i]].before)
        sheet.periods[number] = longest / max(loop.runs - 1, 1) + CONTROL_NS
    return float(sheet.periods[-1])


@inline
def _play_events(script: Script, sheet: Sheet, first: int, last: int) -> None:
    for index in range(first, last):
        event = sheet.events[index]
        if event.a < 0:
            loop = script.loops[~event.a]
            for i in range(sheet.totals[0].used):
                if sheet.cores[sheet.used[i]].under & loop.mask:
                    sheet.cores[sheet.used[i]].clock += sheet.periods[~event.a] * (loop.turns - 1)
            continue
        a = sheet.cores[event.a]
        a.clock += event.a_ns
        if event.b == NONE:
            a.clock += event.ns
        elif event.waits:
            b = sheet.cores[event.b]
            a.clock = b.clock = max(a.clock, b.clock + event.b_ns) + event.ns
        else:
            b = sheet.cores[event.b]
            b.clock = max(b.clock + event.ns, a.clock + event.b_ns)

"""The time and words that an assignment of units to cores would take.

The partitioner and the annealer ask for every change that they consider, so this is Numba code on flat
arrays. It follows the script to list what each core does, and then plays those events, with both ends of a
transfer waiting for each other. A loop's period is what further turns add to its first, so recurrences,
uneven loads and back-pressure all show.

Before placement there is no grid (`columns` is 0), and every core is next to every other.
"""

from pathlib import Path

from chlorophyll.mapping.costs import (
    BURIED,
    CONTROL_NS,
    SPILL_NS,
    SPILL_WORDS,
    WIRE_WORDS,
)
from chlorophyll.mapping.follow import follow
from chlorophyll.mapping.script import (
    DEFINE,
    MASK_BITS,
    Integers,
    Script,
)
from chlorophyll.mapping.sheet import NONE, Sheet, enlist, is_wire
from simulator.jit import cached, inline

SOURCES = [
    Path(__file__).with_name(f"{name}.py") for name in ("costs", "script", "sheet", "follow", "forecast")
]
HOPELESS_NS = 1e60


@cached(*SOURCES)
def forecast(script: Script, core_of: Integers, sheet: Sheet) -> float:
    """Nanoseconds for a whole run. Each core's words and busy time are left in the sheet."""
    _seat(script, core_of, sheet)
    if not follow(script, core_of, sheet):
        return HOPELESS_NS
    _count_spills(script, sheet)
    _count_controls(script, sheet)
    return _play(script, sheet)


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
        enlist(sheet, core_of[index])
        core, unit = sheet.cores[core_of[index]], script.units[index]
        core.units += 1
        core.words += unit.words
        core.under |= unit.under
        core.within &= unit.within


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
        if is_wire(core):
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
        first, last = sheet.first_event[loop.first], sheet.first_event[loop.last]
        warming = int(loop.runs > 1 and not loop.carries_many)
        if loop.carries_many:
            _start_in_time(script, sheet, first, last)
        for run in range(loop.runs - loop.carries_many):
            if run == warming:
                for i in range(used):
                    sheet.cores[sheet.used[i]].before = sheet.cores[sheet.used[i]].clock
            _play_events(script, sheet, first, last)
        longest = 0.0
        for i in range(used):
            longest = max(longest, sheet.cores[sheet.used[i]].clock - sheet.cores[sheet.used[i]].before)
        sheet.periods[number] = longest / max(loop.runs - 1, 1) + CONTROL_NS
    return float(sheet.periods[len(script.loops) - 1])


@inline
def _start_in_time(script: Script, sheet: Sheet, first: int, last: int) -> None:
    """Plays a turn backwards, which sets each core's clock to the latest time at which it may start.

    Carried values are there from the start. Cores that they feed would otherwise race through the first
    turn, and their wait for the rest of a long pipeline would be taken for its period.
    """
    for index in range(last - 1, first - 1, -1):
        event = sheet.events[index]
        if event.a < 0:
            _pass_loop(script, sheet, ~event.a, -1)
            continue
        a = sheet.cores[event.a]
        if event.b == NONE:
            a.clock -= event.ns
        elif event.waits:
            b = sheet.cores[event.b]
            a.clock = min(a.clock, b.clock) - event.ns
            b.clock = a.clock - event.b_ns
        else:
            b = sheet.cores[event.b]
            a.clock = min(a.clock, b.clock - event.b_ns)
            b.clock -= event.ns
        a.clock -= event.a_ns


@inline
def _pass_loop(script: Script, sheet: Sheet, number: int, direction: int) -> None:
    """All turns but the first, which is played."""
    loop = script.loops[number]
    for i in range(sheet.totals[0].used):
        if sheet.cores[sheet.used[i]].under & loop.mask:
            sheet.cores[sheet.used[i]].clock += direction * sheet.periods[number] * (loop.turns - 1)


@inline
def _play_events(script: Script, sheet: Sheet, first: int, last: int) -> None:
    for index in range(first, last):
        event = sheet.events[index]
        if event.a < 0:
            _pass_loop(script, sheet, ~event.a, 1)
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

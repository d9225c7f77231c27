"""The forecast's working space: what each core does and holds. It also keeps the last forecast's findings."""

from typing import NamedTuple

import numpy as np

from chlorophyll.mapping.script import (
    Integers,
    Reals,
    Script,
)
from simulator.jit import inline

NONE, MANY, HOST, BANK = -1, -2, -3, -4  # in place of a core
HOPS_PER_STEP = 6  # room for events; an assignment that needs more is hopeless

CORE = np.dtype(
    [
        ("words", np.float64),
        ("busy", np.float64),  # nanoseconds over the whole run
        ("clock", np.float64),
        ("before", np.float64),  # the clock after a loop's first turn
        ("under", np.int64),  # a bit for each control around anything that it does
        ("within", np.int64),  # and for each around all that it does, which it need not follow
        ("units", np.int32),
        ("transfers", np.int32),
        ("port", np.int32),  # the last two cores that it spoke to, as B and A would hold them
        ("old_port", np.int32),
        ("comes", np.int32),  # the only core that it hears, and the only one that it tells
        ("goes", np.int32),
        ("held", np.int32),  # its newest holding
        ("way", np.int32),  # the partner and direction of its last two transfers
        ("old_way", np.int32),
        ("streak", np.int32),  # transfers in a run that only relays one way
        ("row", np.int32),
        ("column", np.int32),
        ("blocked", np.int32),  # it may not relay
    ]
)
EVENT = np.dtype(
    [
        ("a", np.int32),  # the core that works or sends; ~n closes loop n
        ("b", np.int32),  # the core that receives, if any
        ("a_ns", np.float32),  # what each must do first
        ("b_ns", np.float32),
        ("ns", np.float32),
        ("waits", np.int32),  # whether `a` waits for `b`; the source of a condition does not
    ]
)
HOLDING = np.dtype(  # one value on one core
    [
        ("core", np.int32),
        ("net", np.int32),
        ("parent", np.int32),  # the holding that it was sent from
        ("next", np.int32),  # an earlier holding of the same net
        ("below", np.int32),  # an earlier holding on the same core
        ("born", np.int32),  # the steps between which it is kept
        ("dies", np.int32),
        ("event", np.int32),  # the first after its arrival
    ]
)
TOTALS = np.dtype([("events", np.int64), ("holdings", np.int64), ("used", np.int64), ("blocked", np.float64)])


class Sheet(NamedTuple):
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


@inline
def enlist(sheet: Sheet, index: int) -> None:
    core, totals = sheet.cores[index], sheet.totals[0]
    if core.within == 0 and core.units == 0 and core.transfers == 0:
        sheet.used[totals.used] = index
        totals.used += 1
        core.within = -1
        core.port = core.old_port = core.comes = core.goes = core.held = NONE
        core.way = core.old_way = core.streak = 0


@inline
def add_event(sheet: Sheet, a: int, b: int, a_ns: float, b_ns: float, ns: float, waits: bool) -> None:
    event = sheet.events[sheet.totals[0].events]
    event.a, event.b, event.a_ns, event.b_ns, event.ns, event.waits = a, b, a_ns, b_ns, ns, waits
    sheet.totals[0].events += 1


@inline
def hold(sheet: Sheet, core: int, net: int, parent: int, step: int) -> int:
    index = sheet.totals[0].holdings
    sheet.totals[0].holdings += 1
    it = sheet.holdings[index]
    it.core, it.net, it.parent, it.born, it.dies = core, net, parent, step, step
    it.next, it.event = NONE if parent == NONE else sheet.latest[net], sheet.totals[0].events
    sheet.latest[net] = index
    return int(index)


@inline
def distance_between(sheet: Sheet, a: int, b: int) -> int:
    if not sheet.columns:
        return int(a != b)
    return int(
        abs(sheet.cores[a].row - sheet.cores[b].row) + abs(sheet.cores[a].column - sheet.cores[b].column)
    )


@inline
def is_wire(core: np.ndarray) -> bool:
    return bool(core["units"] == 0 and core["comes"] != MANY and core["goes"] != MANY)

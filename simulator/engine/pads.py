"""The levels of pins. A pad is the pins of one node, each kept as its own bit of a word, as in `io`.

Everything here happens in time order, so a pad only ever holds its present levels.
"""

from simulator.engine.state import NO_PAD, Core, Machine, Status
from simulator.isa import WAKE_ON_LOW, WAKE_PIN
from simulator.jit import inline


@inline
def settle(pad: Core) -> None:
    """The node's own drive wins, then the outside's, then the pull-down. A floating pin keeps its level."""
    driving, high_or_pulled = pad.io, pad.io << 1
    undriven = pad.held & pad.outside | ~pad.held & ~high_or_pulled & pad.levels
    pad.levels = driving & high_or_pulled | ~driving & undriven


@inline
def is_woken(machine: Machine, core: Core) -> bool:
    """Whether the access that a core asks for is a wait for its pin, which is at the wake level."""
    if not core.ports & core.wake_port or core.writing != core.wakes_writing:
        return False
    return machine.pads[core.pad].levels >> WAKE_PIN & 1 != (core.io & WAKE_ON_LOW != 0)


@inline
def show_levels(machine: Machine, core: Core, word: int) -> int:
    """Puts the levels of a core's pins into what it reads from `io`."""
    if core.pad == NO_PAD:
        return word
    return word & ~core.seen_pins | machine.pads[core.pad].levels & core.seen_pins


@inline
def drive_from_inside(machine: Machine, index: int) -> int:
    """Logs the write to `io` that a core is about to make. Returns the pad that it changes, if any."""
    core, host = machine.cores[index], machine.host[0]
    if not (core.io ^ core.t) & core.output_bits:
        return NO_PAD
    entry = machine.writes[host.logged]
    entry.clock, entry.core, entry.old, entry.new = core.clock, index, core.io, core.t
    host.logged += 1
    if not core.owns_pad:
        return NO_PAD
    machine.pads[core.pad].io = core.t
    return core.pad


@inline
def drive_from_outside(machine: Machine) -> int:
    """Makes the next change that the user gave, and returns its pad."""
    host = machine.host[0]
    change = machine.changes[host.changed]
    host.changed += 1
    pad = machine.pads[change.pad]
    pad.held = pad.held & ~change.pin | change.held * change.pin
    pad.outside = pad.outside & ~change.pin | change.high * change.pin
    return change.pad


@inline
def rouse(machine: Machine, core: Core, now: int) -> bool:
    """If a sleeping core's pin has come to its wake level, the core asks again, at `now`."""
    if core.status != Status.ASLEEP or not is_woken(machine, core):
        return False
    core.slept += now - core.clock
    core.status, core.clock = Status.ASKING.value, now
    return True

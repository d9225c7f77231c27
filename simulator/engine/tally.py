"""Keeps a profile: for each word that a core has run, the time spent running it and waiting in it.

A profiled core pauses after every word, so all the time between two calls of `charge` belongs to one
word, and the loop that runs opcodes needs no bookkeeping.

A word is known by its home: `index of a core * RAM_WORDS + address`. One that arrives through a port
has no address here, so its home travels with it. That is the cell that the sender has just read with
`@+`; or, if the sender is passing on what it was last sent, that word's home; or else the home of
the code that sends it.

A core's critical path is the chain of work that led to its clock, kept as each core's share of it. At
a transfer, the side that came first takes over the path of the side that came last.
"""

from simulator.engine.core import INSTRUCTION
from simulator.engine.state import NO_HOME, Array, Core, Ledger, Status
from simulator.isa import NO_PORTS, PORT_BIT, RAM_WORDS, ROM_BIT
from simulator.jit import inline


@inline
def wait_kind(address: int, writing: int) -> int:
    """Numbers the ways to wait: by the set of ports, and by reading or writing."""
    return ((address ^ NO_PORTS) >> 4 & 15) * 2 + writing


@inline
def find_tally(ledger: Ledger, index: int, home: int) -> int:
    """The first tallies are one for each core. They take what has no home, or finds no room."""
    if home == NO_HOME:
        return index
    at = ledger.first_tallies[home]
    while at and ledger.tallies[at].core != index:
        at = ledger.tallies[at].next
    if at:
        return at
    at = ledger.tallied[0]
    if at == len(ledger.tallies):
        return index
    tally = ledger.tallies[at]
    tally.core, tally.home, tally.next = index, home, ledger.first_tallies[home]
    ledger.first_tallies[home], ledger.tallied[0] = at, at + 1
    return at


@inline
def home_of_top(core: Core, track: Core, index: int) -> int:
    cell = core.a - 1 & RAM_WORDS - 1
    if not core.a & (PORT_BIT | ROM_BIT) and core.ram[cell] == core.t:
        return index * RAM_WORDS + cell
    return track.heard_home if track.heard_home != NO_HOME and track.heard == core.t else track.home


@inline
def charge(ledger: Ledger, cores: Array, index: int) -> None:
    """Gives a core's time since the last call to the word that it is in."""
    core, track = cores[index], ledger.tracks[index]
    if not core.origin & PORT_BIT:
        track.home = NO_HOME if core.origin & ROM_BIT else index * RAM_WORDS + (core.origin & RAM_WORDS - 1)
    track.tally = find_tally(ledger, index, track.home)
    tally = ledger.tallies[track.tally]
    tally.running += core.clock - core.slept - track.ran
    tally.waiting[track.kind] += core.slept - track.slept
    track.ran, track.slept = core.clock - core.slept, core.slept
    if core.status == Status.ASKING:
        track.kind, track.offered = wait_kind(core.address, core.writing), home_of_top(core, track, index)
        if core.access == INSTRUCTION:
            track.home = NO_HOME  # unless a neighbour brings one


@inline
def take_path(ledger: Ledger, heir: int, source: int) -> None:
    for column in range(ledger.paths.shape[1]):
        ledger.paths[heir, column] = ledger.paths[source, column]
    ledger.tracks[heir].traced = ledger.tracks[source].traced


@inline
def hand_over(ledger: Ledger, cores: Array, one: int, other: int) -> None:
    """Just before a word passes between two cores: joins their paths, and tells the reader its home."""
    late, early = (one, other) if cores[one].clock >= cores[other].clock else (other, one)
    if ledger.paths.shape[1]:
        ledger.paths[late, late] += cores[late].clock - ledger.tracks[late].traced
        ledger.tracks[late].traced = cores[late].clock
        take_path(ledger, early, late)
    writer, reader = (one, other) if cores[one].writing else (other, one)
    track = ledger.tracks[reader]
    track.heard, track.heard_home = cores[writer].t, ledger.tracks[writer].offered
    if cores[reader].access == INSTRUCTION:
        track.home = track.heard_home

"""Lets a tile's ports take part in the scheduler's work as if they were cores.

Each port has a CORE record after those of the real cores, and is the neighbour of the core that it is
wired to. So transfers, multiport accesses and the status bits of `io` need no special case. A port
that cannot move is asleep on no ports at all. Otherwise it is made ready at the time when it can
move, asks as a core would, and is ready once more when its word has crossed.
"""

from simulator.engine.state import NEVER, NO_CORE, NO_TILE, Core, Ledger, Machine, Status
from simulator.engine.tally import take_path
from simulator.engine.turns import make_ready, set_turn
from simulator.isa import NO_PORTS, Opcode
from simulator.jit import inline
from simulator.tile.commands import COMMAND_PORT
from simulator.tile.state import Tiles
from simulator.tile.units import outgoing, pass_word, port_ready_at, run_blocks


@inline
def prepare(end: Core, tiles: Tiles, clock: int) -> None:
    end.t = outgoing(tiles, end.tile, end.tile_port)
    end.writing = end.t >= 0
    end.access = Opcode.STORE_B.value if end.writing else Opcode.FETCH_B.value
    end.clock, end.ports = clock, end.address ^ NO_PORTS


@inline
def wake_port(machine: Machine, tiles: Tiles, index: int, running: int) -> bool:
    """Sets a port going if it can move, and says so. The port `running` is not put on the ready list.

    When a full queue has room again depends on which command ends first, and one that is still open
    may beat those whose end is known. So that wait takes a turn, which is moved up if one does.
    """
    end = machine.cores[index]
    commands, idle = end.tile_port == COMMAND_PORT, end.status == Status.ASLEEP and not end.ports
    if not (idle or (commands and end.status == Status.ASKING)):
        return False
    clock = port_ready_at(tiles, end.tile, end.tile_port)
    if clock == NEVER or (not idle and clock == end.clock):
        return False
    prepare(end, tiles, clock)
    if not idle or (commands and clock > tiles.tiles[end.tile].free[COMMAND_PORT]):
        end.status = Status.ASKING.value
        set_turn(machine.turns, index, clock)
    else:
        end.status = Status.READY.value
        if index != running:
            make_ready(machine.cores, machine.host[0], index)
    return True


@inline
def resume_tiles(machine: Machine, tiles: Tiles | None, horizon: int) -> None:
    """Starts the block commands that the last stretch put off, and wakes the ports that wait for them."""
    if tiles is not None:  # Numba drops such a test only if it is on an argument
        for number in range(len(tiles.tiles)):
            run_blocks(tiles, number, horizon)
        for index in range(len(machine.cores)):
            if machine.cores[index].tile != NO_TILE:
                wake_port(machine, tiles, index, NO_CORE)


@inline
def bequeath_path(machine: Machine, ledger: Ledger, index: int, first: int, ports: int) -> None:
    """A word has set off work for a later stretch. The ports that wake after it have waited for that word."""
    for other in range(first + 1, first + ports):
        end = machine.cores[other]
        if end.status == Status.ASLEEP and not end.ports and end.clock <= machine.cores[index].clock:
            take_path(ledger, other, index)


@inline
def deliver(machine: Machine, tiles: Tiles | None, ledger: Ledger | None, index: int, horizon: int) -> bool:
    """If this is a port whose word has just crossed, for which `resume` counted a slot, tells the tile."""
    if tiles is None:
        return False
    end = machine.cores[index]
    if end.tile == NO_TILE or not end.slot:
        return False
    pass_word(tiles, end.tile, end.tile_port, end.passed, end.clock)
    tile, first, now = tiles.tiles[end.tile], index - end.tile_port, end.clock
    due = tile.due
    run_blocks(tiles, end.tile, horizon)
    if ledger is not None and due == NEVER and tile.due != NEVER:
        bequeath_path(machine, ledger, index, first, tile.ports)
    end.slot, end.ports = 0, 0
    end.status = Status.BAD_COMMAND.value if index == first and tile.problem else Status.ASLEEP.value
    for other in range(first, first + tile.ports):
        woken = wake_port(machine, tiles, other, index)
        if ledger is not None and woken and machine.cores[other].clock >= now:
            take_path(ledger, other, index)
    return True

"""Lets a tile's ports take part in the scheduler's work as if they were cores.

Each port has a CORE record after those of the real cores, and is the neighbour of the core that it is
wired to. So transfers, multiport accesses and the status bits of `io` need no special case. A port
that cannot move is asleep on no ports at all. Otherwise it is made ready at the time when it can
move, asks as a core would, and is ready once more when its word has crossed.
"""

from simulator.engine.state import NEVER, NO_CORE, NO_TILE, Core, Machine, Status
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
def wake_port(machine: Machine, tiles: Tiles, index: int, running: int) -> None:
    """Sets a port going if it can move. The port `running` is not put on the list of ready cores.

    When a full queue has room again depends on which command ends first, and one that is still open
    may beat those whose end is known. So that wait takes a turn, which is moved up if one does.
    """
    end = machine.cores[index]
    commands, idle = (
        end.tile_port == COMMAND_PORT,
        end.status == Status.ASLEEP and not end.ports,
    )
    if not (idle or (commands and end.status == Status.ASKING)):
        return
    clock = port_ready_at(tiles, end.tile, end.tile_port)
    if clock == NEVER:
        return
    prepare(end, tiles, clock)
    if not idle or (commands and clock > tiles.tiles[end.tile].free[COMMAND_PORT]):
        end.status = Status.ASKING.value
        set_turn(machine.turns, index, clock)
    else:
        end.status = Status.READY.value
        if index != running:
            make_ready(machine.cores, machine.host[0], index)


@inline
def run_tile(machine: Machine, tiles: Tiles, command_port: int, running: int, horizon: int) -> None:
    """Starts the block commands that are due before `horizon`, and wakes the ports that can move."""
    number = machine.cores[command_port].tile
    run_blocks(tiles, number, horizon)
    for index in range(command_port, command_port + tiles.tiles[number].ports):
        wake_port(machine, tiles, index, running)


@inline
def resume_tiles(machine: Machine, tiles: Tiles | None, horizon: int) -> None:
    """At the start of a stretch. Numba drops a test for None only if it is on an argument."""
    if tiles is not None:
        for index in range(len(machine.cores)):
            if machine.cores[index].tile_port == COMMAND_PORT:
                run_tile(machine, tiles, index, NO_CORE, horizon)


@inline
def is_port(core: Core, tiles: Tiles | None) -> bool:
    return tiles is not None and core.tile != NO_TILE


@inline
def deliver(machine: Machine, tiles: Tiles | None, index: int, horizon: int) -> bool:
    """If this is a port whose word has just crossed, tells the tile. `resume` counted a slot for it."""
    if tiles is None:
        return False
    end = machine.cores[index]
    if end.tile == NO_TILE or not end.slot:
        return False
    pass_word(tiles, end.tile, end.tile_port, end.passed, end.clock)
    refused = end.tile_port == COMMAND_PORT and tiles.tiles[end.tile].problem != 0
    end.slot, end.ports, end.status = (
        0,
        0,
        Status.BAD_COMMAND.value if refused else Status.ASLEEP.value,
    )
    run_tile(machine, tiles, index - end.tile_port, index, horizon)
    return True

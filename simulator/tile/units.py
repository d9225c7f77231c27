"""Runs a tile's jobs. Whoever drives a tile asks `port_ready_at`, then calls `pass_word` and `run_blocks`.

A block command is computed in one go as soon as no claim is in its way, and is dated then: it may
end far ahead of the word that set it off. Whatever depends on it finds that time in the cells.
"""

from pathlib import Path

from simulator.engine.state import NEVER
from simulator.isa import MASK, signed
from simulator.jit import inline
from simulator.tile.claims import ready_at, use_claim
from simulator.tile.commands import CLEAR, COMMAND_PORT, WIDE, Action
from simulator.tile.issue import earliest_job, take_command_word
from simulator.tile.meaning import EVERY_LOOP, half, move, multiply, next_turn
from simulator.tile.state import ARRAY, MOVER, NONE, PLENTY, Record, Tiles

_COMPILED = ("claims", "commands", "description", "issue", "meaning", "state", "units")
SOURCES = (  # all that goes into a tile's compiled code
    *(Path(__file__).with_name(f"{name}.py") for name in _COMPILED),
    *(Path(__file__).parents[1] / f"{name}.py" for name in ("isa", "jit", "engine/state")),
)


@inline
def port_ready_at(state: Tiles, number: int, port: int) -> int:
    """When the tile can move a port's next word; NEVER if other words must move first.

    For the command port it is the earliest time known so far: an open transfer may yet end sooner.
    """
    tile = state.tiles[number]
    if port == COMMAND_PORT:
        if tile.problem:
            return NEVER
        return max(tile.free[port], 0 if tile.received else state.jobs[earliest_job(state, tile)].end)
    index = tile.first[port]
    if index == NONE:
        return NEVER
    job = state.jobs[index]
    ready = ready_at(state.cells[job.at[0]], state.claims, index, job.action == Action.LOAD)
    return max(ready, job.ready, tile.free[port])


@inline
def outgoing(state: Tiles, number: int, port: int) -> int:
    """The unsigned word that a ready port sends next, or -1 if it takes one."""
    job = state.jobs[state.tiles[number].first[port]]
    if port == COMMAND_PORT or job.action == Action.LOAD:
        return -1
    return half(state.cells[job.at[0]].value, job.shift, job.upper) & MASK


@inline
def log_start(state: Tiles, job: Record, start: int) -> None:
    entry = state.log[job.entry]
    entry.start = min(entry.start, start)


@inline
def finish(state: Tiles, tile: Record, unit: int) -> None:
    job = state.jobs[tile.first[unit]]
    job.end = state.log[job.entry].end = tile.free[unit]
    tile.first[unit] = job.next


@inline
def block_ready_at(state: Tiles, tile: Record, unit: int) -> int:
    """When a unit's first job can start, or NEVER. Checking resumes at the claim where it stopped."""
    index = tile.first[unit]
    if index == NONE:
        return NEVER
    job = state.jobs[index]
    while job.unchecked != NONE:
        claim = state.claims[job.unchecked]
        ready = ready_at(state.cells[claim.cell], state.claims, index, claim.writing != 0)
        if ready == NEVER:
            return NEVER
        job.ready, job.unchecked = max(job.ready, ready), claim.sibling
    return max(job.ready, tile.free[unit])


@inline
def run_block(state: Tiles, tile: Record, unit: int, start: int) -> None:
    index = tile.first[unit]
    job = state.jobs[index]
    duration = job.cycles * tile.cycle
    tile.free[unit], tile.busy[unit] = start + duration, tile.busy[unit] + duration
    at = job.claims
    while at != NONE:
        claim = state.claims[at]
        if unit == ARRAY and job.flags & CLEAR and claim.writing:
            state.cells[claim.cell].value = 0
        use_claim(tile, state.cells[claim.cell], state.claims, index, PLENTY, start + duration)
        at = claim.sibling
    if unit == ARRAY:
        multiply(job, state.cells)
        tile.products += job.turns
    else:
        move(job, state.cells)
        tile.moved += job.turns
    log_start(state, job, start)
    finish(state, tile, unit)


@inline
def transfer(state: Tiles, tile: Record, port: int, word: int, now: int) -> None:
    index = tile.first[port]
    job = state.jobs[index]
    cell = state.cells[job.at[0]]
    log_start(state, job, now - tile.transfer)
    if job.action == Action.LOAD:
        cell.value = signed(word)
    job.upper ^= job.flags & WIDE
    if not job.upper:
        use_claim(tile, cell, state.claims, index, 1, now)
        if not next_turn(job, job.loops, EVERY_LOOP):
            finish(state, tile, port)


@inline
def pass_word(state: Tiles, number: int, port: int, word: int, now: int) -> None:
    """An unsigned word has crossed a ready port, either way, ending at `now`."""
    tile = state.tiles[number]
    tile.free[port], tile.busy[port] = now, tile.busy[port] + tile.transfer
    if port == COMMAND_PORT:
        take_command_word(state, number, word, now)
    else:
        transfer(state, tile, port, word, now)


@inline
def run_blocks(state: Tiles, number: int, horizon: int) -> None:
    """Runs every block command that can start before `horizon`."""
    tile = state.tiles[number]
    unit, refusals, tile.due = ARRAY, 0, NEVER
    while refusals < 2:  # the array and the mover may each let the other go on
        start = block_ready_at(state, tile, unit)
        if start < horizon:
            run_block(state, tile, unit, start)
            refusals = 0
        else:
            unit, refusals, tile.due = ARRAY + MOVER - unit, refusals + 1, min(tile.due, start)

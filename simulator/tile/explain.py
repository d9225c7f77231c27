"""Says in words why a tile refused a command, or why one of its ports cannot move."""

from simulator.engine.state import NEVER, TICKS_PER_NS
from simulator.tile.commands import COMMAND_PORT, PATTERNS, SUM_BITS, Action, command_length
from simulator.tile.description import DATAFLOWS
from simulator.tile.listing import show_words
from simulator.tile.state import ARRAY, MOVER, NONE, UNITS, Problem, Record, Tiles


def show_job(job: Record) -> str:
    return f"`{show_words(job['words'].tolist())}`"


def unit_name(unit: int) -> str:
    return {ARRAY: "array", MOVER: "mover"}.get(unit, f"port {unit}")


def tile_unit_name(tile: int, unit: int) -> str:
    return f"tile {tile} {unit_name(unit)}"


def explain_queue(state: Tiles, number: int, clock: int) -> list[str]:
    """A line for each command that is unfinished at the present `clock`, in order of issue."""
    tile = state.tiles[number]
    moving = set(tile["first"][: tile["ports"]].tolist())
    lines = {}
    for index in range(tile["first_job"], tile["first_job"] + tile["queue"]):
        job = state.jobs[index]
        if job["end"] == NEVER:
            doing = f"is at {_place(tile, job)}" if index in moving else "waits"
        else:
            doing = f"runs until {job['end'] / TICKS_PER_NS:,.1f} ns"
        if job["end"] > clock:
            lines[job["number"]] = f"command {job['number']}, {show_job(job)}, {doing}"
    return [lines[key] for key in sorted(lines)]


def explain_problem(state: Tiles, number: int) -> str:
    tile = state.tiles[number]
    job = state.jobs[tile["receiving"]]
    return f"command {tile['commands'] + 1}, {show_job(job)}, {_cause(tile, job)}"


def _cause(tile: Record, job: Record) -> str:
    match Problem(tile["problem"]):
        case Problem.UNKNOWN_ACTION:
            return f"has the unknown action {job['action']}"
        case Problem.STRAY_BITS:
            return f"has bits set that its action does not use; the header is {job['words'][0]:#07x}"
        case Problem.NO_SUCH_PORT:
            return f"needs a data port, and those are 1 to {tile['ports'] - 1}"
        case Problem.LONG_SHIFT:
            return f"shifts by more than {SUM_BITS - 1}"
        case Problem.NO_SUCH_DATAFLOW:
            return (
                f"needs the other dataflow: the tile is only {DATAFLOWS[tile['dataflows'] >> 1]}-stationary"
            )
        case Problem.OVERRUN:
            sums = PATTERNS[Action(job["action"])][tile["pattern"]] == "sum"
            memory, cells = ("accumulators", "sum") if sums else ("scratchpad", "word")
            reached = f"{cells}[{tile['low'] if tile['low'] < 0 else tile['high']}]"
            return f"overruns the {memory}: it reaches {reached}, outside 0 to {tile[memory] - 1}"
    return f"takes the tile past its limit of {tile['most_work']:,} steps"


def explain_port(state: Tiles, number: int, port: int) -> str:
    """What a port is doing, to follow its name."""
    tile = state.tiles[number]
    if port == COMMAND_PORT:
        if tile["problem"]:
            return "has refused a command"
        if received := int(tile["received"]):
            length = command_length(int(state.jobs[tile["receiving"]]["words"][0]))
            return f"has {received} of a command's {length} words"
        return "is held up by a full queue" if _is_full(state, tile) else "takes commands"
    if tile["first"][port] == NONE:
        return "has no open transfer"
    job = state.jobs[tile["first"][port]]
    earlier = _in_the_way(state, int(tile["first"][port]), job["at"][0])
    behind = f", behind {show_job(state.jobs[earlier])}" if earlier else ""
    return f"is at {_place(tile, job)} of {show_job(job)}{behind}"


def awaited_ports(state: Tiles, number: int, port: int) -> list[int]:
    """The other ports whose words this one waits for, directly or through block commands."""
    tile = state.tiles[number]
    if port == COMMAND_PORT:
        full = _is_full(state, tile)
        return [other for other in range(1, tile["ports"]) if full and tile["first"][other] != NONE]
    if tile["first"][port] == NONE:
        return [COMMAND_PORT]
    units = {job: unit for unit in range(UNITS) for job in _jobs_of(state, tile, unit)}
    unit, cell = port, state.jobs[tile["first"][port]]["at"][0]
    while earlier := _in_the_way(state, int(tile["first"][unit]), cell):
        if (unit := units[earlier]) < tile["ports"]:
            return [unit]
        claim = state.jobs[tile["first"][unit]]["unchecked"]
        if claim == NONE:  # the run stopped before this block command was due
            break
        cell = state.claims[claim]["cell"]
    return []


def _place(tile: Record, job: Record) -> str:
    cell, first_sum = job["at"][0], tile["first_sum"]
    return f"sum[{cell - first_sum}]" if cell >= first_sum else f"word[{cell - tile['first_word']}]"


def _jobs_of(state: Tiles, tile: Record, unit: int) -> list[int]:
    jobs, job = [], int(tile["first"][unit])
    while job != NONE:
        jobs.append(job)
        job = int(state.jobs[job]["next"])
    return jobs


def _is_full(state: Tiles, tile: Record) -> bool:
    return bool(sum(len(_jobs_of(state, tile, unit)) for unit in range(UNITS)) == tile["queue"])


def _in_the_way(state: Tiles, job: int, cell: int) -> int:
    """The first job whose claim on a cell holds this job back, or NONE."""
    earlier, claim = [], state.claims[state.cells[cell]["first"]]
    while claim["job"] != job:
        earlier.append(claim)
        claim = state.claims[claim["later"]]
    return next((int(other["job"]) for other in earlier if other["writing"] or claim["writing"]), NONE)

"""Turns the words at the command port into jobs: unpacks them, checks them and claims their cells."""

from simulator.engine.state import NEVER
from simulator.isa import signed
from simulator.jit import allow_calls, inline
from simulator.tile.claims import add_claim
from simulator.tile.commands import (
    PATTERNS,
    SUM_BITS,
    TRANSFERS,
    WEIGHT_STATIONARY,
    WIDE,
    Action,
    split_header,
)
from simulator.tile.description import BATCH, K, M, N, array_cycles, dimension
from simulator.tile.meaning import next_turn
from simulator.tile.state import ARRAY, MOST_PATTERNS, MOVER, NONE, PLENTY, Problem, Record, Tiles

allow_calls(split_header, array_cycles, dimension)

_WRITTEN = {Action.LOAD: 0, Action.FILL: 0, Action.DRAIN: 1, Action.MULTIPLY: 0}
_FLAGS = {Action.DRAIN: WIDE, Action.EMIT: WIDE, Action.MULTIPLY: 3}

# Compiled code can index tuples but not dictionaries. These go by the action's three bits.
_CODES = range(8)
_PATTERNS = {action.value: patterns for action, patterns in PATTERNS.items()}
PATTERN_COUNT = tuple(len(_PATTERNS.get(code, ())) for code in _CODES)
HAS_SUM = tuple("sum" in _PATTERNS.get(code, ()) for code in _CODES)  # which is then pattern 0
IS_TRANSFER = tuple(code in TRANSFERS for code in _CODES)
WRITTEN = tuple(_WRITTEN.get(Action(code), -1) if code in _PATTERNS else -1 for code in _CODES)
FLAGS = tuple(_FLAGS.get(Action(code), 0) if code in _PATTERNS else 0 for code in _CODES)  # these shift too


@inline
def times(count: int, factor: int) -> int:
    return min(count * factor, PLENTY)


@inline
def earliest_job(state: Tiles, tile: Record) -> int:
    """The place in the queue that is free first."""
    best = tile.first_job
    for job in range(best + 1, best + tile.queue):
        if state.jobs[job].end < state.jobs[best].end:
            best = job
    return best


@inline
def unpack(job: Record) -> None:
    size = 1 + job.patterns
    job.claims, job.next, job.upper, job.entry = NONE, NONE, 0, NONE
    for pattern in range(MOST_PATTERNS):
        job.at[pattern] = job.words[1 + pattern] if pattern < job.patterns else 0
    for loop in range(max(job.loops, 1)):  # `multiply` reads loop 0 even if there is none
        start = size * (1 + loop)
        job.turn[loop], job.last[loop] = 0, job.words[start] if job.loops else 0
        for pattern in range(MOST_PATTERNS):
            given = job.loops and pattern < job.patterns
            job.strides[loop, pattern] = signed(job.words[start + 1 + pattern]) if given else 0


@inline
def check_header(tile: Record, job: Record) -> int:
    action = job.action
    if (
        job.flags & ~FLAGS[action]
        or (job.shift and not FLAGS[action])
        or (job.port and not IS_TRANSFER[action])
    ):
        return Problem.STRAY_BITS.value
    if IS_TRANSFER[action] and not 0 < job.port < tile.ports:
        return Problem.NO_SUCH_PORT.value
    if job.shift >= SUM_BITS:
        return Problem.LONG_SHIFT.value
    if action == Action.MULTIPLY and not tile.dataflows & (2 if job.flags & WEIGHT_STATIONARY else 1):
        return Problem.NO_SUCH_DATAFLOW.value
    return Problem.FINE.value


@inline
def width(job: Record, pattern: int) -> int:
    """How many cells a pattern touches on each turn."""
    return 2 if job.action == Action.DRAIN and pattern == 1 and job.flags & WIDE else 1


@inline
def place_patterns(tile: Record, job: Record) -> int:
    """Turns the bases into indices of cells, unless a pattern leaves its memory."""
    for pattern in range(job.patterns):
        low, high = job.at[pattern], job.at[pattern] + width(job, pattern) - 1
        for loop in range(job.loops):
            reach = job.last[loop] * job.strides[loop, pattern]
            low, high = low + min(reach, 0), high + max(reach, 0)
        sums = pattern == 0 and HAS_SUM[job.action]
        if low < 0 or high >= (tile.accumulators if sums else tile.scratchpad):
            tile.low, tile.high, tile.pattern = low, high, pattern
            return Problem.OVERRUN.value
        job.at[pattern] += tile.first_sum if sums else tile.first_word
    return Problem.FINE.value


@inline
def product_size(job: Record, wanted: int) -> int:
    size = 1
    for loop in range(job.loops):
        if dimension(job.strides[loop, 0], job.strides[loop, 1], job.strides[loop, 2]) == wanted:
            size *= job.last[loop] + 1
    return size


@inline
def count_work(tile: Record, job: Record) -> int:
    """Holds the tile to its limit. A transfer may repeat itself freely, since cores pay for its words."""
    job.turns, job.cycles = 1, 0
    for loop in range(job.loops):
        if job.strides[loop, 0] or not IS_TRANSFER[job.action]:
            job.turns = times(job.turns, job.last[loop] + 1)
    if job.action == Action.MULTIPLY and job.turns < PLENTY:
        m, n, k = product_size(job, M), product_size(job, N), product_size(job, K)
        cycles = array_cycles(tile.rows, tile.columns, m, n, k, job.flags & WEIGHT_STATIONARY != 0)
        job.cycles = product_size(job, BATCH) * cycles
    elif not IS_TRANSFER[job.action]:
        job.cycles = -(-job.turns // tile.lanes)
    tile.work += max(job.turns, job.cycles)
    return Problem.TOO_MUCH_WORK.value if tile.work > tile.most_work else Problem.FINE.value


@inline
def claim_cells(state: Tiles, tile: Record, index: int, pattern: int) -> None:
    job, repeats = state.jobs[index], 1
    for loop in range(job.loops):
        if job.strides[loop, pattern] == 0:
            repeats = times(repeats, job.last[loop] + 1)
    cells, writing, more = width(job, pattern), pattern == WRITTEN[job.action], True
    while more:
        for cell in range(job.at[pattern], job.at[pattern] + cells):
            new = add_claim(tile, state.cells[cell], state.claims, index, repeats)
            if new != NONE:
                claim = state.claims[new]
                claim.cell, claim.writing, claim.sibling, job.claims = cell, writing, job.claims, new
        more = next_turn(job, job.loops, pattern)


@inline
def log_job(state: Tiles, number: int, unit: int, job: Record) -> None:
    count = state.log[0]
    if count.tile + 1 < len(state.log):
        job.entry = count.tile = count.tile + 1
        entry = state.log[job.entry]
        entry.tile, entry.unit, entry.issued, entry.start, entry.end = number, unit, job.ready, NEVER, NEVER
        for at in range(state.tiles[number].received):
            entry.words[at] = job.words[at]


@inline
def issue(state: Tiles, number: int, index: int) -> int:
    """Puts a job whose words have all arrived on its unit's list, or returns its Problem."""
    tile, job = state.tiles[number], state.jobs[index]
    unpack(job)
    problem = check_header(tile, job) or place_patterns(tile, job) or count_work(tile, job)
    if problem:
        return problem
    for pattern in range(job.patterns):
        claim_cells(state, tile, index, pattern)
    unit = job.port if IS_TRANSFER[job.action] else ARRAY if job.action == Action.MULTIPLY else MOVER
    log_job(state, number, unit, job)
    if tile.first[unit] == NONE:
        tile.first[unit] = index
    else:
        state.jobs[tile.last[unit]].next = index
    tile.last[unit], job.unchecked, job.end = index, job.claims, NEVER
    job.number = tile.commands = tile.commands + 1
    tile.received = 0
    return Problem.FINE.value


@inline
def take_command_word(state: Tiles, number: int, word: int, now: int) -> None:
    """`word` is unsigned. The queue must have room."""
    tile = state.tiles[number]
    if tile.received == 0:
        tile.receiving = earliest_job(state, tile)
        job = state.jobs[tile.receiving]
        job.action, job.loops, job.port, job.shift, job.flags = split_header(word)
        job.patterns = PATTERN_COUNT[job.action]
    job = state.jobs[tile.receiving]
    job.words[tile.received], job.ready = word, now
    tile.received += 1
    if job.patterns == 0:
        tile.problem = Problem.UNKNOWN_ACTION.value
    elif tile.received == (1 + job.patterns) * (1 + job.loops):
        tile.problem = issue(state, number, tile.receiving)

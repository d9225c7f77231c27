"""The interlocks, which make overlapping commands act as if they ran one at a time.

When a job is issued, it claims every cell that it will touch. A cell keeps its claims in order of
issue, and a job may touch it once no earlier claim conflicts: only two reads do not. The cell also
keeps the times at which its earlier uses ended. No later job can have changed those, so times do not
depend on the order in which the ports are simulated.
"""

from simulator.engine.state import NEVER, Array
from simulator.jit import inline
from simulator.tile.state import NONE, PLENTY, Record


@inline
def add_claim(tile: Record, cell: Record, claims: Array, job: int, turns: int) -> int:
    """Claims a cell for so many turns. Returns the claim if it is new, and NONE if the job had one."""
    if cell.last != NONE and claims[cell.last].job == job:
        claims[cell.last].turns = min(claims[cell.last].turns + turns, PLENTY)
        return NONE
    new = tile.spare_claim
    if new == NONE:
        new = tile.new_claim
        tile.new_claim += 1
    else:
        tile.spare_claim = claims[new].later
    claims[new].job, claims[new].turns, claims[new].later = job, turns, NONE
    if cell.last == NONE:
        cell.first = new
    else:
        claims[cell.last].later = new
    cell.last = new
    return new


@inline
def ready_at(cell: Record, claims: Array, job: int, writing: bool) -> int:
    """When a job may touch a cell that it has claimed; NEVER while an earlier claim is in the way."""
    at = cell.first
    while claims[at].job != job:
        if writing or claims[at].writing:
            return NEVER
        at = claims[at].later
    return cell.used if writing else cell.written


@inline
def use_claim(tile: Record, cell: Record, claims: Array, job: int, turns: int, end: int) -> None:
    """Records turns on a cell that end at `end`. After the job's last, the claim is given back."""
    before, at = NONE, cell.first
    while claims[at].job != job:
        before, at = at, claims[at].later
    claim = claims[at]
    cell.used = max(cell.used, end)
    if claim.writing:
        cell.written = end
    claim.turns -= turns
    if claim.turns > 0:
        return
    if before == NONE:
        cell.first = claim.later
    else:
        claims[before].later = claim.later
    if cell.last == at:
        cell.last = before
    claim.later, tile.spare_claim = tile.spare_claim, at

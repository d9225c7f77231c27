"""The schedules that a build tries."""

from dataclasses import replace

from chlorophyll.tune.schedule import Goal, Schedule

# The sizes that unrolling may grow a program to, in words for each core of the chip.
UNROLLING = {"time": (4, 9, 18), "energy": (5, 18)}
WIDENING = {"time": (3, 8), "energy": ()}  # and what wide copies may add to the first of those
MOST_CORES_FILLED = 1000  # by unrolling, which must stay within the limit on operations


def schedules(goal: Goal = "time", nodes: int = 144) -> list[Schedule]:
    """The forms of a program that are worth offering to the mapper, the smallest first."""
    smallest, cores = Schedule(goal), min(nodes, MOST_CORES_FILLED)
    if goal == "cores":
        return [smallest]
    smallest = replace(smallest, reassociate=True)
    lean = replace(smallest, tabulate=True, fuse=True, reuse=True)
    room = cores if goal == "time" else 0  # copies side by side save no energy
    compact = replace(lean, tile=1, banks=8, specialise_ops=120, replicate_words=3 * room // 2)
    large = replace(lean, replicate_words=4 * room)
    unrolled = [replace(large, unroll_words=words * cores) for words in UNROLLING[goal]]
    wide = [replace(unrolled[0], replicate_words=words * cores, widen=True) for words in WIDENING[goal]]
    banked = [replace(unrolled[1], banks=compact.banks)] if goal == "time" else []
    return [smallest, replace(smallest, bank_lines=goal == "time"), compact, *unrolled, *banked, *wide]

"""A row of cores around one tile, and a plain reference that does the commands one at a time.

Core 0 passes the input stream to the command port. Cores 1 and 2 feed ports 1 and 2 with multiples of
STEPS. Core 3 passes port 3 to the output stream, and core 4 adds up what port 4 sends.
"""

import itertools
from collections import defaultdict

from simulator.assembler import assemble
from simulator.chip import Chip
from simulator.isa import MASK, signed
from simulator.run import simulate
from simulator.tile.commands import PATTERNS, TRANSFERS, Action, Command, Loop
from simulator.tile.description import Tile, multiply_cycles

LOAD, STORE, FILL, DRAIN, EMIT, MULTIPLY = Action
STEPS = {1: 40503, 2: 1}
FEEDER = "node {0} /a {1} /b ---u\nboot 0\n: again a . + dup\n!b again ;\n"
CORES = {
    0: "node 0 ( /input down )\n/a -d-- /b ---u\n: again @ !b again ;\n",
    **{port: FEEDER.format(port, step) for port, step in STEPS.items()},
    3: "node 3 ( /output down )\n/a -d-- /b ---u\n: again @b ! again ;\n",
    4: "node 4 /b ---u\nboot 0\n: again @b . + .\nagain ;\n",
}
# For each core, in ps: when it first comes to the tile's port, and how long it takes to come back.
FIRST, GAP = (5000, 6800, 6800, 0, 0), (10200, 12000, 12000, 10200, 10600)


def chip(**fields):
    return Chip("bench", 1, 5, tiles=(Tile(tuple((node, "up") for node in range(5)), **fields),))


def command(action, bases, *loops, **fields):
    """Each loop is its count and then its strides."""
    return Command(
        action, bases, tuple(Loop(count - 1, tuple(strides)) for count, *strides in loops), **fields
    )


def words(commands):
    return [word for each in commands for word in each.words]


def run(commands, on=None, cores=None, **options):
    text = "".join((CORES | (cores or {})).values())
    return simulate(assemble(text, on or chip()), words(commands), **options)


def fed(port):
    return (signed(STEPS[port] * turn & MASK) for turn in itertools.count(1))


def product(m, n, k, left=0, right=0, **fields):
    return command(MULTIPLY, (0, left, right), (m, n, k, 0), (n, 1, 0, 1), (k, 0, 1, n), **fields)


def wrap(value, bits):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def turns(each):
    """The cells of each turn, as ("sum" or "word", address)."""
    memories = ["sum" if name == "sum" else "word" for name in PATTERNS[each.action]]
    for indices in itertools.product(*(range(loop.last + 1) for loop in each.loops)):
        steps = list(zip(indices, each.loops, strict=True))
        addresses = [
            base + sum(i * loop.strides[p] for i, loop in steps) for p, base in enumerate(each.bases)
        ]
        yield list(zip(memories, addresses, strict=True))


def reference_values(commands):
    """The words that each port sends."""
    memory, sent, feeds = defaultdict(int), defaultdict(list), {port: fed(port) for port in STEPS}
    for each in commands:
        if each.clear:
            memory.update({cells[0]: 0 for cells in turns(each)})
        for first, *others in turns(each):
            halves = [wrap(memory[first] >> each.shift + 18 * upper, 18) for upper in range(1 + each.wide)]
            if each.action == LOAD:
                memory[first] = next(feeds[each.port])
            elif each.action in (STORE, EMIT):
                sent[each.port] += halves
            elif each.action == FILL:
                memory[first] = memory[others[0]]
            elif each.action == DRAIN:
                memory.update({("word", others[0][1] + upper): half for upper, half in enumerate(halves)})
            else:
                memory[first] = wrap(
                    memory[first] + (memory[others[0]] * memory[others[1]] >> each.shift), 36
                )
    return sent


def reference_times(commands, tile):
    """When each command is issued, starts and ends, in ps. All that it waits for comes before it."""
    written, used, free = defaultdict(int), defaultdict(int), defaultdict(int)
    arrives, times = list(FIRST), []

    def occupy(unit, earliest, reads, writes, duration):
        start = max(
            earliest, free[unit], *(written[cell] for cell in reads), *(used[cell] for cell in writes)
        )
        free[unit] = end = start + duration
        used.update({cell: max(used[cell], end) for cell in reads + writes})
        written.update(dict.fromkeys(writes, end))
        return start, end

    def cross(port, earliest, reads=(), writes=()):
        start, end = occupy(port, max(earliest, arrives[port]), [*reads], [*writes], 5000)
        arrives[port] = end + GAP[port]
        return start, end

    for each in commands:
        room = sorted([0] * tile.queue + [end for _, _, end in times])[-tile.queue]
        issued = [cross(0, room) for _ in each.words][-1][1]
        nest = list(turns(each))
        if each.action in TRANSFERS:
            uses = [((), cells) if each.action == LOAD else (cells, ()) for cells in nest]
            spans = [cross(each.port, issued, *use) for use in uses for _ in range(1 + each.wide)]
        else:
            sums, rest = [cells[0] for cells in nest], [cell for cells in nest for cell in cells[1:]]
            rest += [("word", at + 1) for _, at in rest if each.wide]
            reads, writes = (sums, rest) if each.action == DRAIN else (rest, sums)
            unit, cycles = "mover", -(-len(nest) // tile.lanes)
            if each.action == MULTIPLY:
                unit, cycles = "array", multiply_cycles(tile, each.loops, each.weight_stationary)
            spans = [occupy(unit, issued, reads, writes, cycles * tile.cycle_ps)]
        times.append((issued, spans[0][0], spans[-1][1]))
    return times


def random_commands(chance, tile, count):
    """They first set every cell, so that junk cannot show, and last send every cell."""

    def one():
        action = chance.choice(list(Action))
        fields = {"port": chance.choice((1, 2) if action == LOAD else (3, 4))} if action in TRANSFERS else {}
        if action in (DRAIN, EMIT, MULTIPLY):
            fields["shift"] = chance.choice((0, 0, chance.randrange(36)))
            names = ("clear", "weight_stationary") if action == MULTIPLY else ("wide",)
            fields |= {name: chance.random() < 0.4 for name in names}
        while True:
            sizes = [tile.accumulators if name == "sum" else tile.scratchpad for name in PATTERNS[action]]
            loops = [
                (chance.randint(1, 5), *(chance.choice((0, 0, 1, 1, -1, 3)) for _ in sizes))
                for _ in range(chance.randrange(4))
            ]
            each = command(action, tuple(map(chance.randrange, sizes)), *loops, **fields)
            sizes[-1] -= action == DRAIN and each.wide
            if all(
                0 <= at < size for cells in turns(each) for (_, at), size in zip(cells, sizes, strict=True)
            ):
                return each

    first = [
        command(LOAD, (0,), (tile.scratchpad, 1), port=1),
        command(FILL, (0, 0), (tile.accumulators, 1, 1)),
    ]
    last = [
        command(STORE, (0,), (tile.scratchpad, 1), port=3),
        command(EMIT, (0,), (tile.accumulators, 1), port=3, wide=True),
    ]
    return [*first, *(one() for _ in range(count)), *last]

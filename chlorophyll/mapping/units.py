"""Groups the tasks that must share a core, and decides where each array lives."""

from collections.abc import Hashable, Mapping
from functools import reduce

from chlorophyll.ir import Array, Kind, Op, Value
from chlorophyll.ir.nodes import PIN_KINDS
from chlorophyll.mapping import costs
from chlorophyll.mapping.channels import Channel, channels_of
from chlorophyll.mapping.funnels import Funnel
from chlorophyll.mapping.graph import Control, Grain, Net, Task, Unit
from chlorophyll.mapping.memory import Memory
from chlorophyll.mapping.result import stream_ends
from chlorophyll.mapping.site import Site, binds, place_of
from simulator.chip import Chip

READS_PER_COPY = 5  # a table read in more places than this is copied


def group(
    tasks: list[Task], nets: dict[Value, Net], marks: dict[Op, Hashable], chip: Chip, grain: Grain
) -> list[Unit]:
    """Also sets each task's `unit`. The `marks` go with their streams and funnels."""
    channels = channels_of(chip)
    keys = {task: marks.get(task.op) or _key(task, channels) for task in tasks}
    keys |= _timekeepers(tasks, nets, keys, grain)
    for net in nets.values():
        if _only_decides(net) and keys[net.source] is net.source and not place_of(net.source.op):
            keys[net.source] = keys[net.uses[0][0]]
    groups: dict[Hashable, list[Task]] = {}
    for task, key in keys.items():
        groups.setdefault(key, []).append(task)
    units: list[Unit] = []
    for key, members in groups.items():
        if isinstance(key, Array):
            units += _array_units(key, members, grain)
        elif isinstance(key, Kind):
            units.append(Unit(members, Site(frozenset(stream_ends(chip))), stream=key))
        elif isinstance(key, Funnel):
            units.append(_funnel(members))
        else:
            arrays = list(dict.fromkeys(task.array for task in members if task.array))
            pinned = Site(frozenset([key])) if isinstance(key, int) else Site()
            units.append(Unit(members, _site(members).join(pinned), arrays))
    for index, unit in enumerate(units):
        for task in unit.tasks:
            task.unit = index
    return units


def _funnel(copies: list[Task]) -> Unit:
    for task in copies:
        if task.inputs:  # it is only passed on
            task.words = task.ns = 0
    return Unit(copies, is_funnel=True)


def _key(task: Task, channels: Mapping[str, Channel]) -> Hashable:
    """Tasks with equal keys share a core. An int is the one node that they can have."""
    op = task.op
    if op.uses_tile:
        return channels[op.port].node
    if not binds(op):
        return task.array or (op.kind if op.kind in (Kind.IN, Kind.OUT) else task)
    nodes = _site([task]).nodes
    return min(nodes) if nodes and len(nodes) == 1 else place_of(op)


def _only_decides(net: Net) -> bool:
    """Whether the value is a quick test for one small IF. Parting the two never pays."""
    if len(net.uses) != 1 or net.steers or net.source.is_merge:
        return False
    source, user = net.source, net.uses[0][0]
    quick = len(source.inputs) == len(source.outputs) == 1 and source.op.kind in (
        Kind.AND,
        Kind.XOR,
        Kind.NOT,
    )
    return quick and user.scope == source.scope and user.op.kind is Kind.IF and user.op.args[0] is net.value


def _site(tasks: list[Task]) -> Site:
    ops = [op for task in tasks if not task.is_merge for op in task.op.walk()]
    places = dict.fromkeys(place for op in ops if (place := place_of(op)))
    pins = {op.args[0] for op in ops if op.kind in PIN_KINDS and isinstance(op.args[0], int)}
    if pins:  # a region is no reason to part a pin from the work that times it
        return Site(frozenset(pins), numbered=True, timed=True, private=True)
    return reduce(Site.join, map(Site.of, places), Site())


def _timekeepers(
    tasks: list[Task], nets: dict[Value, Net], keys: dict[Task, Hashable], grain: Grain
) -> dict[Task, Hashable]:
    """Gives a pin's node the work that it would otherwise wait for in the middle of a timed loop.

    Inner loops come first, for as long as the node has room.
    """
    inputs: dict[Task, list[Net]] = {task: [] for task in tasks}
    for net in nets.values():
        for task, _ in net.uses:
            inputs[task].append(net)
    taken: dict[Task, Hashable] = {}
    for node in dict.fromkeys(keys[task] for task in tasks if task.op.kind in PIN_KINDS):
        own = [task for task in tasks if keys[task] == node]
        loops = [loop for task in own if task.op.kind in PIN_KINDS for loop in task.loops]
        for loop in sorted(dict.fromkeys(loops), key=lambda loop: -len(loop.scope)):
            feeders = _feeders(own, loop, inputs, keys)
            if Unit(own + feeders).words + costs.spill_words(Unit(own + feeders).merges) > grain.timed_words:
                break
            own += feeders
            taken |= dict.fromkeys(feeders, node)
    return taken


def _feeders(
    own: list[Task], loop: Control, inputs: dict[Task, list[Net]], keys: dict[Task, Hashable]
) -> list[Task]:
    """The free tasks inside the loop that these depend on."""
    found, pending = dict.fromkeys(own), [task for task in own if loop in task.scope]
    while pending:
        task = pending.pop()
        conditions = [net for node in task.scope if isinstance(node, Control) for net in node.conditions]
        for source in (net.source for net in inputs[task] + conditions):
            if source not in found and loop in source.scope and keys[source] is source:
                found[source] = None
                pending.append(source)
    return list(found)[len(own) :]


def _array_units(array: Array, tasks: list[Task], grain: Grain) -> list[Unit]:
    writable = any(op.kind is Kind.STORE for task in tasks for op in task.op.walk())
    guarded = any(task.op.blocks for task in tasks)
    copies = 1 if writable or guarded else -(-len(tasks) // READS_PER_COPY)
    share = -(-len(tasks) // copies)
    units = [
        Unit(tasks[start : start + share], _site(tasks), [array]) for start in range(0, len(tasks), share)
    ]
    for unit in units:
        messages = sum(len(task.inputs) + len(task.outputs) for task in unit.tasks)
        around = messages * costs.TYPICAL_MESSAGE_WORDS + sum(control.words for control in unit.controls)
        movable = array.size > len(unit.tasks) and not guarded
        if movable and unit.words + around > grain.local_words:
            unit.arrays, unit.memory = [], Memory(array, writable)
            for task in unit.tasks:
                task.words, task.ns = costs.cost(task.op, unit.memory)
    return units

"""Numbers that describe a word-level form and its settings, for the cost model. None needs a placement.

Sizes and times are logarithms or shares, so that what is learned from one program carries over to others.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np

from chlorophyll.ir import Block, Kind, Program
from chlorophyll.mapping import costs
from chlorophyll.mapping.place import pieces_needed
from chlorophyll.mapping.prospect import Estimate, estimate
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.tune.schedule import MapperSettings
from chlorophyll.tune.settings import SETTINGS
from simulator.chip import Chip
from simulator.isa import RAM_WORDS

Features = Mapping[str, float]

STREAMED_SLOWNESS = 4  # against one core that held the whole program
WORK = ("memory", "far_memory", "multiply", "stream", "loops", "branches")
OF_IR = ("ops", "literals", "array_words", "arrays", "depth", "exits", *WORK)
OF_GRAPH = ("cores", "words", "fullest", "units", "merges", "controls", "fanout", "widest", "banks")
OF_TIME = ("speed_up", "slack", "traffic", "steering", "per_word")
OF_PARTS = ("part_slack", "messages", "cut", "partners", "crowded", "followers", "telling", "fewest")
SHARES = (45, 65, 85)  # percent of the nodes; the estimate is also made for parts that take so many
AT_SHARES = tuple(f"at_{share}" for share in SHARES)
OF_FORM = (*OF_IR, *OF_GRAPH, *OF_TIME, *OF_PARTS, *AT_SHARES)
NAMES = ("spreads", "ns", "work", *OF_FORM)
LIKENESS = ("ns", "work", "ops", "cores", "words")  # forms that agree in these tend to fare alike
OF_SIZES = ("share", "capacity", "room", "whole_words", "local_words")
COLUMNS = (*OF_FORM, *OF_SIZES, "at_share", "style", "core_price", "energy_weight", "heat")


def describe(forms: Sequence[Program], chip: Chip, goal: str) -> dict[str, float]:
    """Of the form with the best estimate."""
    found = [it for form in forms if (it := estimate(form, chip, goal, MapperSettings()))]
    best = min(found, key=lambda it: it.cores if goal == "cores" else it.ns, default=None)
    features = dict.fromkeys(NAMES, 0.0) | _of_ir(best.graph.program if best else min(forms, key=count_ops))
    if best is None:
        words = features["ops"] - math.log(len(chip.nodes) * RAM_WORDS)
        return features | {"ns": features["work"] + math.log(STREAMED_SLOWNESS), "words": words}
    return features | _of_estimate(best, chip) | _of_parts(best) | _of_series(best, chip)


def is_hopeless(features: Features) -> bool:
    return not features["spreads"]


def analytical(features: Features, goal: str) -> float:
    """The logarithm of the cost as the compiler estimates it, but for a constant."""
    return features[{"time": "ns", "energy": "work", "cores": "words"}[goal]]


def settings_row(mapper: MapperSettings) -> list[float]:
    """Without the seed, which tells nothing."""
    numbers = asdict(mapper) | {"style": list(SETTINGS["style"]).index(mapper.style)}
    return [float(number) for name, number in numbers.items() if name != "seed"]


def table_row(features: Features, mapper: MapperSettings) -> list[float]:
    """What the trees see. It has no absolute times, which would only tell them which program this is."""
    numbers = {**features, **asdict(mapper), "style": mapper.style not in ("", "time")}
    numbers["at_share"] = np.interp(mapper.share, SHARES, [features[name] for name in AT_SHARES])
    return [float(numbers[name]) for name in COLUMNS]


def _of_ir(form: Program) -> dict[str, float]:
    ops, arrays, time = list(form.walk()), form.arrays(), defaultdict[str, float](float)
    depth = _add_time(form, form.main, 1.0, time)
    total = sum(time.values()) + 1
    return {
        "work": math.log(total),
        "ops": math.log1p(len(ops)),
        "literals": sum(isinstance(arg, int) for op in ops for arg in op.args) / (len(ops) + 1),
        "array_words": math.log1p(sum(array.size for array in arrays)),
        "arrays": len(arrays),
        "depth": depth,
        "exits": sum(op.kind is Kind.EXIT for op in ops),
        **{kind: time[kind] / total for kind in WORK},
    }


def _add_time(form: Program, block: Block, runs: float, time: dict[str, float]) -> int:
    """Adds up the time on one core by the kind of work, and returns how deep the loops are nested."""
    depth = 0
    for op in block.ops:
        if op.kind is Kind.CALL:
            time["other"] += runs * costs.CONTROL_NS * count_ops(form.functions[op.callee])
        elif op.blocks:
            shares = costs.chances(op) if op.kind is Kind.IF else [costs.turns(op)]
            time["branches" if op.kind is Kind.IF else "loops"] += runs * sum(shares) * costs.CONTROL_NS
            for inner, share in zip(op.blocks, shares, strict=True):
                inside = _add_time(form, inner, min(runs * share, 1e30), time)
                depth = max(depth, inside + (op.kind is not Kind.IF))
        else:
            kind = {Kind.MULSTEP: "multiply", Kind.IN: "stream", Kind.OUT: "stream", Kind.EXIT: "branches"}
            memory = op.array and ("far_memory" if op.array.size > RAM_WORDS * 3 / 4 else "memory")
            time[memory or kind.get(op.kind, "other")] += runs * costs.cost(op)[1]
    return depth


def _of_estimate(best: Estimate, chip: Chip) -> dict[str, float]:
    graph, ns = best.graph, best.ns + 1
    nets, readers = graph.nets.values(), [len(net.units) - 1 for net in graph.nets.values()] or [0]
    work, busiest = sum(unit.ns for unit in graph.units), max((unit.ns for unit in graph.units), default=0)
    moved = sum(task.frequency for task in graph.tasks if task.op.kind in (Kind.IN, Kind.OUT))
    return {
        "spreads": 1.0,
        "ns": math.log(ns),
        "cores": math.log((best.cores + 1) / len(chip.nodes)),
        "words": math.log((best.partition.words + 1) / len(chip.nodes) / RAM_WORDS),
        "fullest": max((unit.words for unit in graph.units), default=0),
        "units": len(graph.units) / (best.cores + 1),
        "merges": sum(unit.merges for unit in graph.units) / (best.cores + 1),
        "controls": len(graph.controls),
        "fanout": sum(readers) / len(readers),
        "widest": max(readers),
        "banks": sum(unit.memory.banks for unit in graph.units if unit.memory),
        "speed_up": math.log((work + 1) / ns),
        "slack": math.log(ns / (busiest + 1)),
        "traffic": math.log1p(
            sum(it.region.frequency * (len(it.units) - 1) for it in nets) * costs.HOP_NS / ns
        ),
        "steering": math.log1p(sum(it.region.frequency * len(it.steers) for it in nets) * costs.HOP_NS / ns),
        "per_word": math.log(ns / (moved + 1)),
    }


def _of_parts(best: Estimate) -> dict[str, float]:
    """What the estimate leaves out: a core has only four neighbours, and conditions must reach many."""
    graph, parts, ns = best.graph, best.partition.parts, best.ns + 1
    part_of, followers = best.partition.part_of, best.partition.followers(graph)
    partners, hops, cut = defaultdict[int, set[int]](set), 0.0, 0
    for net in graph.nets.values():
        source, *users = dict.fromkeys(part_of[unit] for unit in net.units)
        hops, cut = hops + net.region.frequency * len(users), cut + len(users)
        for user in users:
            partners[source].add(user)
            partners[user].add(source)
    told = [
        (max(len(them) - 1, 0), net.region.frequency)
        for it, them in followers.items()
        for net in it.conditions
    ]
    busiest = max((sum(graph.units[unit].ns for unit in part) for part in parts), default=0)
    return {
        "part_slack": math.log(ns / (busiest + 1)),
        "messages": hops * costs.HOP_NS / ns / (len(parts) + 1),
        "cut": cut / (len(parts) + 1),
        "partners": max(map(len, partners.values()), default=0),
        "crowded": sum(max(len(it) - 3, 0) for it in partners.values()) / (len(parts) + 1),
        "followers": math.log1p(sum(count for count, _ in told)),
        "telling": math.log1p(sum(count * frequency for count, frequency in told) * costs.HOP_NS / ns),
    }


def _of_series(best: Estimate, chip: Chip) -> dict[str, float]:
    """What it costs to fall back on fewer cores, and what more would gain."""
    shares = [100 * pieces_needed(best.graph, it) / len(chip.nodes) for it in best.series]
    features = {"fewest": min(shares)}
    for name, most in zip(AT_SHARES, SHARES, strict=True):
        fitting = (
            it.ns for it, share in zip(best.series, shares, strict=True) if share <= max(most, shares[-1])
        )
        features[name] = math.log((min(fitting) or best.ns) / (best.ns + 1) + 1e-9)
    return features

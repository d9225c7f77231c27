"""Puts the stages of the streamed mapping together, and refuses what the chip cannot hold."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

from chlorophyll.f18a import compile_core
from chlorophyll.f18a.beam import Crowded
from chlorophyll.f18a.code import Code, Label
from chlorophyll.f18a.core import Polish
from chlorophyll.f18a.pack import pack
from chlorophyll.ir import Block, Kind, Program
from chlorophyll.mapping.handwritten import Ram
from chlorophyll.mapping.memory import contents
from chlorophyll.mapping.result import Core, Mapping, port_to, quiet_port, stream_ends
from chlorophyll.mapping.streamed.banks import MOST_BANKS, Chain, fill_banks
from chlorophyll.mapping.streamed.capacity import MOST_DATA, executor_room, too_big
from chlorophyll.mapping.streamed.flow import Limits, flatten
from chlorophyll.mapping.streamed.generate import Generator, TooLong, least_words
from chlorophyll.mapping.streamed.paths import Paths, find_paths
from chlorophyll.mapping.streamed.resident import NANOSECONDS, WORDS, move_to_ram
from chlorophyll.mapping.streamed.runs import count_references, routines
from chlorophyll.mapping.streamed.storage import Storage, plan_storage
from chlorophyll.mapping.streamed.traces import find_heats, split
from chlorophyll.mapping.streamed.variables import assign_slots
from chlorophyll.opt.stack import deep_stack
from chlorophyll.source import CompileError
from simulator.chip import Chip
from simulator.isa import PORTS, RAM_WORDS

# More values on the stacks make smaller code, but the back end may find no room for them.
DARING = Limits(ops=120, values=8), Limits(ops=120, values=6)
CAREFUL = Limits(ops=120, values=5), Limits(ops=40, values=3)
CERTAIN = Limits(ops=0, values=0)
DARING_OPS = 600  # a larger program is not worth compiling several times
POLISHED_OPS = 2000  # a larger program would take the superoptimizer too long
ONE_CORE_OPS = 100  # a larger program is not tried on one core
SHARING = 1.2  # code may be this much too long until its loops have been shared


@deep_stack()
def map_streamed(program: Program, chip: Chip, goal: str, polish: Polish | None = None) -> Mapping:
    """`program` is word-level IR. Raises CompileError if the chip is too small for it."""
    if not stream_ends(chip):
        raise CompileError(f"{chip.name} has no plain node on its edge for the streams to attach to")
    if mapping := _on_one_core(program, chip, goal, polish):
        return mapping
    timed, ops, found = goal != "cores", sum(1 for _ in program.walk()), []
    polish = polish if ops <= POLISHED_OPS else None
    # Polished code is shorter, but may have less that repeats.
    trials = [(DARING[-1], polish)] if timed else list(product(DARING, dict.fromkeys([polish, None])))
    for limits, finish in trials if ops <= DARING_OPS else ():
        with suppress(Crowded, CompileError):
            found.append(map_within(limits, program, chip, timed, finish))
    if found:
        return min(found, key=lambda mapping: (len(mapping.cores), mapping.words))
    for limits in CAREFUL:
        with suppress(Crowded):
            return map_within(limits, program, chip, timed, polish)
    return map_within(CERTAIN, program, chip, timed, polish)


def _on_one_core(program: Program, chip: Chip, goal: str, polish: Polish | None) -> Mapping | None:
    ops = list(program.main.walk())
    data = sum(array.size for array in program.arrays())
    if len(ops) > ONE_CORE_OPS or data > RAM_WORDS or any(op.kind is Kind.CALL for op in ops):
        return None
    node, stream = next(iter(stream_ends(chip).items()))
    body = Storage({}, {}, None).attach(program.main, stream.port, "")
    code = compile_core(body, quiet_port(chip, node), "size" if goal == "cores" else "time", polish)
    fits = len(code.ram) <= RAM_WORDS
    return Mapping("streamed", {node: Core("work", code, body)}, stream, stream, program) if fits else None


@dataclass(frozen=True, slots=True)
class _Executor:
    """What the executor holds and what it is sent."""

    storage: Storage
    resident: Code
    streamed: Code
    calls: dict[Label, float]  # how often each function is entered, main first


def map_within(limits: Limits, program: Program, chip: Chip, timed: bool, polish: Polish | None) -> Mapping:
    """Raises Crowded if the limits ask too much of the stacks."""
    functions = flatten(program, limits)
    least = sum(
        least_words(Block(ops=tuple(stretch.ops))) for stretches in functions for stretch in stretches
    )
    data = sum(array.size for array in program.arrays())
    if least + data > SHARING * len(chip.nodes) * RAM_WORDS:
        raise too_big(program, chip, f"at least {least:,.0f}", data)
    blocks = assign_slots(functions, limits.values)
    storage = plan_storage({block: stretch.heat for stretch, block in blocks.items()}, executor_room(), timed)
    paths, data = find_paths(chip, storage.banks), storage.near_words + storage.far_words
    if not paths or storage.far_words > MOST_DATA:
        raise too_big(program, chip, f"at least {least:,.0f}", data)
    node, most_banks = paths.stream.node, min(len(paths.code), MOST_BANKS)
    ports = paths.stream.port, port_to(chip, node, paths.data[0]) if paths.data else ""
    generator = Generator(
        {key: storage.attach(block, *ports) for key, block in blocks.items()}, storage.near, polish
    )
    try:
        code = generator.program(functions, round(SHARING * (most_banks + 1) * RAM_WORDS))
    except TooLong as too_long:
        raise too_big(program, chip, f"at least {too_long.least:,}", data) from None
    calls = {generator.labels[stretches[0]]: stretches[0].heat for stretches in functions}
    port, spare = PORTS[port_to(chip, node, paths.code[0])], executor_room() - storage.near_words
    for fast in (True, False) if timed else (False,):
        heats, prices = (find_heats(code, calls), NANOSECONDS) if fast else ([1.0] * len(code), WORDS)
        streamed, resident = move_to_ram(code, list(calls), heats, prices, spare, port)
        executor = _Executor(storage, resident, streamed, calls)
        chain = _chain(executor, fast)
        if len(chain.banks) <= most_banks:
            far = storage.describe(ports[1])
            return replace(_cores(chip, paths, executor, chain), program=program, far=far)
    raise too_big(program, chip, f"{chain.words + pack(resident).end:,}", data)


def _chain(executor: _Executor, fast: bool) -> Chain:
    code = executor.streamed
    references = count_references(code)
    references.update(executor.calls.keys())
    return fill_banks(split(code, find_heats(code, executor.calls), fast), references, dense=not fast)


def _cores(chip: Chip, paths: Paths, executor: _Executor, chain: Chain) -> Mapping:
    node, banks, storage = paths.stream.node, paths.code[: len(chain.banks)], executor.storage
    ports = [port_to(chip, bank, before) for before, bank in zip([node, *banks], banks, strict=False)]
    port, ram = PORTS[ports[0]], Ram()
    for array in storage.near:
        ram.add_data(contents(array), array.span)
    addresses = ram.add_code([*routines(port), *executor.resident])
    cores = {node: Core("executor", replace(ram.core(p=port, rest=port), bases=tuple(storage.near.items())))}
    for bank, code in zip(banks, chain.cores(ports, next(iter(executor.calls)), addresses), strict=True):
        cores[bank] = Core("code bank", code)
    if storage.memory:
        cores |= storage.memory.cores(chip, node, paths.data)
    return Mapping("streamed", cores, paths.stream, paths.stream)

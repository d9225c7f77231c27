"""Puts the busiest variables and arrays in the executor's RAM, and the others in one memory beside it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from chlorophyll.ir import WORD, Array, Block, Builder, Kind, Op, Operand, Value
from chlorophyll.mapping.costs import turns
from chlorophyll.mapping.memory import Memory, contents
from chlorophyll.mapping.result import FarMemory


@dataclass(frozen=True, slots=True)
class Storage:
    near: dict[Array, int]  # addresses in the executor, from 0 with no gaps
    far: dict[Array, int]  # indices in `memory`
    memory: Memory | None

    @property
    def near_words(self) -> int:
        return sum(array.size for array in self.near)

    @property
    def far_words(self) -> int:
        return sum(array.size for array in self.far)

    @property
    def banks(self) -> int:
        return self.memory.banks if self.memory else 0

    def describe(self, port: str) -> FarMemory | None:
        """For validation."""
        if not self.memory:
            return None
        params, load, store = (Value(), Value()), Builder(), Builder()
        self.memory.load(load, port, params[0])
        self.memory.store(store, port, *params)
        stores = Block(params, tuple(store.ops)) if self.memory.writable else None
        return FarMemory(self.memory.array, tuple(self.far.items()), Block(params, tuple(load.ops)), stores)

    def attach(self, block: Block, streams: str, memory_port: str) -> Block:
        """The block with input, output and accesses to far arrays as messages through these ports."""
        code = Builder()
        for op in block.ops:
            code.span = op.span
            if op.kind in (Kind.IN, Kind.OUT):
                code.ops.append(replace(op, kind=Kind.RECV if op.results else Kind.SEND, port=streams))
            elif op.array in self.far:
                self._access(code, op, memory_port)
            else:
                blocks = tuple(self.attach(inner, streams, memory_port) for inner in op.blocks)
                code.ops.append(replace(op, blocks=blocks))
        return replace(block, ops=tuple(code.ops))

    def _access(self, code: Builder, op: Op, port: str) -> None:
        assert self.memory and op.array
        base, index = self.far[op.array], op.args[0]
        at: Operand = WORD.wrap(base + index) if isinstance(index, int) else code.value(Kind.ADD, index, base)
        if op.kind is Kind.STORE:
            self.memory.store(code, port, at, op.args[1])
        else:
            code.ops.append(Op(Kind.ADD, (self.memory.load(code, port, at), 0), op.results, span=op.span))


def plan_storage(heats: Mapping[Block, float], room: int, timed: bool) -> Storage:
    """`heats` says how often each block runs. Unless `timed`, only the size of the code matters."""
    uses: dict[Array, float] = defaultdict(float)
    indexed: dict[Array, float] = defaultdict(float)
    written = set()
    for block, heat in heats.items():
        for op, runs in _accesses(block, heat):
            assert op.array
            uses[op.array] += runs if timed else 1
            indexed[op.array] += not isinstance(op.args[0], int)
            if op.kind is Kind.STORE:
                written.add(op.array)
    busiest = sorted(uses, key=lambda array: -uses[array] / array.size)

    def storage(chosen: set[Array]) -> Storage:
        # The first array needs no base added to its index. Variables follow in order of mention, which
        # often lets the address register step from one to the next.
        near = sorted((array for array in uses if array in chosen), key=lambda array: -indexed[array])
        far = [array for array in busiest if array not in chosen]
        memory = Memory(_joined(far), writable=not written.isdisjoint(far)) if far else None
        return Storage(_bases(near), _bases(far), memory)

    plans = [storage(_first_fit(busiest, room))]
    if not timed:
        plans.append(storage(_fullest(busiest, room)))
    return min(plans, key=lambda plan: plan.banks)


def _first_fit(arrays: list[Array], room: int) -> set[Array]:
    chosen = set()
    for array in arrays:
        if array.size <= room:
            chosen.add(array)
            room -= array.size
    return chosen


def _fullest(arrays: list[Array], room: int) -> set[Array]:
    """The variables, and the arrays that best fill what they leave."""
    variables = _first_fit([array for array in arrays if array.size == 1], room)
    choices = {len(variables): variables}  # by their words
    for array in (array for array in arrays if array.size > 1):
        larger = {words + array.size: {*chosen, array} for words, chosen in choices.items()}
        choices = {words: chosen for words, chosen in larger.items() if words <= room} | choices
    return choices[max(choices)]


def _accesses(block: Block, runs: float) -> Iterator[tuple[Op, float]]:
    for op in block.ops:
        if op.array:
            yield op, runs
        for inner in op.blocks:
            yield from _accesses(inner, runs / 2 if op.kind is Kind.IF else runs * turns(op))


def _bases(arrays: list[Array]) -> dict[Array, int]:
    bases, end = {}, 0
    for array in arrays:
        bases[array], end = end, end + array.size
    return bases


def _joined(arrays: list[Array]) -> Array:
    """Zeros at the end are left unsaid, so that an array far too large for the chip costs nothing here."""
    last = max((index for index, array in enumerate(arrays) if array.initial), default=0)
    initial = tuple(word for array in arrays[:last] for word in contents(array)) + arrays[last].initial
    largest = max(arrays, key=lambda array: array.size)
    name = largest.name if len(arrays) == 1 else f"{largest.name} and others"
    return Array(name, WORD, sum(array.size for array in arrays), initial, span=largest.span)

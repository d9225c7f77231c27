"""Runs all the cores' IR as far as it goes without the outside world or the program's control flow."""

from collections import deque
from collections.abc import Hashable, Mapping, Sequence

from chlorophyll.ir import Array, Block, Kind, Op, Operand, Value
from chlorophyll.verify.causes import Hop, Trace
from chlorophyll.verify.outcome import Budget, Unproved
from chlorophyll.verify.process import Process, needs_no_one
from chlorophyll.verify.reference import Reference, access
from chlorophyll.verify.routine import Routine
from chlorophyll.verify.terms import ARITHMETIC
from simulator.chip import Chip


class Exchange:
    def __init__(self, bodies: Mapping[int, Block], reference: Reference, chip: Chip, budget: Budget) -> None:
        self.reference, self.budget = reference, budget
        self.cores = {node: Process(node, body, reference) for node, body in sorted(bodies.items())}
        self.links = {
            node: {port: other for port, other in chip.neighbours(node).items() if other != chip.serial}
            for node in bodies
        }
        self.ready = deque(self.cores.values())
        self.trace: Trace = []
        self.arrays = dict(reference.initial)
        self.may_write: Mapping[Array, object] = reference.initial  # within the control op at hand
        self.routines: dict[Hashable, tuple[int, Array, Routine]] = {}  # each with its gateway, to be proved
        self._homes: dict[Array, tuple[int, bool]] = {}

    def is_shared(self, copy: Op) -> bool:
        """Whether the cores that have this op must be walked through it together."""
        meant = self.reference.ops.get(copy.origin)
        return meant is not None and not meant.array and not (copy.blocks and needs_no_one(copy))

    def faces_out(self, core: Process, op: Op) -> bool:
        return op.kind is Kind.DELAY or (bool(op.port) and op.port not in self.links[core.node])

    def writes_to_ended(self, core: Process) -> bool:
        """A core that has ended executes its port, and so would take the word for code."""
        op = core.place.op
        other = (
            self.cores.get(self.links[core.node].get(op.port, -1)) if op and op.kind is Kind.SEND else None
        )
        return other is not None and other.has_ended

    def settle(self) -> None:
        while self.ready:
            core = self.ready.popleft()
            while self._step(core):
                self.budget.spend()

    def _step(self, core: Process) -> bool:
        """Returns False if the core has to wait."""
        op = core.place.op
        if op is None:
            if loop := core.place.own_loop:
                core.end_own_turn(loop)
            return loop is not None
        meant = self.reference.ops.get(op.origin)
        if meant and meant.array and not op.array:
            self._use_banks(core, meant)
        elif op.kind in ARITHMETIC:
            core.compute(op)
            core.place = core.place.next()
        elif op.array:
            self._claim(core, op, in_banks=False)
            core.move_on(*access(self.reference.terms, self.arrays, op, core.of(op.args)))
        elif op.kind in (Kind.SEND, Kind.RECV):
            return self._transfer(core, op)
        elif not op.blocks or self.is_shared(op):
            return False
        elif op.origin:
            core.run_alone(op)
            core.place = core.place.next()
        else:
            core.enter_own_loop(op)
        return True

    def _transfer(self, core: Process, op: Op) -> bool:
        other = self.cores.get(self.links[core.node].get(op.port, -1))
        theirs = other.place.op if other else None
        if not other or not theirs or theirs.port != op.port or theirs.kind is op.kind or theirs.origin:
            return False
        sender, receiver, send = (core, other, op) if op.kind is Kind.SEND else (other, core, theirs)
        receiver.move_on(*sender.of(send.args))
        sender.move_on()
        self.trace.append(Hop(sender.node, receiver.node))
        self.ready.append(other)
        return True

    def _claim(self, core: Process, op: Op, in_banks: bool) -> None:
        array, home = op.array, (core.node, in_banks)
        if (
            array is None
            or array not in self.arrays
            or (op.kind is Kind.STORE and array not in self.may_write)
        ):
            raise Unproved(f"node {core.node:03} makes an access that the program does not, at {op.span}")
        if op.kind is Kind.STORE or array in self.reference.written:  # noqa: SIM102
            if self._homes.setdefault(array, home) != home:
                raise Unproved(f"`{array.name}` is written, but is kept in two places")

    def _use_banks(self, core: Process, meant: Op) -> None:
        """Takes the ops that stand for a LOAD or STORE to do just that, which is proved later."""
        assert meant.array
        ops, place = [], core.place
        while (op := place.op) and op.origin == meant.origin:
            ops.append(op)
            place = place.next()
        self._claim(core, meant, in_banks=True)
        args = self.reference.of(meant.args)
        routine, key = _routine(ops, core, args)
        self.routines.setdefault((core.node, meant.array, key), (core.node, meant.array, routine))
        for word in access(self.reference.terms, self.arrays, meant, args):
            core.words.update((value, word) for value in routine.block.yields if isinstance(value, Value))
        core.place, core.moves = place, core.moves + 1


def _routine(ops: Sequence[Op], core: Process, args: Sequence[object]) -> tuple[Routine, Hashable]:
    """The ops as a routine, and a key that is equal for routines that differ only in their values."""
    whole = Block(ops=tuple(ops))
    blocks = [block for op in whole.walk() for block in op.blocks]
    defined = [
        *(x for op in whole.walk() for x in op.results),
        *(x for block in blocks for x in block.params),
    ]
    used = [*(x for op in whole.walk() for x in op.args), *(x for block in blocks for x in block.yields)]
    free = list(dict.fromkeys(x for x in used if isinstance(x, Value) and x not in defined))
    if any(word not in args for word in core.of(free)):
        raise Unproved(f"node {core.node:03} may give its banks the wrong value at {ops[0].span}")
    roles = [args.index(word) for word in core.of(free)]
    params, stores = (Value(), Value()), len(args) > 1
    given = [Op(Kind.COPY, (params[role],), (value,)) for role, value in zip(roles, free, strict=True)]
    loaded = next((op.results[-1:] for op in reversed(ops) if op.results and not stores), ())
    index, value = (x if isinstance(x, int) else None for x in (args[0], args[-1]))
    routine = Routine(
        Block(params, (*given, *ops), loaded), index, stores, value, stores and args[0] == args[-1]
    )
    names: dict[Operand, str] = {x: str(i) for i, x in enumerate([*free, *defined])}
    shape = [
        (op.kind, op.port, op.test, len(op.args), *(len(it.ops) for it in op.blocks)) for op in whole.walk()
    ]
    return routine, (routine.kind, *roles, *shape, *(names.get(x, x) for x in used))

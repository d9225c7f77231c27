"""Removes what no output depends on: ops, carried values, results, stores and functions.

Marks outwards from the ops that matter in themselves, so values that only feed one another die too.
A LOOP always stays, because it may never end.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from chlorophyll.ir import PIN_KINDS, Array, Block, Kind, Op, Operand, Program
from chlorophyll.opt.faults import must_fail
from chlorophyll.opt.rewriter import exits_of, rebuilt

_ROOTS = frozenset({Kind.IN, Kind.OUT, Kind.SEND, Kind.RECV, Kind.CALL, Kind.ASSUME, Kind.LOOP, Kind.EXIT})
_ROOTS |= PIN_KINDS

Thing = Op | Operand | Array | str | None  # a string names a function
Item = TypeVar("Item")


def remove_dead_code(program: Program, keep_faults: bool = False) -> Program:
    live = _Liveness(program, keep_faults).live
    functions = {name: _sweep(body, live) for name, body in program.functions.items() if name in live}
    return Program(_sweep(program.main, live), functions)


class _Liveness:
    def __init__(self, program: Program, keep_faults: bool) -> None:
        self.keep_faults = keep_faults
        self.needs: defaultdict[Thing, list[Thing]] = defaultdict(list)
        for name, body in ((None, program.main), *program.functions.items()):
            self.needs[name] += body.yields
            self._block(body, name, None)
        self.live: set[Thing] = set()
        waiting: list[Thing] = [None]
        while waiting:
            if (thing := waiting.pop()) not in self.live:
                self.live.add(thing)
                waiting += self.needs.get(thing, ())

    def _block(self, block: Block, function: str | None, owner: Op | None) -> None:
        needs = self.needs
        overwritten = _overwritten_stores(block)
        for op in block.ops:
            kind = op.kind
            if kind in _ROOTS or (self.keep_faults and must_fail(op)):
                needs[function].append(op)
            elif kind in (Kind.STORE, Kind.RESET) and op not in overwritten:
                needs[op.array].append(op)
            for result in op.results:
                needs[result] = [op]
            if op.blocks:
                self._structure(op, function)
            else:
                needs[op] = list(op.args[:1] if kind is Kind.EXIT else op.args)
            if kind is Kind.LOAD or kind is Kind.CALL:
                needs[op].append(op.array or op.callee)
            needs[op].append(owner or function)

    def _structure(self, op: Op, function: str | None) -> None:
        needs, body, looping = self.needs, op.blocks[0], op.kind is Kind.LOOP
        needs[op] = [] if looping else [op.args[0]]
        for way in [exit.args[1:] for exit in exits_of(body)] if looping else [b.yields for b in op.blocks]:
            for result, x in zip(op.results, way, strict=True):
                needs[result].append(x)
        for param, start, following in zip(body.params, op.args[not looping :], body.yields, strict=False):
            needs[param] = [start, following]
        for block in op.blocks:
            self._block(block, function, op)


def _overwritten_stores(block: Block) -> set[Op]:
    found = set()
    later: dict[Array | None, set[Operand]] = {}  # the elements that are stored before any is loaded
    for op in reversed(block.ops):
        if op.kind is Kind.STORE:
            if op.args[0] in later.setdefault(op.array, set()):
                found.add(op)
            later[op.array].add(op.args[0])
        elif op.kind is Kind.LOAD:
            later.pop(op.array, None)
        elif op.blocks or op.kind in (Kind.EXIT, Kind.CALL):
            later = {}
    return found


def _pick(items: Sequence[Item], kept: Sequence[bool]) -> tuple[Item, ...]:
    return tuple(item for item, keep in zip(items, kept, strict=True) if keep)


def _sweep(block: Block, live: set[Thing]) -> Block:
    return Block(block.params, _live_ops(block, live, []), block.yields)


def _live_ops(block: Block, live: set[Thing], loop_results: list[bool]) -> tuple[Op, ...]:
    ops = []
    for op in block.ops:
        if op.kind is Kind.EXIT:
            ops.append(rebuilt(op, (op.args[0], *_pick(op.args[1:], loop_results)), ()))
        elif op in live:
            ops.append(_trim(op, live) if op.blocks else op)
    return tuple(ops)


def _trim(op: Op, live: set[Thing]) -> Op:
    results = [result in live for result in op.results]
    if op.kind is Kind.IF:
        arms = [Block((), _live_ops(arm, live, []), _pick(arm.yields, results)) for arm in op.blocks]
        return rebuilt(op, op.args, _pick(op.results, results), arms)
    body, counted = op.blocks[0], op.kind is Kind.REPEAT
    carried = [param in live for param in body.params]
    starts = [start if read else 0 for start, read in zip(op.args[counted:], carried, strict=True)]
    if counted:
        carried = results = [a or b for a, b in zip(carried, results, strict=True)]
    body = Block(_pick(body.params, carried), _live_ops(body, live, results), _pick(body.yields, carried))
    return rebuilt(op, (*op.args[:counted], *_pick(starts, carried)), _pick(op.results, results), [body])

"""Turns variables, and small arrays whose indices are all constant, into values."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from chlorophyll.ir import Array, Block, Kind, Op, Operand, Program, Value
from chlorophyll.opt.rewriter import Rewriter, fresh, rebuilt
from chlorophyll.source import Sharing

MOST_ELEMENTS = 64  # each may become a value that is live across a whole loop
ACCESSES = (Kind.LOAD, Kind.STORE, Kind.RESET)

Element = tuple[Array, int]


def promote(program: Program) -> Program:
    """Returns the very same program if there is nothing to promote."""
    elements = _promotable(program)
    return _Promoter(elements).rewrite(program) if elements else program


def delay_lines(program: Program) -> set[Array]:
    """The arrays whose elements are moved along. As values they need no code, so any number will do."""
    read_from = {op.results[0]: op.array for op in program.walk() if op.kind is Kind.LOAD}
    stores = (op for op in program.walk() if op.kind is Kind.STORE)
    moves = ((op.array, op.args[1]) for op in stores)
    return {array for array, x in moves if array and isinstance(x, Value) and read_from.get(x) is array}


def _promotable(program: Program) -> dict[Array, list[int]]:
    """The arrays to promote, each with the indices that are ever loaded."""
    homes: defaultdict[Array, set[Block]] = defaultdict(set)
    loaded: defaultdict[Array, set[int]] = defaultdict(set)
    indexed, lines = set(), delay_lines(program)
    for body in (program.main, *program.functions.values()):
        for op in body.walk():
            if op.array and op.kind in ACCESSES:
                homes[op.array].add(body)
                if op.args and not isinstance(op.args[0], int):
                    indexed.add(op.array)
                elif op.kind is Kind.LOAD and isinstance(op.args[0], int):
                    loaded[op.array].add(op.args[0])
    return {
        array: sorted(loaded[array])
        for array, bodies in homes.items()
        if array not in indexed
        and not array.span.keep
        and (len(loaded[array]) <= MOST_ELEMENTS or array in lines)
        and (bodies == {program.main} or (array.local and len(bodies) == 1))
    }


def _initial(element: Element) -> int:
    array, index = element
    return array.initial[index] if 0 <= index < len(array.initial) else 0


def _values_for(elements: Sequence[Element]) -> tuple[Value, ...]:
    return tuple(Value(a.type, a.name if a.size == 1 else f"{a.name}_{i}") for a, i in elements)


class _Promoter(Rewriter):
    def __init__(self, indices: dict[Array, list[int]]) -> None:
        super().__init__()
        self.indices = indices
        self.current: dict[Element, Operand] = {}
        self.leaving: list[Element] = []  # what an EXIT of the innermost loop carries out
        self.changes: dict[Op, list[Element]] = {}

    def _get(self, elements: Sequence[Element]) -> tuple[Operand, ...]:
        return tuple([self.current.get(element, _initial(element)) for element in elements])

    def _set(self, elements: Sequence[Element], values: Sequence[Operand]) -> None:
        self.current.update(zip(elements, values, strict=True))

    def _changed_by(self, op: Op) -> list[Element]:
        if op.blocks:
            if op not in self.changes:
                inner = [e for block in op.blocks for each in block.ops for e in self._changed_by(each)]
                self.changes[op] = list(dict.fromkeys(inner))
            return self.changes[op]
        if not op.array or op.array not in self.indices or op.kind not in (Kind.STORE, Kind.RESET):
            return []
        return [(op.array, i) for i in self.indices[op.array] if op.kind is Kind.RESET or i == op.args[0]]

    def visit(self, op: Op) -> None:
        if op.blocks:
            self._structure(op, self._changed_by(op))
        elif op.kind is Kind.EXIT:
            self.append(op, self.operands(op.args) + self._get(self.leaving))
        elif not op.array or op.array not in self.indices or op.kind not in ACCESSES:
            super().visit(op)
        elif op.kind is Kind.LOAD and isinstance(index := op.args[0], int):
            (value,) = self._get([(op.array, index)])
            self.bind(op.results, [self._converted(value, op.results[0])])
        else:
            for element in self._changed_by(op):
                value = self.operand(op.args[1]) if op.args else _initial(element)
                self.current[element] = self._placed(
                    self._converted(value, *_values_for([element])), op.array
                )

    def _placed(self, x: Operand, array: Array) -> Operand:
        """The value stays where the array was asked to be."""
        place = array.span.place
        if isinstance(x, int) or not place or place.sharing is Sharing.FREE:
            return x
        self.ops.append(Op(Kind.AT, (x,), fresh([x]), span=replace(self.span, place=place)))
        return self.ops[-1].results[0]

    def _converted(self, x: Operand, target: Value) -> Operand:
        if isinstance(x, int):
            return target.type.wrap(x)
        return x if x.type == target.type else self.value(Kind.COPY, x, type=target.type)

    def _structure(self, op: Op, changed: list[Element]) -> None:
        """The elements that change inside become extra results and, in a loop, extra carried values."""
        args, before, leaving = self.operands(op.args), self._get(changed), self.leaving
        looping = op.kind is not Kind.IF
        self.leaving = changed
        blocks = []
        for block in op.blocks:
            params = _values_for(changed) if looping else ()
            self._set(changed, params or before)
            copy = self.copy(block)
            blocks.append(Block(copy.params + params, copy.ops, copy.yields + self._get(changed)))
        self.leaving = leaving
        results, after = fresh(op.results), _values_for(changed)
        self.ops.append(rebuilt(op, args + before if looping else args, results + after, blocks))
        self.bind(op.results, results)
        self._set(changed, after)

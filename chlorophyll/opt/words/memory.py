"""Lowers arrays to one array of words for each limb."""

from dataclasses import replace

from chlorophyll.ir import WORD, Array, Kind, Op, Operand
from chlorophyll.opt.words.limbs import Layout
from chlorophyll.opt.words.values import Values
from chlorophyll.opt.words.word import ONE, Word, operands

MOST_UNROLLED = 3  # a reset of more elements than this is a loop


class Memory:
    def __init__(self, values: Values, arrays: list[Array]) -> None:
        self.values, self.words = values, values.words
        self.layouts = {array: values.layout(array) for array in arrays}
        self.parts = {array: _split(array, layout) for array, layout in self.layouts.items()}

    def load(self, op: Op, array: Array) -> None:
        index, layout = self.values.word(op.args[0], op).operand, self.layouts[array]
        x = layout.receive([self.words.value(Kind.LOAD, index, array=part) for part in self.parts[array]])
        self.values.define(op.results[0], x, self.values.demand.computed(op), layout.limbs)

    def store(self, op: Op, array: Array) -> None:
        values, layout = self.values, self.layouts[array]
        if not layout.bits:
            return
        index, bits, limbs = (
            values.word(op.args[0], op),
            values.demand.stored(op),
            values.limbs(op.args[1], array),
        )
        x = limbs.low(values.get(op.args[1], bits, limbs, op), bits)
        if layout.range and bits < layout.bits:
            x = limbs.settle(x, bits, layout.range)
        for part, limb in zip(self.parts[array], operands(layout.pack(x)), strict=True):
            self.words.emit(Kind.STORE, [index.operand, limb], array=part)

    def reset(self, array: Array) -> None:
        for part in self.parts[array]:
            given = list(part.initial)
            while given and not given[-1]:
                given.pop()
            if len(set(given)) > 1 and len(given) > MOST_UNROLLED:
                self._fill(
                    part,
                    0,
                    len(given),
                    Array(f"{part.name}.start", WORD, len(given), tuple(given), span=part.span),
                )
            elif len(set(given)) == 1:
                self._fill(part, 0, len(given), given[0])
            else:
                for index, word in enumerate(given):
                    self._fill(part, index, index + 1, word)
            self._fill(part, len(given), part.size, 0)

    def _fill(self, part: Array, start: int, end: int, source: Array | int) -> None:
        w = self.words

        def put(index: Operand) -> list[Operand]:
            word = source if isinstance(source, int) else w.value(Kind.LOAD, index, array=source)
            w.emit(Kind.STORE, [index, word], array=part)
            return [w.add(Word(index), ONE).operand]

        if end - start > MOST_UNROLLED:
            w.repeat(WORD.wrap(end - start - 1), [start], put, [WORD])
        else:
            for index in range(start, end):
                put(index)


def _split(array: Array, layout: Layout) -> list[Array]:
    size, last = layout.limbs.size, layout.count - 1
    parts = []
    for i in range(layout.count):
        mask = -1 if i == last else (1 << size) - 1
        initial = tuple(WORD.wrap(x >> size * i & mask) for x in array.initial)
        parts.append(
            replace(array, name=f"{array.name}.{i}" if last else array.name, type=WORD, initial=initial)
        )
    return parts

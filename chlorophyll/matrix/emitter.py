"""Writes steps as IR: words for the tile's command port, and the code that computes them."""

from collections.abc import Iterable, Mapping, Sequence

from chlorophyll.ir import UNSIGNED_WORD, WORD, Array, Block, Kind, Op, Operand, Test, Type, Value
from chlorophyll.matrix.polynomial import Atom, Capped, Dim, Leaf, Poly, When
from chlorophyll.matrix.region import Region
from chlorophyll.matrix.steps import Each, Order, Provided, Put, Result, Step, Update, walk
from chlorophyll.opt.loops import free_values
from chlorophyll.opt.rewriter import Rewriter, with_turn
from simulator.tile.commands import COMMAND_PORT, Command, Loop
from simulator.tile.description import channel

# Constants are quicker to send than words that a loop computes, and take about a core for every 25.
UNROLLED_WORDS = 210


class Emitter(Rewriter):
    """A copy of a program in which each counted loop also carries its turn."""

    def __init__(self, tile: int, bases: Mapping[Array, int]) -> None:
        super().__init__()
        self.tile, self.bases = tile, bases
        self.counters: dict[Op, Value] = {}
        self.turns: dict[Dim, Operand] = {}  # of the loops that steps have opened

    def visit(self, op: Op) -> None:
        if op.kind is Kind.REPEAT:
            turn = self.counters[op] = Value(UNSIGNED_WORD, "turn")
            op = with_turn(op, turn)
        super().visit(op)

    def run(self, region: Region | None, steps: Iterable[Step]) -> None:
        """Without a region, the steps need no value of the program."""
        for step in steps:
            match step:
                case Order():
                    self.issue(region, step)
                case Each():
                    self._each(region, step)
                case Provided(when, inner):
                    x = self.atom(region, when)
                    self.branch(when.test, x, lambda inner=inner: self.run(region, inner), lambda: ())
                case Put(array, index, value):
                    self.emit(Kind.STORE, [self.poly(region, index), self.poly(region, value)], array=array)
                case Update(array, index, result):
                    at = self.poly(region, index)
                    old = self.value(Kind.LOAD, at, type=array.type, array=array)
                    new = self.value(Kind.ADD, old, self.fetch(region, result), type=array.type)
                    self.emit(Kind.STORE, [at, new], array=array)

    def fetch(self, region: Region | None, result: Result) -> Value:
        return self.value(
            Kind.LOAD, self.poly(region, result.index), type=result.array.type, array=result.array
        )

    def issue(self, region: Region | None, order: Order, port: int = 0) -> None:
        bases = [
            self.poly(region, it.offset + (self.bases[it.array] if it.array else 0)) for it in order.bases
        ]
        loops = [
            Loop(self.poly(region, loop.last), tuple(self.poly(region, it) for it in loop.strides))
            for loop in order.loops
        ]
        flags = {"clear": order.clear, "weight_stationary": order.weight_stationary}
        self.send(Command(order.action, tuple(bases), tuple(loops), port, order.shift, **flags))

    def send(self, command: Command[Operand]) -> None:
        for word in command.words:
            self.put(COMMAND_PORT, WORD.wrap(word) if isinstance(word, int) else word)

    def put(self, port: int, word: Operand) -> None:
        self.emit(Kind.OUT, [word], port=channel(self.tile, port))

    def _each(self, region: Region | None, each: Each) -> None:
        inner = list(walk([each]))
        words = sum(step.words * times for step, times in inner if isinstance(step, Order))
        if each.last.number is not None and 0 < words <= UNROLLED_WORDS:
            for turn in range(each.turns):
                self.turns[each.dim] = turn
                self.run(region, each.steps)
        else:

            def body(turn: Value) -> list[Value]:
                self.turns[each.dim] = turn
                self.run(region, each.steps)
                return [self.value(Kind.ADD, turn, 1, type=UNSIGNED_WORD)]

            self.repeat(self.poly(region, each.last), [0], body, [UNSIGNED_WORD])
        del self.turns[each.dim]

    def poly(self, region: Region | None, poly: Poly, type: Type = WORD) -> Operand:
        total: Operand = type.wrap(poly.constant)
        for term, number in poly.keeping(bool).terms.items():
            product: Operand = type.wrap(number)
            for atom in term:
                product = self.value(Kind.MUL, self.atom(region, atom), product, type=type)
            total = self.value(Kind.ADD, product, total, type=type)
        return total

    def atom(self, region: Region | None, atom: Atom) -> Operand:
        if isinstance(atom, Dim):
            return (
                self.turns[atom]
                if atom in self.turns or not atom.loop
                else self.operand(self.counters[atom.loop])
            )
        if isinstance(atom, Capped):
            word = self.value(
                Kind.SHR, self.poly(region, atom.word, UNSIGNED_WORD), atom.shift, type=UNSIGNED_WORD
            )
            over = self.value(Kind.LT, atom.cap, word)
            return self.branch(Test.NONZERO, over, lambda: [atom.cap], lambda: [word], [UNSIGNED_WORD])[0]
        assert region and isinstance(atom, Leaf | When)
        return self._again(region, [atom.value], {})[0]

    def _again(self, region: Region, values: Sequence[Value], made: dict[Value, Operand]) -> list[Operand]:
        """Repeats the ops of the region that lead to these values."""
        for x in values:
            op = region.survey.source[x]
            if x in made:
                continue
            if not region.holds(op):
                made[x] = self.operand(x)
            elif op.kind is Kind.REPEAT:
                wide = x.type if x.type.bits > WORD.bits else WORD
                made[x] = self.value(Kind.COPY, self.poly(region, region.counter(x), wide), type=x.type)
            else:
                self._again(region, free_values(Block(ops=(op,))), made)
                plain = Rewriter()
                plain.renamed = made
                plain.visit(op)
                self.ops += plain.ops
        return [made[x] for x in values]

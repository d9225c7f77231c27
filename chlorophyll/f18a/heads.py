"""Chooses the layouts to try for the head of a loop.

It starts from guesses, then climbs: it varies the best layout so far, and follows a trial with the
state in which that trial's body ended, since from there the way back needs no shuffle. A constant in a
layout stays on the stacks throughout the loop, which saves its literals.

An outer loop's trials come here again and again. Results are kept, and only the first visit is thorough,
so the work does not multiply with the depth of nesting.
"""

from collections import Counter
from collections.abc import Collection, Iterator

from chlorophyll.f18a.code import USES_A, USES_B
from chlorophyll.f18a.layouts import compact, layout_like
from chlorophyll.f18a.outlook import needs_of
from chlorophyll.f18a.paths import Path, pieces
from chlorophyll.f18a.state import SET_A, SET_B, State
from chlorophyll.f18a.steps import JUNK, Do, Step
from simulator.isa import Opcode

FEWEST_TRIALS, MOST_TRIALS = 2, 24
MOST_CELLS = 6  # no constant is added to a layout that has this many values


class Heads:
    def __init__(self, step: Step, through: frozenset[int], budget: int, is_preset: bool) -> None:
        """`through` is live all round the loop. `is_preset` if the boot stream fills the layout."""
        self.body, self.through, self.is_preset = step.blocks[0], through, is_preset
        self.counter = self.body.params[0] if step.do is Do.REPEAT else JUNK
        self.steps = list(self.body.walk())
        needs = [need for inner in self.steps for need in needs_of(inner)]
        self.operands = list(dict.fromkeys(value for value, is_address in needs if not is_address))
        self.addresses = list(dict.fromkeys(value for value, is_address in needs if is_address))
        self.trials = max(FEWEST_TRIALS, min(MOST_TRIALS, budget // (len(self.steps) + 4)))
        self.tried: set[State] = set()
        self.results: dict[State, Path] = {}
        self.ends: dict[State, State] = {}

    def constants_in(self, head: State) -> frozenset[int]:
        held = (*head.data, *head.returns, head.a if head.a in self.operands else JUNK)
        return frozenset(value for value in held if value < 0)

    def record(self, head: State, end: State, loop: Path) -> None:
        """An address that the loop replaces before using it need not be there at the start."""
        if head.a not in self.constants_in(head) | self.through and _is_loaded_first(loop, SET_A, USES_A):
            head = head._replace(a=max(head.a, JUNK))
        if _is_loaded_first(loop, SET_B, USES_B):
            head = head._replace(b=JUNK)
        if head not in self.results or loop.cost < self.results[head].cost:
            self.results[head], self.ends[head] = loop, end

    def best(self, count: int) -> list[tuple[State, Path]]:
        def cost(result: tuple[State, Path]) -> float:
            return result[1].cost + (0 if self.is_preset else 5 * len(self.constants_in(result[0])))

        return sorted(self.results.items(), key=cost)[:count]

    def to_try(self, entry: State) -> Iterator[State]:
        """`entry` is the layout nearest to the state before the loop. Record each result before going on."""
        guesses = list(self._guesses(entry))
        if self.results:
            yield from self._untried(iter(guesses[:1]))
            return
        trials = self.trials
        while trials > 0 or not self.results:
            best = self.best(1)
            ideas = self._ideas(*best[0], guesses) if best else iter(guesses)
            head = next(self._untried(ideas), None)
            if head is None:
                return
            yield head
            trials -= 1

    def _untried(self, heads: Iterator[State]) -> Iterator[State]:
        for head in heads:
            if self.counter:
                head = _with_counter_on_top(head, self.counter)
            if head not in self.tried:
                self.tried.add(head)
                yield head

    def _ideas(self, head: State, loop: Path, guesses: list[State]) -> Iterator[State]:
        """The most promising first."""
        yield head  # new only if `record` found a register dead, which the way back then need not load
        yield self._natural(head)
        yield from self._with_constants(head, loop)
        yield from guesses
        yield compact(self._natural(head))
        yield from (self._natural(other) for other, _ in self.best(3))
        yield from self._neighbours(head)

    def _natural(self, head: State) -> State:
        if not self.body.ends():
            return head
        passed = dict(zip(self.body.params, self.body.yields, strict=True))
        return layout_like(self.ends[head], passed, self.through | self.constants_in(head))

    def _guesses(self, entry: State) -> Iterator[State]:
        """B and A get the first addresses that the loop uses, unless it needs A for something else."""
        fixed = [address for address in self.addresses if address < 0]
        needs_a = len(fixed) < len(self.addresses) or any(step.do is Do.MULSTEP for step in self.steps)
        a, b = entry.a, entry.b
        if fixed and b not in fixed[:2]:
            b = next((address for address in fixed[:2] if address != a or needs_a), JUNK)
        if needs_a:
            pointers = (address for address in self.addresses[:2] if address in self.body.params)
            a = next(pointers, JUNK)
        elif len(fixed) > 1:
            a = next(address for address in fixed if address != b)
        data = (*entry.data, entry.a) if entry.a in self.through or entry.a > 0 else entry.data
        moved = (JUNK, max(a, JUNK))
        data, returns = _without(data, moved), _without(entry.returns, moved)
        yield State(data, returns, a, b)

        # What is needed soonest goes on top, and what the loop leaves alone at the bottom.
        used = [value for value in reversed(self.operands) if value > 0 and value in data + returns]
        yield State((*_without(data, used), *used), _without(returns, used), a, b)

    def _with_constants(self, head: State, loop: Path) -> Iterator[State]:
        """Layouts that also hold the constants which the loop loads most."""
        loads: Counter[int] = Counter()
        for piece in pieces(loop.code):
            if piece.step.runs >= self.body.runs / 2:
                loads.update(move for move in piece.moves if move < 0)
        held = self.constants_in(head)
        room = MOST_CELLS - len(head.data) - len(head.returns)
        constants = [value for value, _ in loads.most_common() if value not in held][: max(0, min(room, 2))]
        for count in range(len(constants), 0, -1):
            if not head.a and constants[0] in self.operands:
                yield head._replace(data=(*constants[1:count][::-1], *head.data), a=constants[0])
            yield head._replace(data=(*constants[:count][::-1], *head.data))

    def _neighbours(self, head: State) -> Iterator[State]:
        """Layouts with one value or address moved."""
        data, returns, a, b = head
        if a < 0 and b < 0 and a not in self.operands:
            yield State(data, returns, b, a)
        for index in reversed(range(len(data))):
            value, rest = data[index], data[:index] + data[index + 1 :]
            if value and not a:
                yield State(rest, returns, value, b)
            yield State((*rest, value), returns, a, b)
            if value:
                yield State(rest, (*returns, value), a, b)
            yield State((value, *rest), returns, a, b) if value else State(rest, returns, a, b)
        for index, value in enumerate(returns):
            yield State((*data, value), returns[:index] + returns[index + 1 :], a, b)
        for address in self.addresses:
            if address < 0 and address not in (a, b):
                yield State(data, returns, a, address)
                if a <= 0:
                    yield State(data, returns, address, b)
        if a < 0:
            yield State(data, returns, JUNK, b)


def _without(stack: tuple[int, ...], values: Collection[int]) -> tuple[int, ...]:
    return tuple(value for value in stack if value not in values)


def _with_counter_on_top(head: State, counter: int) -> State:
    returns = (*_without(head.returns, [counter]), counter)
    return State(_without(head.data, [counter]), returns, JUNK if head.a == counter else head.a, head.b)


def _is_loaded_first(loop: Path, load: int, uses: Collection[int]) -> bool:
    """Whether the loop sets a register before it uses that register or branches."""
    moves = (move for piece in pieces(loop.code) for move in piece.moves)
    return load == next(
        (move for move in moves if move in (load, *uses) or 0 <= move <= Opcode.MINUS_IF), None
    )

"""Synthesis by Z3: every operation and every literal of a short program is an unknown.

Z3 finds a program that is right on a few tests, and a test that it fails is added to those, until one is
right on all. This is by far the slowest search, and the only one that solves for several literals at once.
It takes windows without effects.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from itertools import count

import z3

from chlorophyll.superopt.attempt import Attempt, Coverage
from chlorophyll.superopt.bench import Bench, Reply, Window
from chlorophyll.superopt.machine import FIRST_RESULT, OPERAND, Operation, Rewrite, Step, Steps, Word, fit
from chlorophyll.superopt.prover import encode, new_solver

WIDE = 64  # a machine with more operations is offered only the formulas that the window has
RESOURCE_WORK = 250  # for one of Z3's units
TERM_WORK = 60_000  # for building a term in Python


def search(bench: Bench, attempt: Attempt) -> Coverage:
    window = bench.window(attempt.start, attempt.end)
    for length in count(1):
        if window.effects or length * bench.kit.least_cost >= window.bound:
            return Coverage.EXHAUSTED
        if not bench.may_go_on or _synthesise(bench, window, length):
            break
    return Coverage.PARTIAL


def _synthesise(bench: Bench, window: Window, length: int) -> bool:
    """Whether there is no use in going on to longer programs."""
    sketch, machine = _Sketch(bench, window, length), bench.kit.machine
    sketch.require(window, 0)
    while bench.may_go_on and (steps := sketch.solve()) is not None:
        rewrite, (code, _, ending, _) = Rewrite(window.start, window.end, steps), bench.fragment
        if (failed := _first_failure(bench, window, steps)) is not None:
            sketch.require(window, failed)
        elif machine.cost(rewrite.apply(code), ending) >= machine.cost(code, ending):
            sketch.forbid(steps)
        elif bench.offer(rewrite) is Reply.REFUTED:
            window = bench.window(window.start, window.end)
        else:
            return True
    return False


def _first_failure(bench: Bench, window: Window, steps: Steps) -> int | None:
    for test, (entry, goals) in enumerate(zip(window.entry.tolist(), window.goals.tolist(), strict=True)):
        state, _ = bench.kit.machine.run(steps, entry, int)
        if [state[cell] for cell in window.live] != goals:
            return test
    return None


class _Sketch:
    """A program of a given length. Each step has one Boolean for each operation, and a literal."""

    def __init__(self, bench: Bench, window: Window, length: int) -> None:
        kit, self._bench, self._machine = bench.kit, bench, bench.kit.machine
        self._context = context = z3.Context()
        self._solver, self._resources = new_solver(context, 0), 0
        operations = self._machine.operations
        known = {formula for step in window.code for formula in operations[step.operation].formulas}
        menu = [
            number
            for number in kit.plain + kit.with_literal
            if len(operations) <= WIDE or known.issuperset(operations[number].formulas)
        ]
        self._chosen = [{n: z3.Bool(f"{place} {n}", context) for n in menu} for place in range(length)]
        self._literals = [z3.BitVec(f"{place}", self._machine.bits, context) for place in range(length)]
        self._cases: dict[Hashable, dict[Hashable, z3.BoolRef]] = {}
        self._solver.add(*(z3.PbEq([(flag, 1) for flag in step.values()], 1) for step in self._chosen))
        costs = [(flag, kit.least_costs[n]) for step in self._chosen for n, flag in step.items()]
        self._solver.add(z3.PbLe(costs, window.bound - 1))
        bench.work_left -= len(costs) * TERM_WORK * 3

    def require(self, window: Window, test: int) -> None:
        """Builds terms only for what the live cells can depend on."""
        machine = self._machine

        @cache
        def cell(place: int, number: int) -> Word:
            if place == 0:
                return z3.BitVecVal(int(window.entry[test, number]), machine.bits, self._context)
            return select(place - 1, ("source", number), lambda it: it.sources[number], source)

        @cache
        def source(place: int, number: int) -> Word:
            if number >= 0:
                return cell(place, number)
            if number == OPERAND:
                return select(
                    place, "field", lambda it: (it.field, it.sign) if it.takes_literal else None, literal
                )
            which = number - FIRST_RESULT
            return select(place, ("formula", which), lambda it: (*it.formulas, None, None)[which], result)

        @cache
        def argument(place: int, which: int) -> Word:
            return select(
                place, ("input", which), lambda it: it.arguments[which] if it.formulas else None, source
            )

        def literal(place: int, form: tuple[int, int]) -> Word:
            return fit(self._literals[place], *form, machine.mask)

        def result(place: int, formula: int) -> Word:
            self._bench.work_left -= 4 * TERM_WORK
            return encode(machine, formula, *(argument(place, which) for which in range(3)))

        def select(place: int, name: Hashable, trait: Callable[[Operation], Hashable], term: Word) -> Word:
            (first, _), *others = self._cases_of(place, name, trait)
            word = term(place, first)
            for value, condition in others:
                word = z3.If(condition, term(place, value), word)
            self._bench.work_left -= len(others) * TERM_WORK
            return word

        for number, goal in zip(window.live, window.goals[test].tolist(), strict=True):
            self._solver.add(cell(len(self._chosen), number) == goal)

    def _cases_of(
        self, place: int, name: Hashable, trait: Callable[[Operation], Hashable]
    ) -> Iterable[tuple[Hashable, z3.BoolRef]]:
        """Each value of a trait other than None, with the condition that the step has it."""
        if (place, name) not in self._cases:
            flags = defaultdict(list)
            for number, flag in self._chosen[place].items():
                flags[trait(self._machine.operations[number])].append(flag)
            flags.pop(None, None)
            self._cases[place, name] = {value: z3.Or(group) for value, group in flags.items()}
            self._bench.work_left -= len(self._chosen[place]) * TERM_WORK // 4
        return self._cases[place, name].items()

    def forbid(self, steps: Steps) -> None:
        pairs = zip(self._chosen, steps, strict=True)
        self._solver.add(z3.Or([z3.Not(chosen[step.operation]) for chosen, step in pairs]))

    def solve(self) -> Steps | None:
        bench, solver, machine = self._bench, self._solver, self._machine
        solver.set(rlimit=min(max(bench.work_left // RESOURCE_WORK, 1), 2**32 - 1))
        if bench.deadline:
            solver.set(timeout=min(max(round((bench.deadline - time.time()) * 1000), 1), 2**32 - 1))
        answer, used = solver.check(), solver.statistics().get_key_value("rlimit count")
        bench.work_left, self._resources = bench.work_left - int(used - self._resources) * RESOURCE_WORK, used
        if answer != z3.sat:
            return None
        model, steps = solver.model(), []
        for chosen, literal in zip(self._chosen, self._literals, strict=True):
            number = next(number for number, flag in chosen.items() if z3.is_true(model[flag]))
            operation, word = machine.operations[number], model.eval(literal, True).as_long()
            steps.append(
                Step(
                    number, fit(word, operation.field, operation.sign, machine.mask) * operation.takes_literal
                )
            )
        return tuple(steps)

"""Decides with Z3, at full width, whether a rewrite keeps the meaning of the code around it."""

from dataclasses import dataclass
from functools import partial

import z3

from chlorophyll.superopt.machine import Cells, Fact, Machine, Rewrite, Step, Steps, Word

RESOURCE_LIMIT = 1_000_000  # for one proof: about a third of a second


@dataclass(frozen=True)
class Verdict:
    """Not proved and no counterexample means that the budget ran out, or that the effects differ."""

    proved: bool
    counterexample: dict[int, int] | None = None  # words by cell, or by (negative) operand


def encode(machine: Machine, formula: int, *words: Word) -> Word:
    """A formula's value as a Z3 term."""
    if not machine.headroom:
        return machine.compute(formula, *words)
    wide = machine.compute(formula, *(z3.ZeroExt(machine.headroom, word) for word in words))
    return z3.Extract(machine.bits - 1, 0, wide)


def new_solver(context: z3.Context, resource_limit: int) -> z3.Solver:
    solver = z3.SolverFor("QF_FD", ctx=context)  # straight to SAT, and the quickest to start
    solver.set(rlimit=resource_limit, ctrl_c=False)  # or Z3 would swallow Ctrl-C and answer "unknown"
    return solver


def start_z3() -> None:
    """The first question to Z3 in a process takes several times as long as the next."""
    context = z3.Context()
    word = z3.BitVec("word", 8, context)
    new_solver(context, RESOURCE_LIMIT).check(word + word != word << 1 ^ word)


class Prover:
    def __init__(self, machine: Machine, resource_limit: int = RESOURCE_LIMIT) -> None:
        self._machine = machine
        self._resource_limit = resource_limit
        self._context = z3.Context()
        self._operands: dict[int, Word] = {}
        self._templates: dict[int, Word] = {}  # by formula
        self._cells = [self._unknown(cell) for cell in range(machine.cells)]

    def check(self, code: Steps, rewrite: Rewrite, live: Cells, facts: tuple[Fact, ...] = ()) -> Verdict:
        """Compares the window with its replacement, in every state that the code before them can leave."""
        run = partial(self._machine.run, compute=self._encode)
        state, _ = run(code[: rewrite.start], self._cells, self._value_of)
        old, old_effects = run(code[rewrite.start : rewrite.end], state, self._value_of)
        new, new_effects = run(rewrite.steps, state, self._value_of)
        if [effect[:2] for effect in old_effects] != [effect[:2] for effect in new_effects]:
            return Verdict(False)
        if not self._unknown_literals(rewrite.steps) <= self._unknown_literals(code):
            return Verdict(False)  # no literal can stand for a word that is read
        pairs = [(old[cell], new[cell]) for cell in range(len(old)) if live >> cell & 1]
        for (_, _, old_shown), (_, _, new_shown) in zip(old_effects, new_effects, strict=True):
            pairs += zip(old_shown, new_shown, strict=True)
        # Z3 shares equal terms, which settles any rewrite that only moves values about.
        differences = [a != b for a, b in pairs if not a.eq(b)]
        if not differences:
            return Verdict(True)
        return self._solve(z3.And(z3.Or(differences), *map(self._holds, facts)))

    def _encode(self, formula: int, *words: Word) -> Word:
        """The term of `encode`, in one call to Z3. Building `+*` operator by operator takes dozens."""
        if formula not in self._templates:
            holes = (z3.Var(index, word.sort()) for index, word in enumerate(words))
            self._templates[formula] = encode(self._machine, formula, *holes)
        return z3.substitute_vars(self._templates[formula], *words)

    def _holds(self, fact: Fact) -> z3.BoolRef:
        word = self._value_of(fact.cell) if fact.cell < 0 else self._cells[fact.cell]
        return z3.ULE(word - fact.low, fact.high - fact.low & self._machine.mask)

    def _unknown_literals(self, code: Steps) -> set[Step]:
        return {
            step for step in code if step.operand < 0 and not self._machine.operations[step.operation].effect
        }

    def _solve(self, difference: z3.BoolRef) -> Verdict:
        if z3.is_false(z3.simplify(difference)):  # spares most proofs the milliseconds that a context takes
            return Verdict(True)
        # In a shared context, the work spent and the model found would depend on earlier questions.
        context = z3.Context()
        solver = new_solver(context, self._resource_limit)
        solver.add(difference.translate(context))
        answer = solver.check()
        if answer != z3.sat:
            return Verdict(answer == z3.unsat)
        model = solver.model()
        return Verdict(False, {int(name.name()): model[name].as_long() for name in model.decls()})

    def _value_of(self, operand: int) -> Word:
        if operand not in self._operands:
            self._operands[operand] = (
                self._unknown(operand)
                if operand < 0
                else z3.BitVecVal(operand, self._machine.bits, self._context)
            )
        return self._operands[operand]

    def _unknown(self, number: int) -> Word:
        return z3.BitVec(str(number), self._machine.bits, self._context)

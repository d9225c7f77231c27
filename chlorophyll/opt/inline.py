"""Replaces calls by the functions' bodies, all of them if the program stays within a budget of ops.

Otherwise the functions whose copies would cost most stay, and lose each parameter for which every
call passes the same constant.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from graphlib import TopologicalSorter

from chlorophyll.ir import Block, Kind, Op, Operand, Program
from chlorophyll.opt.folder import Folder
from chlorophyll.opt.rewriter import Rewriter, copies, count_ops
from chlorophyll.source import Keep

TRIVIAL = 8  # copies that add no more ops than this cost less than calls
DEEPEST = 128  # inlining nests blocks no deeper than this, for the sake of every stage's stack


def inline(program: Program, budget: int) -> Program:
    return inline_except(program, _functions_to_keep(program, budget)) if program.functions else program


def inline_except(program: Program, kept: list[str]) -> Program:
    """In `kept`, callees come before their callers."""
    inliner = _Inliner(program, set(kept))
    main = inliner.function(program.main)
    functions = {name: inliner.specialised(name) for name in reversed(kept) if name in inliner.arguments}
    inlined = Program(main, functions)
    return _CallTrimmer(inliner.varying).rewrite(inlined) if functions else inlined


def _functions_to_keep(program: Program, budget: int) -> list[str]:
    """Callees come before their callers."""
    bodies = {**program.functions, "": program.main}
    calls = {name: [op.callee for op in body.walk() if op.kind is Kind.CALL] for name, body in bodies.items()}
    calls = {name: calls[name] for name in TopologicalSorter(calls).static_order()}
    sites = Counter(callee for callees in calls.values() for callee in callees)
    own = {name: count_ops(body) for name, body in bodies.items()}
    staying = _too_deep(bodies, calls) | {op.callee for op in program.walk() if Keep.CALL in op.span.keep}
    allowance = budget  # for the extra copies of any one function
    while True:
        sizes: dict[str, int] = {}
        kept: dict[str, int] = {}
        for name, callees in calls.items():
            sizes[name] = own[name] + sum(max(sizes[it] - 1, 0) for it in callees if it not in kept)
            if name in staying or sizes[name] * (sites[name] - 1) > max(allowance, TRIVIAL):
                kept[name] = sizes[name]
        if sizes[""] + sum(kept.values()) <= budget or allowance <= TRIVIAL:
            return list(kept)
        allowance //= 2


def _too_deep(bodies: dict[str, Block], calls: dict[str, list[str]]) -> set[str]:
    """The functions that some caller has no room for. In `calls`, callees come first."""
    found: set[str] = set()
    depths: dict[str, int] = {}
    for name, callees in calls.items():
        own = _nesting(bodies[name])
        found.update(callee for callee in callees if depths[callee] and own + depths[callee] > DEEPEST)
        depths[name] = own + max((depths[callee] for callee in callees if callee not in found), default=0)
    return found


def _nesting(block: Block) -> int:
    return max([1 + _nesting(inner) for op in block.ops for inner in op.blocks], default=0)


class _Inliner(Folder):
    def __init__(self, program: Program, kept: set[str]) -> None:
        super().__init__(program)
        self.functions, self.kept = program.functions, kept
        self.arguments: defaultdict[str, list[tuple[Operand, ...]]] = defaultdict(list)
        self.varying: dict[str, list[int]] = {}  # the places of the parameters that remain

    def impure(self, op: Op, args: tuple[Operand, ...]) -> Sequence[Operand]:
        if op.kind is Kind.CALL:
            if op.callee not in self.kept:
                return self.splice(self.functions[op.callee], args)
            self.arguments[op.callee].append(args)
        return super().impure(op, args)

    def specialised(self, name: str) -> Block:
        """Needs every caller to have been copied."""
        body = self.functions[name]
        passed = list(zip(*self.arguments[name], strict=True))
        fixed = [i for i, column in enumerate(passed) if isinstance(column[0], int) and len(set(column)) == 1]
        varying = self.varying[name] = [i for i in range(len(passed)) if i not in fixed]
        constants = copies([body.params[i] for i in fixed], [passed[i][0] for i in fixed])
        return self.function(
            Block(tuple(body.params[i] for i in varying), (*constants, *body.ops), body.yields)
        )


class _CallTrimmer(Rewriter):
    def __init__(self, varying: dict[str, list[int]]) -> None:
        super().__init__()
        self.varying = varying

    def visit(self, op: Op) -> None:
        if op.kind is Kind.CALL:
            op = replace(op, args=tuple(op.args[i] for i in self.varying[op.callee]))
        super().visit(op)

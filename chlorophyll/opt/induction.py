"""Strength reduction: a value that is linear in a loop's counter becomes a counter itself.

That is done where it removes a multiply, or where the old counter is then of no use. Counters that
move in step are also merged. Old code is left for `dead_code`. A BOUND keeps the range of each value
that is replaced, since analysis could not always find it again.
"""

from collections import Counter
from dataclasses import dataclass

from chlorophyll.ir import Block, Builder, Kind, Op, Operand, Program, Value
from chlorophyll.opt.counters import counters
from chlorophyll.opt.ranges import Ranges, analyse
from chlorophyll.opt.rewriter import fresh, is_harmless, rebuilt, replace_loops, uses

_LINEAR = frozenset({Kind.ADD, Kind.SUB, Kind.MUL, Kind.SHL, Kind.BOUND})
_CHEAP_FACTORS = (3, 5, 6)  # a shift or two and an addition cost less than one more carried value


def reduce_strength(program: Program) -> Program:
    if not any(op.kind in (Kind.LOOP, Kind.REPEAT) and counters(op.blocks[0]) for op in program.walk()):
        return program
    ranges = analyse(program)
    used = {x for body in (program.main, *program.functions.values()) for x in uses(body)}
    return replace_loops(program, lambda loop: _Loop(loop, ranges, used).reduced())


@dataclass(frozen=True)
class _Link:
    """An op that computes a linear value from `source`, which is linear too, and from invariants."""

    op: Op
    source: Value


def _is_slow(op: Op) -> bool:
    return op.kind is Kind.MUL and op.args[1] not in _CHEAP_FACTORS


class _Loop:
    def __init__(self, loop: Op, ranges: Ranges, used: set[Operand]) -> None:
        self.loop, self.body, self.ranges, self.used = loop, loop.blocks[0], ranges, used
        self.counted = loop.kind is Kind.REPEAT
        self.starts: dict[Value, Operand] = dict(
            zip(self.body.params, loop.args[self.counted :], strict=True)
        )
        self.steps: dict[Value, Operand] = dict(counters(self.body).items())
        self.before = Builder(loop.span)

    def reduced(self) -> list[Op]:
        if not self.steps:
            return [self.loop]
        loop, body = self.loop, self.body
        followers, finals = self._followers(), self._final_values()
        links = self._links()
        targets = self._targets(links)
        params = fresh(targets)
        starts = [self._start_and_step(target, links)[0] for target in targets]
        following = fresh(targets)
        advances = [
            Op(Kind.ADD, (param, self.steps[target]), (result,), span=loop.span)
            for target, param, result in zip(targets, params, following, strict=True)
        ]
        ops = self._replaced(body, dict(zip(targets, params, strict=True))).ops
        body = Block(body.params + params, (*followers, *ops, *advances), body.yields + following)
        results = loop.results + (fresh(params) if self.counted else ())
        return [*self.before.ops, rebuilt(loop, (*loop.args, *starts), results, [body]), *finals]

    def _followers(self) -> list[Op]:
        """Redefines each counter that keeps a constant distance from an earlier one."""
        leaders: dict[object, tuple[Value, int]] = {}
        ops = []
        for param, step in self.steps.items():
            if isinstance(start := self.starts[param], int):
                leader, lead = leaders.setdefault((step, param.type), (param, start))
                if leader is not param:
                    ops.append(Op(Kind.ADD, (leader, start - lead), (param,), span=self.loop.span))
        return ops

    def _final_values(self) -> list[Op]:
        """Redefines the results that are counters, if the count is constant."""
        if not self.counted or not isinstance(last := self.loop.args[0], int):
            return []
        return [
            Op(Kind.ADD, (self.starts[param], step * (last + 1)), (result,), span=self.loop.span)
            for param, result in zip(self.body.params, self.loop.results, strict=True)
            if isinstance(step := self.steps.get(param), int) and result.type == param.type
        ]

    def _links(self) -> dict[Value, _Link]:
        inside = set(self.body.params)
        links: dict[Value, _Link] = {}
        for op in self.body.walk():
            varying = [x for x in op.args if isinstance(x, Value) and x in inside]
            if op.kind in _LINEAR and len(varying) == 1 and (op.kind is Kind.BOUND or is_harmless(op)):
                (source,), (result,) = varying, op.results
                if (source in links or source in self.steps) and result.type.bits == source.type.bits:
                    links[result] = _Link(op, source)
            inside.update(op.results, *(block.params for block in op.blocks))
        return links

    def _targets(self, links: dict[Value, _Link]) -> list[Value]:
        """The values to carry: the ends of unbranched chains that start at a multiply or a counter."""
        counts = Counter(uses(self.body))
        advances = set()
        for place, (param, following) in enumerate(zip(self.body.params, self.body.yields, strict=True)):
            needed_after = self.counted and self.loop.results[place] in self.used
            if param in self.steps and following in links and counts[following] == 1 and not needed_after:
                advances.add(following)
                counts[links[following].source] -= 1
        sole_user = {
            link.source: value
            for value, link in links.items()
            if counts[link.source] == 1 and value not in advances
        }
        targets = []
        optional = {o for op in self.body.ops if op.kind is Kind.IF for arm in op.blocks for o in arm.ops}
        products = [value for value, link in links.items() if _is_slow(link.op) and link.op not in optional]
        yielded = dict(zip(self.body.params, self.body.yields, strict=True))
        for root in (*(param for param in self.steps if yielded[param] in advances), *products):
            value, saves = root, root in products
            while value in sole_user:
                value = sole_user[value]
                saves |= links[value].op.kind is not Kind.BOUND
            if saves:
                targets.append(value)
        return list(dict.fromkeys(targets))

    def _start_and_step(self, value: Value, links: dict[Value, _Link]) -> tuple[Operand, Operand]:
        if value not in self.steps:
            op, source, emit = links[value].op, links[value].source, self.before.value
            start, step = self._start_and_step(source, links)
            if op.kind is Kind.BOUND:
                start = emit(Kind.COPY, start, type=value.type)
            else:
                start = emit(op.kind, *(start if x is source else x for x in op.args), type=value.type)
            if op.kind in (Kind.MUL, Kind.SHL):
                step = emit(op.kind, *(step if x is source else x for x in op.args), type=value.type)
            elif op.kind is Kind.SUB and op.args[1] is source:
                step = emit(Kind.SUB, 0, step, type=value.type)
            self.starts[value], self.steps[value] = start, step
        return self.starts[value], self.steps[value]

    def _replaced(self, block: Block, carried: dict[Value, Value]) -> Block:
        ops = []
        for op in block.ops:
            if op.blocks:
                op = rebuilt(op, op.args, op.results, [self._replaced(b, carried) for b in op.blocks])
            elif op.results and (value := op.results[0]) in carried:
                low, high, _ = self.ranges[value]
                op = Op(Kind.BOUND, (carried[value], low, high), op.results, span=op.span)
            ops.append(op)
        return Block(block.params, tuple(ops), block.yields)

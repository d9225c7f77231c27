"""Lowers the statements of one function to control flow with jumps. The emitter is empty between them."""

from contextlib import ExitStack
from dataclasses import dataclass, replace

from chlorophyll.front import calls, declarations, flow, storage, switches, syntax
from chlorophyll.front.datatypes import VOID, Scalar, promote
from chlorophyll.front.expressions import Expressions
from chlorophyll.front.flow import Item, Jump, Label, Rung
from chlorophyll.front.names import Function, Storage
from chlorophyll.front.of2016 import counted, endless, tuples
from chlorophyll.front.operators import NOTHING
from chlorophyll.front.recovery import skipping_errors
from chlorophyll.front.switches import Section
from chlorophyll.ir import BOOL, Kind, Operand
from chlorophyll.source import CompileError, Offload


@dataclass(frozen=True)
class Statements:
    """Lowers statements that share the targets of their jumps."""

    lower: Expressions
    function: Function
    results: list[Storage]  # where `return` leaves its value
    on_return: Label
    on_break: Label | None = None
    on_continue: Label | None = None

    def sequence(self, nodes: list[syntax.Node]) -> list[Item]:
        items: list[Item] = []
        for node in nodes:
            reached = flow.falls(items)
            lowered: list[Item] = []
            with skipping_errors(self.lower, node), self.lower.emit.arm(int(reached)):
                lowered = self.statement(node)
            if reached:
                items += lowered
            elif self.lower.emit.live and not flow.escapes(items[-1]) and not self.lower.problems:
                endless.refuse_work(flow.ops_in(lowered), items[-1].span)
            self.lower.emit.guarded |= any(map(flow.escapes, lowered))
        return items

    def statement(self, node: syntax.Node | None) -> list[Item]:
        match node:
            case syntax.Call():  # its result may be a tuple
                calls.lower_call(self.lower, node)
            case syntax.Expression():
                self.lower.value(node)
            case syntax.Declaration():
                declarations.declare(self.lower, node)
            case syntax.Return():
                self._return(node)
                return [*self._take(), Jump(node.span, self.on_return)]
            case syntax.Break() | syntax.Continue():
                return [self._jump(node)]
            case syntax.Case():
                raise CompileError("a `case` or `default` must stand directly in a `switch`", node.span)
            case syntax.Node():
                return self._nested(node)
        return self._take()

    def _take(self) -> list[Item]:
        return [*self.lower.emit.take()]

    def _nested(self, node: syntax.Node) -> list[Item]:
        self.lower.emit.descend(node.span)
        with self.lower.scope.block():
            if isinstance(node, syntax.If):
                items = self._if(node)
            elif isinstance(node, syntax.Loop):
                items = self._loop(node)
            elif isinstance(node, syntax.CountedLoop):
                items = counted.lower_counted(self, node)
            elif isinstance(node, syntax.Switch):
                items = self._switch(node)
            elif isinstance(node, syntax.Either):
                items = self._either(node)
            else:
                assert isinstance(node, syntax.Compound)
                items = self.sequence(node.items)
        self.lower.emit.depth -= 1
        return items

    def _jump(self, node: syntax.Node) -> Jump:
        breaks = isinstance(node, syntax.Break)
        label = self.on_break if breaks else self.on_continue
        if label is None:
            fault = "`break` is outside any loop or `switch`" if breaks else "`continue` is outside any loop"
            raise CompileError(fault, node.span)
        return Jump(node.span, label)

    def _return(self, node: syntax.Return) -> None:
        name, type = self.function.name, self.function.result
        if node.value is None:
            if self.results:
                raise CompileError(f"`{name}` must return a value of type {type}", node.span)
        elif type.element == VOID:
            if self.lower.value(node.value) != NOTHING:
                raise CompileError(f"`{name}` is `void` and cannot return a value", node.span)
        else:
            for result, word in zip(self.results, tuples.passed(self.lower, node.value, type), strict=False):
                storage.store(self.lower.emit, result, word)

    def _if(self, node: syntax.If) -> list[Item]:
        only = node.then.items[0] if isinstance(node.then, syntax.Compound) and node.then.items else node.then
        alone = not isinstance(node.then, syntax.Compound) or len(node.then.items) == 1
        if alone and isinstance(only, syntax.Break | syntax.Continue) and not node.otherwise:
            return self._jump_if(node.condition, True, self._jump(only))
        rungs = []
        rest: syntax.Node | None = node
        with ExitStack() as earlier_failed:
            while isinstance(rest, syntax.If):  # a loop, since an else-if chain may be of any length
                condition = self.lower.condition(rest.condition)
                setup = self._take()
                with self.lower.emit.arm(condition):
                    rungs.append(Rung(rest.span, setup, condition, self.statement(rest.then)))
                earlier_failed.enter_context(self.lower.emit.arm(condition, taken_if=False))
                rest = rest.otherwise
            return flow.ladder(rungs, self.statement(rest))

    def _jump_if(self, node: syntax.Expression, truth: bool, jump: Jump) -> list[Item]:
        """A jump costs nothing to repeat, so each operand that can settle the matter gets its own."""
        items: list[Item] = []
        for part in syntax.joined_by("||" if truth else "&&", node):
            reached = flow.falls(items)
            with self.lower.emit.arm(int(reached)):
                condition = self.lower.condition(part)
            arms: tuple[list[Item], list[Item]] = ([jump], []) if truth else ([], [jump])
            lowered = self._take() + flow.branch(part.span, condition, *arms)
            items += lowered if reached else []
        return items

    def _loop(self, node: syntax.Loop) -> list[Item]:
        start = self.statement(node.start)
        pieces = counted.cut_c_loop(self, node, start) if self.lower.distributes else None
        return start + (pieces or self.turns(node))

    def turns(self, node: syntax.Loop, on_break: Label | None = None) -> list[Item]:
        """A loop without its start. A `break` in one piece of a loop must also skip the later pieces."""
        end, again = Label(), Label()
        inside = replace(self, on_break=on_break or end, on_continue=again)
        test = self._jump_if(node.condition, False, Jump(node.span, end)) if node.condition else []
        with self.lower.emit.arm(int(flow.falls(test) or not node.tests_first)):
            self.lower.emit.guarded |= node.tests_first and any(map(flow.escapes, test))
            step = self.statement(node.step)
            body = flow.region(node.span, again, inside.statement(node.body))
        turn = flow.sequence([test, body, step] if node.tests_first else [body, test])
        marked = replace(node.span, label=node.label, offload=Offload(node.side) if node.side else None)
        return flow.loop(marked, end, turn)

    def _either(self, node: syntax.Either) -> list[Item]:
        """A marked op gives the number of the alternative to run: `size & 0`, until a step replaces it."""
        emit = self.lower.emit
        size = self.lower.integer(node.size, "the size of an `either`").operand if node.size else None
        emit.span = replace(node.span, label=node.label, alternatives=len(node.alternatives))
        picked = emit.value(Kind.COPY, 0) if size is None else emit.value(Kind.AND, size, 0)
        emit.span = node.span
        tests = [emit.value(Kind.EQ, picked, n, type=BOOL) for n in range(len(node.alternatives) - 1)]
        setup = self._take()
        with emit.arm(picked):
            *bodies, last = [self.statement(alternative) for alternative in node.alternatives]
        rungs = [Rung(node.span, [], test, body) for test, body in zip(tests, bodies, strict=True)]
        return flow.unbroken(node.span, setup + flow.ladder(rungs, last))

    def _switch(self, node: syntax.Switch) -> list[Item]:
        emit, end = self.lower.emit, Label()
        inside = replace(self, on_break=end)
        selector, type, _ = self.lower.integer(node.selector, "the selector of a `switch`")
        type = promote(type)
        items = self._take()
        unreached, sections = self._sections(node.body, type)
        with emit.arm(0):
            inside.sequence(unreached)
        falls_in = False
        skippable: list[Storage] = []
        for section in sections:
            skippable = self._variables_in_block() if section is sections[-1] else []
            with emit.arm(_may_enter(selector, section, sections, falls_in)):
                section.body = inside.sequence(section.statements)
                falls_in = emit.live and flow.falls(section.body)
        emit.span = node.span
        for slot in skippable:  # a case may jump past their declarations
            declarations.clear(self.lower, slot)
        items += self._take()
        items += switches.dispatch(emit, selector, type.storage, sections, end)
        return flow.unbroken(node.span, items)

    def _variables_in_block(self) -> list[Storage]:
        symbols = self.lower.scope.symbols.maps[0].values()
        return [symbol for symbol in symbols if isinstance(symbol, Storage) and symbol.array.local]

    def _sections(self, body: syntax.Compound, type: Scalar) -> tuple[list[syntax.Node], list[Section]]:
        """The statements before the first label, and the sections."""
        sections = [Section(body.span)]
        seen: set[int | None] = set()
        for node in body.items:
            if not isinstance(node, syntax.Case):
                sections[-1].statements.append(node)
                continue
            if sections[-1].statements or len(sections) == 1:
                sections.append(Section(node.span))
            value = type.storage.wrap(self.lower.constant(node.value, "a `case`")) if node.value else None
            if value in seen:
                label = "default" if value is None else f"case {value}"
                raise CompileError(f"this `switch` already has a `{label}`", node.span)
            seen.add(value)
            if value is None:
                sections[-1].default = True
            else:
                sections[-1].values.append(value)
        return sections[0].statements, sections[1:]


def _may_enter(selector: Operand, section: Section, sections: list[Section], falls_in: bool) -> Operand:
    """A constant if the selector is one."""
    if not isinstance(selector, int):
        return selector
    by_default = section.default and not any(selector in other.values for other in sections)
    return int(falls_in or by_default or selector in section.values)

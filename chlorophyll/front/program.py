"""Lowers a whole file: its declarations first, then every function once, then the copies that are called."""

from graphlib import CycleError, TopologicalSorter

from chlorophyll.front import limits, syntax
from chlorophyll.front.calls import Binding, Copy
from chlorophyll.front.datatypes import INT, VOID, Declared
from chlorophyll.front.expressions import Expressions
from chlorophyll.front.functions import lower_body
from chlorophyll.front.names import Function, Scope
from chlorophyll.front.of2016 import endless
from chlorophyll.front.of2016.associative import may_regroup
from chlorophyll.front.of2016.hindsight import Hindsight
from chlorophyll.front.of2016.modules import Declarer
from chlorophyll.front.problems import Problems
from chlorophyll.front.recovery import skipping_errors
from chlorophyll.front.settings import Settings
from chlorophyll.ir import PIN_KINDS, Array, Block, Kind, Program
from chlorophyll.opt.stack import deep_stack
from chlorophyll.source import CompileError


@deep_stack()
def lower_unit(unit: list[syntax.Node], file: str, settings: Settings, problems: Problems) -> Program:
    hindsight = Hindsight()
    program = _program(lower := Expressions(settings, problems, hindsight), unit, file)
    if hindsight != Hindsight():
        program = _program(lower := Expressions(settings, problems, hindsight), unit, file)
    endless.check_calls(program)
    for warning in lower.emit.warnings:
        settings.warn(warning)
    return program


def _program(lower: Expressions, unit: list[syntax.Node], file: str) -> Program:
    if not lower.settings.ignore_places:
        lower.distributes = any(isinstance(node, syntax.Ranges | syntax.Blocks) for node in syntax.walk(unit))
    scope, declarer = lower.scope, Declarer(lower)
    declarer.declare_all(unit)
    bodies = {}
    for copy in map(_trial_copy, declarer.functions):
        with skipping_errors(lower):
            bodies[copy] = lower_body(lower, copy)
    _check_calls(declarer.functions)
    lower.problems.check()
    main = _main(scope, file)
    body = bodies[Copy(main, ())]
    program = Program(body, _called(lower, body, bodies))
    lower.problems.check()
    for name, function in lower.regrouped.items():
        if name in program.functions and not may_regroup(program.functions, name):
            lower.hindsight.in_order.add(function)
    if not any(op.kind is Kind.OUT or op.kind in PIN_KINDS for op in program.walk()):
        lower.emit.span = main.span
        lower.emit.warn("this program has no output and uses no pins, so it may compile to nothing")
    return program


def _main(scope: Scope, file: str) -> Function:
    main = scope.file.get("main")
    hint = "write `void main()` or `int main(void)`"
    if not isinstance(main, Function) or not main.definition:
        raise CompileError(f"{file} has no function `main`", hint=hint)
    if main.parameters or main.result not in (Declared(VOID), Declared(INT)):
        raise CompileError(
            "`main` takes no parameters, and returns `int` or nothing", main.definition.span, hint
        )
    return main


def _trial_copy(function: Function) -> Copy:
    """A copy on made-up arrays, so that a function is checked even if nothing calls it."""
    types = [
        Declared(type.element, (1, *type.shape[1:]), type.const)
        for type in function.parameters or ()
        if type.shape
    ]
    return Copy(
        function, tuple(Binding(Array("array", type.element.storage, type.size), type) for type in types)
    )


def _check_calls(functions: list[Function]) -> None:
    try:
        order = list(TopologicalSorter({function: function.calls for function in functions}).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        path = " calls ".join(f"`{function.name}`" for function in cycle)
        hint = "use a loop, with an array as its stack if it needs one"
        raise CompileError(f"recursion is not supported: {path}", cycle[0].calls[cycle[1]], hint) from None
    depth: dict[Function, int] = {}
    for function in order:
        depth[function] = max((depth[callee] + 1 for callee in function.calls), default=0)
        if depth[function] > limits.CALL_DEPTH:
            raise CompileError(
                f"calls from here are nested more than {limits.CALL_DEPTH} deep", function.span
            )


def _called(lower: Expressions, main: Block, lowered: dict[Copy, Block]) -> dict[str, Block]:
    called: dict[str, Block] = {}
    copies = 0
    waiting = [main]
    while waiting:
        for op in waiting.pop().walk():
            if op.callee and op.callee not in called:
                copy = lower.callees.copies[op.callee]
                copies += bool(copy.bindings)
                if copies > limits.FUNCTION_COPIES:
                    message = f"functions are called with more than {limits.FUNCTION_COPIES} sets of arrays"
                    raise CompileError(
                        message, op.span, "each set needs a copy; pass rows of one array instead"
                    )
                called[op.callee] = lowered.get(copy) or lower_body(lower, copy)
                waiting.append(called[op.callee])
    return called

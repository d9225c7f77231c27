"""Lowers expressions, left to right."""

from __future__ import annotations

from fractions import Fraction

from chlorophyll.front import calls, operators, storage, syntax
from chlorophyll.front.datatypes import INT, UNSIGNED, UNSIGNED_LONG, VOID, Declared, Scalar
from chlorophyll.front.emitter import Emitter
from chlorophyll.front.errors import wrong_width
from chlorophyll.front.names import Scope
from chlorophyll.front.of2016 import collectives, placing, tuples
from chlorophyll.front.of2016.hindsight import Hindsight
from chlorophyll.front.of2016.partitions import Partitions
from chlorophyll.front.operators import NOTHING, Result, Typed
from chlorophyll.front.problems import Problems
from chlorophyll.front.settings import Settings
from chlorophyll.front.specifiers import named_type
from chlorophyll.ir import BOOL, Op, Operand, Value
from chlorophyll.source import CompileError, Place


class Expressions:
    """Holds what all lowering shares: the emitter, the scope and the calls made."""

    def __init__(self, settings: Settings, problems: Problems, hindsight: Hindsight | None = None) -> None:
        self.settings, self.problems, self.hindsight = settings, problems, hindsight or Hindsight()
        self.emit = Emitter()
        self.callees = calls.Callees()
        self.lane = tuples.Lane()
        self.held: dict[syntax.Node, list[Typed]] = {}  # see `tuples`
        self.regrouped: dict[str, str] = {}  # the function of each copy that joins the pieces of a `reduce`
        self.distributes = False  # whether any annotation has ranges, so that loops may need cutting
        self.enter(Scope(Partitions(ignored=settings.ignore_places)))

    def enter(self, scope: Scope, home: Place | None = None) -> None:
        """`home` is where a private copy of a function runs."""
        self.scope, self.home, self.partitions = scope, home, scope.partitions.private(home)
        self.emit.home = self.partitions.default

    def place_of(self, annotation: syntax.Annotation) -> Place | None:
        return placing.resolve(self, annotation)

    def value(self, node: syntax.Expression, context: Scalar | None = None) -> Result:
        """`context` is the type that the value is bound for. Leaves the emitter's span at `node`."""
        self.emit.descend(node.span)
        result: Result
        match node:
            case _ if node in self.held:
                result = tuples.pick(self, self.held[node], node.span)
            case syntax.Integer():
                result = operators.written(self.emit, node)
            case syntax.Unary(operator="-", operand=syntax.Integer() as number):
                result = operators.written(self.emit, number, sign=-1)
            case syntax.Real():
                result = node.value
            case syntax.Name() | syntax.Index() | syntax.String():
                result = storage.read(self, node)
            case syntax.Binary():
                result = self._chain(node, context)
            case syntax.Unary():
                result = self._unary(node, context)
            case syntax.Assignment() | syntax.Step():
                result = self._change(node)
            case syntax.Conditional():
                result = self._conditional(node, context)
            case syntax.Call():
                result = self._call(node, context)
            case syntax.Cast():
                result = self._cast(node)
            case syntax.Sizeof():
                result = self._sizeof(node)
            case _:
                raise CompileError("expected a value, not a type", node.span)
        self.emit.depth -= 1
        self.emit.span = node.span
        return result

    def assigned(self, node: syntax.Expression, type: Scalar) -> Operand:
        """The value as it initialises, or is assigned to, something of this type."""
        return operators.convert(self.emit, self._source(node, type), type).operand

    def passed(self, node: syntax.Expression, type: Scalar) -> Operand:
        """Like `assigned`, for an argument or a result. In an old program, its word passes unchanged."""
        x = self._source(node, type)
        is_word = node.span.is_2016 and isinstance(x, Typed) and not x.literal and x.type != VOID
        if is_word and isinstance(x, Typed) and x.type != type and (x.type.fixed or type.fixed):
            self.emit.warn(f"this {x.type} is taken as {type} without converting its value")
            return self.emit.wrap(x.operand, type.storage)
        return operators.convert(self.emit, x, type).operand

    def condition(self, node: syntax.Expression) -> Operand:
        if isinstance(node, syntax.Assignment) and not node.operator and not node.bracketed:
            self.emit.span = node.span
            self.emit.warn("this condition assigns; to compare write `==`, or else put it in more brackets")
        return operators.condition(self.emit, self.value(node))

    def integer(self, node: syntax.Expression, role: str) -> Typed:
        return operators.integer(self.emit, self.value(node), role)

    def constant(self, node: syntax.Expression, role: str) -> int:
        with self.emit.aside() as ops:
            value = self.integer(node, role).operand
        if ops or not isinstance(value, int):
            hint = "use literals, macros, enums, `sizeof` or `const` scalars"
            raise CompileError(f"{role} must be a constant", node.span, hint)
        return value

    def known(self, node: syntax.Expression) -> Result | None:
        """The value, if it is a constant of any type."""
        with self.emit.aside() as ops:
            value = self.value(node)
        return None if ops or (isinstance(value, Typed) and isinstance(value.operand, Value)) else value

    def whole_number(self, node: syntax.Expression, role: str) -> int:
        """A constant that is no value of the program's, so a literal is decimal and does not wrap."""
        return node.value if isinstance(node, syntax.Integer) else self.constant(node, role)

    def number(self, node: syntax.Expression, role: str) -> Fraction:
        """Like `whole_number`, but it may have a fraction."""
        value = None if isinstance(node, syntax.Integer) else self.known(node)
        return value if isinstance(value, Fraction) else Fraction(self.whole_number(node, role))

    def _call(self, node: syntax.Call, context: Scalar | None) -> Typed:
        outer, self.lane = self.lane, tuples.Lane()
        result = tuples.pick(self, calls.lower_call(self, node), node.span)
        self.lane = outer
        if node.span.is_2016 and context and context.fixed and calls.is_built_in(self, node, "in"):
            return Typed(result.operand, context)
        return result

    def _source(self, node: syntax.Expression, type: Scalar) -> Result:
        """Like `value`, but `in()` gives the raw word of a fixed-point target."""
        if type.fixed and isinstance(node, syntax.Call) and calls.is_built_in(self, node, "in"):
            return Typed(operators.typed(self.emit, self.value(node)).operand, type)
        return self.value(node, type)

    def _unary(self, node: syntax.Unary, context: Scalar | None) -> Result:
        operand = self.value(node.operand, None if node.operator == "!" else context)
        self.emit.span = placing.placed(self, node)
        return operators.unary(self.emit, node.operator, operand)

    def _chain(self, node: syntax.Binary, context: Scalar | None) -> Result:
        """Walks down the left operands in a loop, since `a + b + c + ...` may be of any length."""
        links: list[tuple[syntax.Binary, Scalar | None]] = []
        first: syntax.Expression = node
        while isinstance(first, syntax.Binary) and first not in self.held:
            if first.operator in tuples.PAIR_OPERATORS:
                raise wrong_width(f"the result of `{first.operator}`", 2, 1, first.span)
            links.append((first, context))
            if first.operator not in operators.ARITHMETIC and first.operator not in operators.SHIFTS:
                context = None
            first = first.left
        result = self.value(first, context)
        for link, context in reversed(links):
            if link.operator == ",":
                result = self.value(link.right, context)
            elif link.operator in ("&&", "||"):
                result = self._short_circuit(link, operators.condition(self.emit, result))
            else:
                right = self.value(link.right, _right_context(link.operator, result, context))
                self.emit.span = placing.placed(self, link)
                result = operators.binary(self.emit, link.operator, result, right)
        return result

    def _short_circuit(self, node: syntax.Binary, left: Operand) -> Typed:
        goes_on_if = node.operator == "&&"
        with self.emit.aside() as ops, self.emit.arm(left, goes_on_if):
            condition = self.condition(node.right)
            self.emit.span = placing.placed(self, node)
            right = self.emit.truth(condition)
        arms = [(ops, right), ([], int(not goes_on_if))]
        self.emit.span = node.span
        return Typed(self.emit.choose(left, arms if goes_on_if else arms[::-1], BOOL), INT)

    def _conditional(self, node: syntax.Conditional, context: Scalar | None) -> Result:
        condition = self.condition(node.condition)
        arms: list[tuple[list[Op], Result]] = []
        for arm, taken_if in ((node.then, True), (node.otherwise, False)):
            with self.emit.aside() as ops, self.emit.arm(condition, taken_if):
                arms.append((ops, self.value(arm, context)))
        self.emit.span = node.span
        (_, x), (_, y) = arms
        literals = operators.is_literal(x) and operators.is_literal(y)
        if literals and isinstance(condition, int) and (isinstance(x, Fraction) or isinstance(y, Fraction)):
            ops, chosen = arms[not condition]
            self.emit.ops += ops
            return operators.binary(self.emit, "+", chosen, Fraction(0))
        if x == y == NOTHING:
            self.emit.choose(condition, [(ops, 0) for ops, _ in arms], None)
            return NOTHING
        takes_context = literals and not isinstance(condition, int) and context and context.fixed
        type = context if context and takes_context else operators.shared_type(self.emit, x, y)
        converted = []
        for ops, result in arms:
            with self.emit.aside() as conversion:
                operand = operators.convert(self.emit, result, type).operand
            converted.append((ops + conversion, operand))
        operand = self.emit.choose(condition, converted, type.storage)
        return Typed(operand, type, literals and isinstance(condition, int))

    def _change(self, node: syntax.Assignment | syntax.Step) -> Typed:
        """The components of a tuple are changed one after another, and the result is then `void`."""
        operands = [node.target]
        if isinstance(node, syntax.Assignment):
            operands.insert(0, value := node.value)
            if isinstance(value, syntax.Call) and calls.is_built_in(self, value, "map") and not node.operator:
                collectives.lower_map(self, node.target, value)
                return NOTHING
        results = [
            self._step(node) if isinstance(node, syntax.Step) else self._assignment(node)
            for _ in tuples.lanes(self, storage.width(self, node.target), operands)
        ]
        return results[0] if len(results) == 1 else NOTHING

    def _assignment(self, node: syntax.Assignment) -> Typed:
        type = storage.target_type(self, node.target)
        if not node.operator:
            operand = self.assigned(node.value, type)
            storage.store(self.emit, storage.locate(self, node.target), operand)
            return Typed(operand, type)
        right = (
            self.value(node.value) if node.operator in operators.SHIFTS else self._source(node.value, type)
        )
        return self._update(node, right)[1]

    def _step(self, node: syntax.Step) -> Typed:
        storage.target_type(self, node.target)
        old, new = self._update(node, Typed(1, INT, literal=True))
        return old if node.postfix else new

    def _update(self, node: syntax.Assignment | syntax.Step, right: Result) -> tuple[Typed, Typed]:
        """Gives the target's old and new values."""
        slot = storage.locate(self, node.target)
        old = storage.load(self.emit, slot)
        self.emit.span = node.span
        new = operators.convert(self.emit, operators.binary(self.emit, node.operator, old, right), old.type)
        storage.store(self.emit, slot, new.operand)
        return old, new

    def _cast(self, node: syntax.Cast) -> Typed:
        type = named_type(self, node.type)
        if type.shape or type.width > 1:
            raise CompileError(f"a cast cannot make {'an array' if type.shape else 'a tuple'}", node.span)
        chooses = isinstance(node.operand, syntax.Conditional)  # as in `(fix4_t)(c ? 0.5 : 0.25)`
        operand = self.value(node.operand, type.element if chooses else None)
        self.emit.span = node.span
        return operators.cast(self.emit, operand, type.element)

    def _sizeof(self, node: syntax.Sizeof) -> Typed:
        outer, self.lane = self.lane, tuples.Lane(0, storage.width(self, node.operand))
        with self.emit.aside(), self.emit.arm(0):
            if isinstance(node.operand, syntax.TypeName):
                type = named_type(self, node.operand)
            elif storage.is_storage(self, node.operand):
                slot = storage.locate(self, node.operand)
                if slot.borrowed:
                    message = f"`sizeof` does not give the size of the array parameter `{slot.name}`"
                    raise CompileError(message, node.span, "pass its length as another parameter")
                type = slot.type
            else:
                type = Declared(operators.typed(self.emit, self.value(node.operand)).type)
        if type.element == VOID or not type.size:
            raise CompileError(f"{type} has no size", node.span)
        words = type.size * type.element.words * type.width * self.lane.width
        self.lane = outer
        return Typed(words, UNSIGNED if words <= UNSIGNED.storage.high else UNSIGNED_LONG)


def _right_context(symbol: str, left: Result, context: Scalar | None) -> Scalar | None:
    if symbol in operators.SHIFTS:
        return None
    if isinstance(left, Typed) and not left.literal:
        return left.type
    return context if symbol in operators.ARITHMETIC else None

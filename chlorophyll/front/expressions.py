"""Lowers expressions, left to right."""

from __future__ import annotations

from fractions import Fraction

from chlorophyll.front import calls, operators, storage, syntax
from chlorophyll.front.datatypes import INT, UNSIGNED, UNSIGNED_LONG, VOID, Declared, Scalar
from chlorophyll.front.emitter import Emitter
from chlorophyll.front.names import Scope, Storage
from chlorophyll.front.operators import NOTHING, Result, Typed
from chlorophyll.front.specifiers import named_type
from chlorophyll.ir import BOOL, Op, Operand
from chlorophyll.source import CompileError


class Expressions:
    """Holds what all lowering shares: the emitter, the scope and the calls made."""

    def __init__(self) -> None:
        self.emit = Emitter()
        self.scope = Scope()
        self.callees = calls.Callees()
        self.permanent: dict[syntax.Node, Storage] = {}  # storage that all copies of a function share

    def value(self, node: syntax.Expression, context: Scalar | None = None) -> Result:
        """`context` is the type that the value is bound for. Leaves the emitter's span at `node`."""
        self.emit.descend(node.span)
        result: Result
        match node:
            case syntax.Integer():
                result = Typed(node.value, node.type, literal=True)
            case syntax.Real():
                result = node.value
            case syntax.Name() | syntax.Index() | syntax.String():
                result = storage.read(self, node)
            case syntax.Binary():
                result = self._chain(node, context)
            case syntax.Unary():
                result = self._unary(node, context)
            case syntax.Assignment():
                result = self._assignment(node)
            case syntax.Step():
                result = self._step(node)
            case syntax.Conditional():
                result = self._conditional(node, context)
            case syntax.Call():
                result = calls.lower_call(self, node)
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
        """The value as it initialises, or is assigned, passed or returned to, something of this type."""
        return operators.convert(self.emit, self._source(node, type), type).operand

    def condition(self, node: syntax.Expression) -> Operand:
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

    def _source(self, node: syntax.Expression, type: Scalar) -> Result:
        """Like `value`, but `in()` gives the raw word of a fixed-point target."""
        if type.fixed and isinstance(node, syntax.Call) and calls.is_built_in(self, node, "in"):
            return Typed(self.integer(node, "input").operand, type)
        return self.value(node, type)

    def _unary(self, node: syntax.Unary, context: Scalar | None) -> Result:
        operand = self.value(node.operand, None if node.operator == "!" else context)
        self.emit.span = node.span
        return operators.unary(self.emit, node.operator, operand)

    def _chain(self, node: syntax.Binary, context: Scalar | None) -> Result:
        """Walks down the left operands in a loop, since `a + b + c + ...` may be of any length."""
        links: list[tuple[syntax.Binary, Scalar | None]] = []
        first: syntax.Expression = node
        while isinstance(first, syntax.Binary):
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
                self.emit.span = link.span
                result = operators.binary(self.emit, link.operator, result, right)
        return result

    def _short_circuit(self, node: syntax.Binary, left: Operand) -> Typed:
        goes_on_if = node.operator == "&&"
        with self.emit.aside() as ops, self.emit.arm(left, goes_on_if):
            right = self.emit.truth(self.condition(node.right))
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
        if type.shape:
            raise CompileError("a cast cannot make an array", node.span)
        chooses = isinstance(node.operand, syntax.Conditional)  # as in `(fix4_t)(c ? 0.5 : 0.25)`
        operand = self.value(node.operand, type.element if chooses else None)
        self.emit.span = node.span
        return operators.cast(self.emit, operand, type.element)

    def _sizeof(self, node: syntax.Sizeof) -> Typed:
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
        words = type.size * type.element.words
        return Typed(words, UNSIGNED if words <= UNSIGNED.storage.high else UNSIGNED_LONG)


def _right_context(symbol: str, left: Result, context: Scalar | None) -> Scalar | None:
    if symbol in operators.SHIFTS:
        return None
    if isinstance(left, Typed) and not left.literal:
        return left.type
    return context if symbol in operators.ARITHMETIC else None

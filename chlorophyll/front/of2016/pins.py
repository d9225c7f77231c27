"""Lowers the built-ins that drive and read pins, and those that wait."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING

from chlorophyll.front import syntax
from chlorophyll.front.datatypes import INT
from chlorophyll.front.errors import wrong_count
from chlorophyll.front.operators import NOTHING, Typed
from chlorophyll.ir import UNSIGNED_WORD, WORD, Kind, Operand
from chlorophyll.source import CompileError

if TYPE_CHECKING:
    from chlorophyll.front.expressions import Expressions

_NANOSECONDS = {"delay_ns": 1, "delay_us": 10**3, "delay_ms": 10**6, "delay_s": 10**9}
_ARGUMENTS = {"digital_read": 2, "digital_wakeup": 1, "delay_unext": 2} | dict.fromkeys(_NANOSECONDS, 3)
BUILT_INS = ("set_io", *_ARGUMENTS)

_WAKE_PIN = 17  # the language's pin 0
_WAKE_ON_LOW = 11  # a bit of the io register
_LEVEL_MASK, _LEVEL_ZERO = 0x1FF, 0x155  # of an analog node's output
_TURN_NS = Fraction("2.4")
_SLOWNESS = tuple(map(Fraction, ("8.1287", "-9.4878", "4.2904", "-0.6775")))  # by powers of the voltage
_LONGEST_DELAY = UNSIGNED_WORD.high + 1  # turns of one DELAY


def node_number(lower: Expressions, node: syntax.Expression, origin: int = 0) -> int:
    number, chip = origin + lower.whole_number(node, "a node's number"), lower.settings.chip
    if number not in chip:
        hint = f"a node's number is row * 100 + column, from 000 to {chip.nodes[-1]:03}"
        raise CompileError(f"{chip.name} has no node {number:03}", node.span, hint)
    return number


def lower_pin_call(lower: Expressions, call: syntax.Call) -> Typed:
    wanted = _ARGUMENTS.get(call.name, max(len(call.arguments), 2))
    if len(call.arguments) != wanted:
        raise wrong_count(f"`{call.name}`", wanted, len(call.arguments), call.span)
    node = node_number(lower, call.arguments[0])
    if call.name == "digital_read":
        return _read(lower, call, node)
    if call.name == "set_io":
        _set(lower, call, node)
    elif call.name == "digital_wakeup":
        if _WAKE_PIN not in _pins(lower, call, node):
            raise CompileError(f"node {node:03} has no pin that can wake it", call.span)
        lower.emit.span = call.span
        lower.emit.emit(Kind.PIN_WAIT, [node])
    elif call.name == "delay_unext":
        _delay_turns(lower, call, node)
    else:
        _delay_time(lower, call, node)
    return NOTHING


def _pins(lower: Expressions, call: syntax.Call, node: int) -> list[int]:
    """The bit of the io register for each of the language's pin numbers. An analog node sees one pin."""
    chip = lower.settings.chip
    if not chip.has_pins(node):
        nodes = ", ".join(f"{other:03}" for other in chip.nodes if chip.has_pins(other))
        hint = f"the nodes of {chip.name} with pins are: {nodes or 'none'}"
        raise CompileError(f"node {node:03} has no pins", call.arguments[0].span, hint)
    return sorted(chip.special[node].pins, key=lambda bit: bit % _WAKE_PIN) or [_WAKE_PIN]


def _read(lower: Expressions, call: syntax.Call, node: int) -> Typed:
    pins, pin = _pins(lower, call, node), lower.whole_number(call.arguments[1], "a pin's number")
    if not 0 <= pin < len(pins):
        hint = f"its last pin is {len(pins) - 1}"
        raise CompileError(f"node {node:03} has no pin {pin}", call.arguments[1].span, hint)
    emit = lower.emit
    emit.span = call.span
    return Typed(emit.compute(Kind.AND, emit.value(Kind.PIN_READ, node), WORD.wrap(1 << pins[pin])), INT)


def _set(lower: Expressions, call: syntax.Call, node: int) -> None:
    emit, pins, analog = lower.emit, _pins(lower, call, node), lower.settings.chip.special[node].analog
    states = [lower.integer(argument, "a pin's state").operand for argument in call.arguments[1:]]
    count = 1 if analog else len(pins)
    if len(states) not in (count, count + 1):
        what = "a level" if analog else "one state" if count == 1 else f"{count} states"
        raise CompileError(
            f"`set_io` on node {node:03} takes {what}, and then may take a wake level", call.span
        )
    emit.span = call.span
    wake = states.pop() if len(states) > count else 1
    word = emit.compute(Kind.SHL, emit.compute(Kind.AND, emit.compute(Kind.NOT, wake), 1), _WAKE_ON_LOW)
    for state, bit, argument in zip(states, pins, call.arguments[1:], strict=False):
        if analog:
            field = emit.compute(Kind.XOR, emit.compute(Kind.AND, state, _LEVEL_MASK), _LEVEL_ZERO)
        elif isinstance(state, int) and not 0 <= state <= 3:
            raise CompileError("a pin's state is `IMPED`, `WEAK_PULLDOWN`, `LOW` or `HIGH`", argument.span)
        else:
            field = emit.compute(Kind.SHL, emit.compute(Kind.AND, state, 3), bit - 1)
        word = emit.compute(Kind.XOR, word, field)
    emit.emit(Kind.PIN_WRITE, [node, word])


def _delay_turns(lower: Expressions, call: syntax.Call, node: int) -> None:
    argument = call.arguments[1]
    count: Operand = (
        argument.value if isinstance(argument, syntax.Integer) else lower.integer(argument, "a count").operand
    )
    lower.emit.span = call.span
    if isinstance(count, int) and count >= 0:
        _delay(lower, node, count + 1)
    else:
        lower.emit.emit(Kind.DELAY, [node, lower.emit.wrap(count, UNSIGNED_WORD)])


def _delay_time(lower: Expressions, call: syntax.Call, node: int) -> None:
    time, volts = lower.number(call.arguments[1], "a time"), lower.number(call.arguments[2], "a voltage")
    turn = _TURN_NS * sum(factor * volts**power for power, factor in enumerate(_SLOWNESS))
    if time < 0:
        raise CompileError("a delay cannot be negative", call.arguments[1].span)
    if volts <= 0 or turn <= 0:
        raise CompileError(
            "the chip does not run at this voltage", call.arguments[2].span, "it is usually 1.8"
        )
    lower.emit.span = call.span
    _delay(lower, node, int(time * _NANOSECONDS[call.name] / turn) + 1)


def _delay(lower: Expressions, node: int, turns: int) -> None:
    emit, (rounds, last) = lower.emit, divmod(turns - 1, _LONGEST_DELAY)
    if rounds > _LONGEST_DELAY:
        raise emit.error(f"a delay may last at most {_LONGEST_DELAY**2:,} turns", "put it in a loop")
    if rounds:
        emit.repeat(rounds - 1, [], lambda: emit.emit(Kind.DELAY, [node, UNSIGNED_WORD.high]))
    emit.emit(Kind.DELAY, [node, last])

"""The ways to perform each step, once its operands are in place."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from chlorophyll.f18a.cost import NEW_WORD, Pen, fits_micro_loop, price
from chlorophyll.f18a.state import Moves, literal
from chlorophyll.f18a.steps import JUNK, PORT, ZERO, Do, Step, constant, is_variable, number_of
from simulator.isa import OPCODES, WORD_BITS, Opcode

LONG_SHIFT = 13


class Form(NamedTuple):
    takes: tuple[int, ...]  # from the top of the data stack
    code: Moves
    gives: tuple[int, ...]
    a: int = JUNK  # what A must hold
    b: int = JUNK
    a_after: int | None = None  # None if the code leaves A alone
    b_after: int | None = None
    room: int = 0  # data cells that the code uses above those it takes
    return_room: int = 0


@cache
def _code(text: str) -> Moves:
    return tuple(NEW_WORD if word == "begin" else int(OPCODES[word]) for word in text.split())


_COMMUTATIVE = {Do.ADD: "+", Do.AND: "and", Do.XOR: "or"}
_SHIFTS = {Do.SHL: "2*", Do.SHR: "2/"}


def forms_of(step: Step, heat: float) -> list[Form]:
    """`heat` is how many slots a nanosecond is worth."""
    args, results = step.args, step.results
    match step.do:
        case Do.IF | Do.EXIT:
            return [Form(args, (), args)]
        case Do.READ | Do.WRITE:
            return list(_accesses(step))
        case Do.DELAY:
            return [Form(args, _code("push begin unext"), (), return_room=1)]
        case Do.NOT:
            return [Form(args, _code("-"), results)]
        case Do.MULSTEP:
            s, t, a, steps = args
            code = _repeated("+*", number_of(steps), heat)
            return [_with_count(Form((s, t), code, (s, results[0]), a, a_after=results[1]))]
    x, y = args
    if step.do in _SHIFTS:
        shift = _SHIFTS[step.do]
        if y < 0:
            return list(_constant_shifts(step, x, number_of(y), heat))
        # The loop runs once too often, so A keeps the value from before the last shift.
        code = _code(f"push begin dup a! {shift} unext")
        return [Form(args, code, (JUNK,), a_after=results[0], return_room=1)]
    if step.do is Do.ADD_NOT:
        return [
            Form((y, x), _code("- +"), results),
            Form((x, y), _code("over - +"), (x, *results), room=1),
            Form((x, y), _code("push - pop +"), results, return_room=1),
        ]
    orders = dict.fromkeys([(x, y), (y, x)])
    if step.do is Do.OR:
        return [Form(pair, _code("over - and or"), results, room=1) for pair in orders]
    return [Form(pair, _code(_COMMUTATIVE[step.do]), results) for pair in orders]


def _accesses(step: Step) -> Iterator[Form]:
    is_read = step.do is Do.READ
    address, stored, read, stepped = (
        step.args[0],
        step.args[1:],
        step.results[:is_read],
        step.results[is_read:],
    )
    access = "@" if is_read else "!"
    if step.inline:
        yield Form(stored, _code(f"{access}p"), read)
    elif stepped:
        yield Form(stored, _code(f"{access}+"), read, address, a_after=stepped[0])
    else:
        yield Form(stored, _code(f"{access}b"), read, b=address)
        yield Form((*stored, address), _code(f"b! {access}b"), read, b_after=address)
        yield Form(stored, _code(access), read, address)
        if address < 0 and step.memory != PORT and not is_variable(address):
            yield Form(stored, _code(f"{access}+"), read, address, a_after=constant(number_of(address) + 1))


def _constant_shifts(step: Step, x: int, places: int, heat: float) -> Iterator[Form]:
    yield _with_count(Form((x,), _repeated(_SHIFTS[step.do], places, heat), step.results))
    if step.do is Do.SHL and LONG_SHIFT <= places < WORD_BITS:
        # With A zero, `+*` adds nothing and shifts T right into A: a left shift from the other end.
        code = _code("dup") + _repeated("+*", WORD_BITS - places, heat)
        form = _with_count(Form((x,), code, (x, JUNK), ZERO, a_after=step.results[0]))
        yield form._replace(room=form.room + 1)


def _with_count(form: Form) -> Form:
    if Opcode.UNEXT not in form.code:
        return form
    return form._replace(room=2 if Opcode.XOR in form.code else 1, return_room=1)


@lru_cache(maxsize=1 << 10)
def _repeated(opcode: str, times: int, heat: float) -> Moves:
    """The cheapest of straight code and the `unext` loops, with what is left over before or after."""
    one = _code(opcode)
    choices = [(one * times, 0.0)]
    for width in (1, 2, 3):
        turns, rest = divmod(times, width)
        if turns > 1 and fits_micro_loop(one * width):
            turn = (*one * width, int(Opcode.UNEXT))
            loop = (*literal(constant(turns - 1)), *_code("push begin"), *turn)
            again = (turns - 1) * sum(2.4 if move == Opcode.UNEXT else 1.4 for move in _settled(turn))
            choices += [(one * rest + loop, again), (loop + one * rest, again)]

    def cost(choice: tuple[Moves, float]) -> float:
        prices = [price(choice[0], Pen(slot, False)) for slot in range(4)]
        return sum(slots + heat * (time + choice[1]) for slots, time, _ in prices)

    return min(choices, key=cost)[0]


def _settled(turn: Moves) -> Moves:
    return turn + (Opcode.NOP,) * (turn.count(Opcode.MULTIPLY_STEP) == 2)

"""Runs one core until it needs something outside itself: a port or `io`.

Time is kept so that ALU opcodes need no bookkeeping. Every opcode is taken to cost the ALU's time,
and is counted when its word ends; only the slower ones add the difference to `extra`.

`code` is what is left of the current word's plan. The functions that run an action return the code
to go on with, or FETCH when the word is done, or STOP after leaving the reason in `status`.
"""

from simulator import isa, meaning
from simulator.engine.plan import ACTION_BITS, END, SLOT_SHIFT, STARTS_WITH_ADD, make_plan
from simulator.engine.state import Array, Core, Status
from simulator.isa import B_MASK, EXTENDED, P_MASK, PORT_BIT, RAM_WORDS, RING, ROM_BIT, SIGN, Opcode
from simulator.jit import allow_calls, inline

FETCH, STOP = 0, -1
INSTRUCTION = 0  # the access that fetches a word; the others go by their opcodes
QUANTUM = 256  # opcodes after which a core lets the scheduler look at its clock

allow_calls(*meaning.UNARY.values(), *meaning.BINARY.values(), meaning.add_with_carry, meaning.multiply_step)
allow_calls(isa.increment, isa.branch_target)


@inline
def push(core: Core, word: int) -> None:
    core.data_top -= 1
    core.data[core.data_top & RING - 1] = core.s
    core.s, core.t = core.t, word


@inline
def pop(core: Core) -> int:
    word = core.t
    core.t, core.s = core.s, core.data[core.data_top & RING - 1]
    core.data_top += 1
    return word


@inline
def push_return(core: Core, word: int) -> None:
    core.return_top -= 1
    core.returns[core.return_top & RING - 1] = core.r
    core.r = word


@inline
def pop_return(core: Core) -> int:
    word = core.r
    core.r = core.returns[core.return_top & RING - 1]
    core.return_top += 1
    return word


@inline
def count_down(core: Core) -> bool:
    """Whether a loop goes round again."""
    if core.r == 0:
        pop_return(core)
        return False
    core.r -= 1
    return True


@inline
def stop(core: Core, status: Status, slot: int, code: int) -> int:
    core.status, core.slot, core.code = status.value, slot, code
    core.clock = ((core.steps + slot) * core.alu_ps + core.extra) * core.pace + core.slept
    return STOP


@inline
def begin_word(core: Core, plans: Array, word: int) -> int:
    plan = plans[word & isa.MASK]
    if plan == 0:
        plan = plans[word] = make_plan(word)
    core.origin, core.plan, core.p = core.p, plan, isa.increment(core.p)
    if plan & STARTS_WITH_ADD and not core.settled:
        return stop(core, Status.UNSETTLED, 0, plan)
    return plan


@inline
def end_access(core: Core, opcode: int, word: int) -> None:
    """What a memory opcode does to the registers once its word has moved."""
    if opcode < Opcode.STORE_P:
        push(core, word)
    else:
        pop(core)
    if opcode & 3 == 0:
        core.p = isa.increment(core.p)
    elif opcode & 3 == 1:
        core.a = isa.increment(core.a)


@inline
def leave_memory(core: Core, access: int, address: int, slot: int, code: int) -> int:
    """Stops at an address that is neither RAM nor readable ROM."""
    core.access, core.address, core.writing = access, address & B_MASK, access >= Opcode.STORE_P
    if address & PORT_BIT:
        return stop(core, Status.ASKING, slot, code)
    return stop(core, Status.WRITES_ROM if core.writing else Status.READS_ROM, slot, code)


@inline
def load(core: Core, address: int) -> int:
    """The word at an address, or -1 if that is neither RAM nor readable ROM."""
    if not address & (PORT_BIT | ROM_BIT):
        return core.ram[address & RAM_WORDS - 1]
    return core.rom[address & RAM_WORDS - 1] if core.has_rom and not address & PORT_BIT else -1


@inline
def access_memory(core: Core, opcode: int, address: int, slot: int, code: int) -> int:
    word = -1
    if opcode < Opcode.STORE_P:
        word = load(core, address)
    elif not address & (PORT_BIT | ROM_BIT):
        word = core.ram[address & RAM_WORDS - 1] = core.t
    if word < 0:
        return leave_memory(core, opcode, address, slot, code)
    core.extra += core.memory_ps - core.alu_ps
    end_access(core, opcode, word)
    return code


@inline
def branch(core: Core, slot: int, taken: bool, target: int) -> int:
    core.steps += slot + 1
    core.extra += core.branch_ps - core.alu_ps
    core.settled = not taken or not (target ^ core.p) & EXTENDED
    if taken:
        core.p = target
    return FETCH


@inline
def act(core: Core, code: int, pause: int) -> int:
    """Runs the first action of `code`. LLVM makes one jump table of this chain."""
    action, slot, code = code & (1 << SLOT_SHIFT) - 1, code >> SLOT_SHIFT & 3, code >> ACTION_BITS
    if action == Opcode.RETURN:
        return branch(core, slot, True, pop_return(core) & P_MASK)
    if action == Opcode.EX:
        target, core.r = core.r & P_MASK, core.p
        return branch(core, slot, True, target)
    if action == Opcode.JUMP:
        return branch(core, slot, True, isa.branch_target(slot, core.p, code))
    if action == Opcode.CALL:
        push_return(core, core.p)
        return branch(core, slot, True, isa.branch_target(slot, core.p, code))
    if action == Opcode.NEXT:
        return branch(core, slot, count_down(core), isa.branch_target(slot, core.p, code))
    if action == Opcode.IF:
        return branch(core, slot, core.t == 0, isa.branch_target(slot, core.p, code))
    if action == Opcode.MINUS_IF:
        return branch(core, slot, core.t < SIGN, isa.branch_target(slot, core.p, code))
    if action == Opcode.UNEXT:
        core.unexts += 1
        core.extra += core.unext_ps - core.alu_ps
        if not count_down(core):
            return code
        core.steps += slot + 1
        return core.plan if core.steps < pause else stop(core, Status.READY, 0, core.plan)
    if action == END:
        core.steps += 4
        core.extra += core.fetch_ps[slot]
        core.settled = code & 1
        return FETCH
    if action == Opcode.FETCH_P:
        return access_memory(core, action, core.p, slot, code)
    if action == Opcode.FETCH_B:
        return access_memory(core, action, core.b, slot, code)
    if action == Opcode.STORE_P:
        return access_memory(core, action, core.p, slot, code)
    if action == Opcode.STORE_B:
        return access_memory(core, action, core.b, slot, code)
    if action == Opcode.FETCH_PLUS or action == Opcode.FETCH:  # noqa: SIM109
        return access_memory(core, action, core.a, slot, code)
    if action == Opcode.STORE_PLUS or action == Opcode.STORE:  # noqa: SIM109
        return access_memory(core, action, core.a, slot, code)
    return compute(core, action, slot, code)


@inline
def compute(core: Core, action: int, slot: int, code: int) -> int:
    if action == Opcode.MULTIPLY_STEP:
        if core.p & EXTENDED:
            return stop(core, Status.EXTENDED_MULTIPLY, slot, code)
        core.t, core.a = meaning.multiply_step(core.s, core.t, core.a)
    elif action == Opcode.SHIFT_LEFT:
        core.t = meaning.shift_left(core.t)
    elif action == Opcode.SHIFT_RIGHT:
        core.t = meaning.shift_right(core.t)
    elif action == Opcode.NOT:
        core.t = meaning.invert(core.t)
    elif action == Opcode.ADD:
        top = pop(core)
        if core.p & EXTENDED:
            core.t, core.carry = meaning.add_with_carry(core.t, top, core.carry)
        else:
            core.t = meaning.add(core.t, top)
    elif action == Opcode.AND:
        top = pop(core)
        core.t = meaning.bitwise_and(core.t, top)
    elif action == Opcode.XOR:
        top = pop(core)
        core.t = meaning.exclusive_or(core.t, top)
    elif action == Opcode.DROP:
        pop(core)
    elif action == Opcode.DUP:
        push(core, core.t)
    elif action == Opcode.POP:
        push(core, pop_return(core))
    elif action == Opcode.OVER:
        push(core, core.s)
    elif action == Opcode.A:
        push(core, core.a)
    elif action == Opcode.PUSH:
        push_return(core, pop(core))
    elif action == Opcode.SET_B:
        core.b = pop(core) & B_MASK
    elif action == Opcode.SET_A:
        core.a = pop(core)
    else:
        return stop(core, Status.UNSETTLED, slot, code)
    return code


@inline
def run_core(core: Core, plans: Array, quantum: int) -> None:
    code, pause = core.code, core.steps + quantum
    while True:
        while code > FETCH:
            code = act(core, code, pause)
        if code == STOP:
            return
        if core.steps >= pause:
            stop(core, Status.READY, 0, FETCH)
            return
        word = load(core, core.p)
        if word < 0:
            leave_memory(core, INSTRUCTION, core.p, 0, FETCH)
            return
        code = begin_word(core, plans, word)


@inline
def skip_delay(core: Core, reach: int) -> None:
    """If a core has paused in an empty `unext` loop, does all turns but the last at once, up to `reach`."""
    if core.code & (1 << ACTION_BITS) - 1 == Opcode.UNEXT and core.clock < reach:
        turn = core.unext_ps * core.pace
        turns = min(core.r, (reach - core.clock - 1) // turn + 1)
        core.r -= turns
        core.steps += turns
        core.unexts += turns
        core.extra += turns * (core.unext_ps - core.alu_ps)
        core.clock += turns * turn


@inline
def resume(core: Core, plans: Array, word: int, now: int, duration: int) -> None:
    """Completes the access that a core asked for. It begins at `now` and gives `word` to a reader."""
    core.passed = word
    core.slept += now - core.clock
    core.clock = now + duration * core.pace
    core.status = Status.READY.value
    if core.access == INSTRUCTION:
        core.extra += duration
        core.code = begin_word(core, plans, word)
    else:
        core.extra += duration - core.alu_ps
        core.slot += 1
        end_access(core, core.access, word)

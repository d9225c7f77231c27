"""Runs a node's `boot` code, which the loader feeds it through a port, and keeps what that leaves behind."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile

from simulator.chip import Chip
from simulator.errors import Fault
from simulator.image import Image, Node, Stream
from simulator.isa import IO, IO_AT_RESET, PORTS
from simulator.result import State

MOST_OPCODES = 10_000_000


def run_boot_code(node: Node, code: Sequence[int], place: str) -> Node:
    """An image holds only a node's own state, so the code may not use its neighbours or the return stack."""
    # Code that reads a neighbour on the port that it comes through would eat itself, so two ports are tried.
    state, other = (_run(node, code, port, place) for port in ("up", "left"))
    if state is None or other is None or state != other:
        raise Fault(f"{place}: its `boot` code uses a port or does not end; move that part into `main`")
    if state.r:
        raise Fault(f"{place}: its `boot` code leaves a value on the return stack; move that into `main`")
    used = max((address + 1 for address, word in enumerate(state.ram) if word), default=0)
    stack = dropwhile(lambda word: word == 0, [*reversed(state.data_stack), state.s, state.t])
    return replace(
        node,
        ram=state.ram[: max(used, len(node.ram))],
        a=state.a or None,
        b=None if state.b == IO else state.b,
        io=None if state.io == IO_AT_RESET else state.io,
        stack=list(stack),
    )


def _run(node: Node, code: Sequence[int], port: str, place: str) -> State | None:
    """The state in which the node, alone on a chip, asks for the word after the code; None if it does not."""
    from simulator.run import simulate

    image = Image({0: replace(node, p=PORTS[port])}, Chip("one node", 1, 1), Stream(0, port))
    try:
        core = simulate(image, code, max_steps=MOST_OPCODES).nodes[0]
    except Fault as fault:
        raise Fault(f"{place}: its `boot` code fails: {str(fault).partition(' ns: ')[2] or fault}") from None
    if not core.wait or core.wait.ports != [port] or core.wait.writing or core.state.p != PORTS[port]:
        return None
    # Return addresses that were popped stay in the ring, and name the port.
    return replace(core.state, p=0, return_stack=[])

"""Runs one core between a stream and three neighbours, both as IR and as words on the simulator."""

from functools import cache

from chlorophyll.f18a import compile_core
from chlorophyll.ir.builder import Builder
from chlorophyll.ir.interpreter import interpret_network
from chlorophyll.ir.nodes import WORD, Kind, Program
from simulator.chip import load_chip
from simulator.image import Image, Node, Stream
from simulator.run import simulate
from tests.f18a.random_cores import NEIGHBOURS, STREAM

CORE = 100
CHIP = load_chip()


def endless(body, starts=()):
    """A core that repeats `body(builder, *carried)` for ever."""
    builder = Builder()
    types = [WORD] * len(starts)
    return builder.block(lambda: builder.loop(starts, lambda *carried: body(builder, *carried), types))


@cache
def _neighbour(port):
    def answer(builder):
        word = builder.value(Kind.RECV, port=port)
        builder.emit(Kind.SEND, [builder.value(Kind.ADD, word, 1 + NEIGHBOURS.index(port))], port=port)

    block = endless(answer)
    return Program(block), node_of(compile_core(block, port, "size"))


def node_of(core):
    return Node(core.ram, core.p, core.a, core.b, stack=core.stack, rest=core.rest or None)


def expected(block, words):
    programs = {CORE: Program(block)} | {
        CHIP.neighbour(CORE, port): _neighbour(port)[0] for port in NEIGHBOURS
    }
    links = {(CORE, port): (CHIP.neighbour(CORE, port), port) for port in NEIGHBOURS}
    return interpret_network(programs, links, words, (CORE, STREAM), (CORE, STREAM))


def run(node, words, seed=1):
    nodes = {CORE: node} | {CHIP.neighbour(CORE, port): _neighbour(port)[1] for port in NEIGHBOURS}
    stream = Stream(CORE, STREAM)
    return simulate(Image(nodes, CHIP, stream, stream), words, seed=seed, max_steps=1_000_000)

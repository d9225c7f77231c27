"""The boot stream loads any image, and a stream that would not is refused."""

import random
from dataclasses import replace

import pytest

from simulator.assembler import assemble
from simulator.board.protocol import BOOT_WORD, boot_bytes
from simulator.board.rehearsal import rehearse
from simulator.board.rom import NEXT_FRAME, reset_address
from simulator.board.run import simulate_board
from simulator.board.stream import boot_stream, with_relays
from simulator.chip import Chip
from simulator.errors import Fault
from simulator.image import Image, Node, Stream
from simulator.isa import EXTENDED, IO, IO_AT_RESET, OPCODES, PORTS, encode
from simulator.pins import PinChange
from simulator.result import RunFault
from simulator.run import simulate
from tests.board.bench import EVAL, Board

ASLEEP_708 = "node 708 /p rdl-\n"
QUIET = Node(p=PORTS["down"])


def word(opcodes, target=0):
    return encode([OPCODES[name] for name in opcodes.split()], target)


def random_image(chance, chip, cores):
    """Each core starts by executing a port, so it keeps all that it was given."""

    def words(most):
        return [chance.getrandbits(18) for _ in range(chance.choice([0, most, chance.randint(0, most)]))]

    def maybe(bits):
        return chance.choice([None, chance.getrandbits(bits)])

    nodes = {}
    for name in [*chance.sample(chip.nodes, cores), chip.serial]:
        ports = [PORTS[port] for port in chip.neighbours(name)]
        p = chance.choice([*ports, reset_address(chip, name)]) | chance.choice([0, EXTENDED])
        nodes[name] = Node(words(64), p, maybe(18), maybe(9), maybe(18), words(10))
    nodes[chip.serial] = replace(nodes[chip.serial], ram=words(40), io=None)
    return Image(nodes, chip)


def small_chip(rows, columns, serial):
    special = {str(serial): {"pins": [17, 1], "boot": "async"}}
    return Chip.from_table(
        {"name": "small", "rows": rows, "columns": columns, "serial": serial, "nodes": special}, ""
    )


@pytest.mark.parametrize(
    ("seed", "chip", "cores"),
    [(0, EVAL, 144), (1, EVAL, 12), (2, EVAL, 0), (3, small_chip(3, 4, 100), 5), (4, small_chip(1, 3, 1), 3)],
)
def test_a_reset_chip_ends_up_as_the_image_says(seed, chip, cores):
    image = random_image(random.Random(seed), chip, cores)
    result = simulate_board(image, seed=seed, baud=921_600)
    assert result.nodes.keys() == image.nodes.keys()
    for name, node in image.nodes.items():
        state = result.nodes[name].state
        assert state.ram[: len(node.ram)] == list(node.ram)
        assert [state.t, state.s, *state.data_stack][: len(node.stack)] == list(node.stack[::-1])
        assert (state.p, state.b) == (node.p, IO if node.b is None else node.b)
        assert state.io == (IO_AT_RESET if node.io is None else node.io)
        assert node.a in (None, state.a)


def test_the_streams_of_many_images_pass_the_check():
    for seed in range(40):
        chance = random.Random(seed)
        image = random_image(chance, EVAL, chance.randint(0, 30))
        assert rehearse(boot_stream(image), image).keys() == with_relays(image).nodes.keys()


def test_unused_nodes_end_as_at_reset_and_boot_nodes_are_avoided():
    image = Image({708: QUIET, 700: Node([1, 2], PORTS["right"]), 17: Node([3], PORTS["right"])}, EVAL)
    relays = with_relays(image).nodes.keys() - image.nodes.keys()
    assert len(relays) > 20 and not any(EVAL.role(name).boot for name in relays)
    board = Board(seed=5)
    before = board.cores.copy()
    assert board.exchange(boot_stream(image)) == b""
    unused = [index for index, name in enumerate(EVAL.nodes) if name not in image.nodes]
    for part in "ram", "p", "b", "io":
        assert (board.cores[part][unused] == before[part][unused]).all()


def test_cores_that_write_at_once_disturb_no_neighbour():
    """Each core of a block first writes to, or reads from, each neighbour, in one global order."""
    block = [row * 100 + column for row in range(3, 7) for column in range(6, 10)]
    links = [(a, b, port) for a in block for port, b in EVAL.neighbours(a).items() if b in block]
    text = ASLEEP_708
    for name in block:
        text += f"node {name} /a 60\n"
        for writer, reader, port in links:
            if name in (writer, reader):
                action = (
                    f"@p b! @p .\n, {PORTS[port]}\n, {name}\n!b"
                    if name == writer
                    else f"@p b! @b .\n, {PORTS[port]}\n!+"
                )
                text += action + "\n"
        text += f"jump {PORTS['right']}\n"
    for seed in 1, 2:
        result = simulate(assemble(text, EVAL), seed=seed)
        for name in block:
            writers = [writer for writer, reader, _ in links if reader == name]
            assert result.nodes[name].state.ram[60 : 60 + len(writers)] == writers


def test_a_core_may_start_with_an_extended_add():
    image = assemble(ASLEEP_708 + "node 607 /p 0x200 boot 0 0\n+ drop\njump 0x115", EVAL)
    assert simulate(image).nodes[607].state.p == 0x115


def test_a_preset_of_io_shows_in_the_pins():
    image = Image({708: QUIET, 600: Node(p=PORTS["right"], io=0x30000)}, EVAL)
    assert simulate(image).pins == [PinChange(0, 600, 17, 1)]


def frames(*bodies):
    """Those that follow the serial node's own, which has no words."""
    words = [word for port, body in bodies for word in (NEXT_FRAME, PORTS[port], len(body), *body)]
    return boot_bytes([*words, QUIET.p, 0, 0])


PAIR = Image({708: QUIET, 608: Node(), 609: Node(), 709: Node()}, EVAL)
FOCUS = {port: word("call", address) for port, address in PORTS.items()}
TO_609 = [word("@p b! @p"), PORTS["right"], 1, word("push"), word("@p !b unext")]
RESTORE = [word("@p b!"), IO, word("jump")]


@pytest.mark.parametrize(
    ("stream", "message"),
    [
        (
            frames(("down", [FOCUS["down"], *TO_609, FOCUS["right"], word("jump"), *RESTORE])),
            "word 11: core 609 starts, and may write to core 709, before that is loaded",
        ),
        (frames(("down", [word("jump")])), "node 608 is not first told to execute only the port"),
        (frames(("down", [FOCUS["down"], word("@p")])), "node 608 waits for a word that is not sent"),
        (frames(("down", [FOCUS["down"], *TO_609])), "node 608 passes on more words than it is sent"),
        (frames(("down", [FOCUS["down"], word("jump", 5)])), "node 608 starts with the wrong P"),
        (frames(("up", [0])), "node 708 writes to 0x145, where no node is reading"),
        (frames(("down", [FOCUS["down"]]), ("right", [FOCUS["right"]])), "node 608 is never started"),
        (boot_stream(PAIR) + boot_bytes([0]), "node 708 is sent a word after it has started"),
        (boot_stream(PAIR)[:-1], "not made of three-byte words"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_simulator_refuses_a_wrong_stream(stream, message):
    with pytest.raises(Fault, match=message):
        simulate_board(PAIR, stream=stream)


def test_a_changed_word_is_refused_unless_the_chip_still_loads():
    """The check is judged by the engine: whatever it lets through must load the same."""
    node = Node([5, 6], PORTS["left"], a=7, b=8, stack=[9, 10])
    image = Image({708: QUIET, 508: node}, EVAL)
    stream, passed = boot_stream(image), 0
    for at in range(0, len(stream), BOOT_WORD):
        for bit in 6, 9, 14, 19:
            changed = (int.from_bytes(stream, "little") ^ 1 << at * 8 + bit).to_bytes(len(stream), "little")
            try:
                rehearse(changed, image)
            except Fault:
                continue
            state = simulate_board(image, stream=changed, seed=at, baud=921_600).nodes[508].state
            assert (state.ram[:2], state.p, state.a, state.b, state.s, state.t) == (
                [5, 6],
                node.p,
                7,
                8,
                9,
                10,
            )
            passed += 1
    assert passed < len(stream) // BOOT_WORD


def test_a_write_to_a_node_that_relayed_the_stream_is_a_fault():
    image = assemble(ASLEEP_708 + "node 608 /b ---u\n!b\nnode 408 /p r---", EVAL)
    assert 508 in with_relays(image).nodes
    with pytest.raises(RunFault, match="core 608, .* writes to unprogrammed core 508"):
        simulate(image)


def test_the_stand_in_rom_is_gone_once_the_serial_node_runs():
    with pytest.raises(RunFault, match="core 708, .* reads ROM address"):
        simulate(assemble("node 708\ncall 0xcb", EVAL))


def test_images_that_cannot_be_booted_are_refused():
    with pytest.raises(Fault, match="it has 63 words, and as the serial node it needs 3 more"):
        boot_stream(Image({708: Node([0] * 63, a=1)}, EVAL))
    with pytest.raises(Fault, match="has a stream at node 0, but ga144-eval has only the serial line"):
        simulate(Image({708: QUIET}, EVAL, output=Stream(0, "up")))
    with pytest.raises(Fault, match="the pins of node 708 cannot be driven"):
        simulate(Image({708: QUIET}, EVAL), pins=[PinChange(0, 708, 17, 1)])

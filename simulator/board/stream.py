"""Makes the boot stream: the bytes that load an image into a reset chip through its serial node.

A reset node executes whatever any neighbour writes to it. So the stream is code, passed down a tree
whose root is the serial node, and it goes down that tree twice:

1. Each node is told to execute only the port to its parent, and its RAM is filled. Nothing runs yet.
2. Each node passes on its children's words, sets its registers and stack, and jumps to its entry.

So no core runs before every RAM is loaded. A core that has started cannot disturb a neighbour that has
not: that one reads only from its parent, which starts after it, so a word written to it just waits.
Nothing here uses a node's RAM, and the stack is set last, so full cores and ten-deep stacks load too.
An unused node in the tree ends as it was at reset.
"""

from collections.abc import Callable
from dataclasses import replace
from heapq import heappop, heappush

from simulator.board.protocol import boot_bytes
from simulator.board.rehearsal import rehearse
from simulator.board.rom import NEXT_FRAME, reset_address
from simulator.errors import Fault
from simulator.image import Image, Node
from simulator.isa import EXTENDED, IO, MASK, OPCODES, PORTS, RAM_WORDS, encode

BOOT_FILE = "boot.bin"
# What it costs the tree to pass through a node. A boot node may still be busy with its own medium.
USED, UNUSED, UNUSED_BOOT = 1, 20, 1000

Branches = list[tuple[int, list[int]]]  # the address of a port, and the words to send through it
Tree = dict[int, list[tuple[int, int]]]  # by node, parents first: each child with the address of its port


def boot_stream(image: Image) -> bytes:
    """The stream, checked. The chip must have a serial node. Raises Fault if the image cannot be loaded."""
    serial = image.chip.serial
    assert serial is not None
    tree, nodes = _grow_tree(image, serial), with_relays(image).nodes
    ram, entry = _with_setup(nodes[serial], serial)
    loads = _gather(tree, lambda name, port, branches: _load(nodes[name], port, branches))
    starts = _gather(tree, lambda name, port, branches: _start(nodes[name], port, branches))
    words = []
    for address, body in [(0, ram), *loads, *starts]:
        if len(body) > MASK:
            raise Fault(f"the image needs a boot frame of {len(body):,} words, but the limit is {MASK:,}")
        words += [NEXT_FRAME, address, len(body), *body]
    stream = boot_bytes([*words, entry, 0, 0])
    rehearse(stream, image)
    return stream


def with_relays(image: Image) -> Image:
    """The image, and the unused nodes that its boot stream passes through, as the stream leaves them."""
    assert image.chip.serial is not None
    unused = [name for name in _grow_tree(image, image.chip.serial) if name not in image.nodes]
    relays = {name: Node(p=reset_address(image.chip, name)) for name in unused}
    return replace(image, nodes=image.nodes | relays)


def _grow_tree(image: Image, root: int) -> Tree:
    """The cheapest paths from the root to the image's nodes."""
    chip, parents, frontier = image.chip, {}, [(0, root, root, 0)]
    while frontier:
        distance, name, parent, address = heappop(frontier)
        if name not in parents:
            parents[name] = parent, address
            for port, other in chip.neighbours(name).items():
                cost = USED if other in image.nodes else UNUSED_BOOT if chip.role(other).boot else UNUSED
                heappush(frontier, (distance + cost, other, name, PORTS[port]))
    tree: Tree = {name: [] for name in (root, *image.nodes)}
    for name, (parent, address) in reversed(parents.items()):
        if name in tree and name != root:
            tree.setdefault(parent, []).append((name, address))
    return {name: tree[name] for name in parents if name in tree}


def _gather(tree: Tree, words_for: Callable[[int, int, Branches], list[int]]) -> Branches:
    """What the root sends in one pass. `words_for` takes a node, its parent's port and its branches."""
    below: dict[int, Branches] = {}
    for name, children in reversed(tree.items()):
        below[name] = [(port, words_for(child, port, below.pop(child))) for child, port in children]
    return below[next(iter(tree))]


def _load(node: Node, port: int, branches: Branches) -> list[int]:
    # The other boot nodes take their first word for an address, so it must be this call.
    words = [_word("call", port), *_relay(branches, IO)]
    if node.ram:
        words += [
            _word("@p push dup dup"),
            len(node.ram) - 1,
            _word("or a!"),
            _word("@p !+ unext"),
            *node.ram,
        ]
    return words


def _start(node: Node, port: int, branches: Branches) -> list[int]:
    """The branches go in reverse, since the first pass has left B on the last."""
    first_b, last_b = (branches[-1][0], branches[0][0]) if branches else (IO, IO)
    # A change of P9 unsettles the adder, so it is made a word ahead of the core's first opcode.
    mode = [_word("jump", port | EXTENDED)] if node.p & EXTENDED else []
    return [*_relay(branches[::-1], first_b), *_set_registers(node, last_b), *mode, _word("jump", node.p)]


def _relay(branches: Branches, b: int) -> list[int]:
    """`b` is what B holds."""
    words = []
    for port, body in branches:
        if port != b:
            words += [_word("@p b!"), b := port]
        words += [_word("@p push"), len(body) - 1, _word("@p !b unext"), *body]
    return words


def _set_registers(node: Node, b: int) -> list[int]:
    words = []
    if node.io is not None:
        words += [_word("@p b! @p"), b := IO, node.io, _word("!b")]
    if node.a is not None:
        words += [_word("@p a!"), node.a]
    if (wanted := IO if node.b is None else node.b) != b:
        words += [_word("@p b!"), wanted]
    for start in range(0, len(node.stack), 4):
        values = node.stack[start : start + 4]
        words += [_word("@p " * len(values)), *values]
    return words


def _with_setup(node: Node, name: int) -> tuple[list[int], int]:
    """The serial node's RAM and entry. Its ROM can only fill RAM, so code there sets its registers."""
    setup = _set_registers(node, IO)
    if not setup:
        return list(node.ram), node.p
    ram = [*node.ram, *setup, _word("jump", node.p)]
    if len(ram) > RAM_WORDS:
        raise Fault(
            f"core {name} cannot be booted: it has {len(node.ram)} words, and as the serial node it needs "
            f"{len(setup) + 1} more to set its registers"
        )
    return ram, len(node.ram)


def _word(opcodes: str, target: int = 0) -> int:
    return encode([OPCODES[name] for name in opcodes.split()], target)

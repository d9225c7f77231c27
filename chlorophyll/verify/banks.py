"""Cores that have no IR: they wait for a word, serve it, perhaps with the help of others, and wait again.

Each request is run on their real words, starting from their states of rest. If a core comes back to
rest with a register changed, that register is unknown from then on, and `confirm` runs all the requests
again. So in the end each request is known to do the same whatever came before it.
"""

from collections.abc import Callable, Mapping
from typing import Any

from chlorophyll.verify.flat import constant_holds
from chlorophyll.verify.machine import Machine, Stop
from chlorophyll.verify.outcome import Broken, Budget, Unproved
from chlorophyll.verify.terms import Terms, Word
from simulator.image import Image, Node


class Request:
    """The banks' RAM and branches during one request. This kind allows only what is constant."""

    def read(self, node: int, ram: "_Ram", address: Word) -> Word:
        if not isinstance(address, int) or address >= len(ram.words):
            raise Unproved(f"bank {node} reads an unknown word")
        return ram.fetch(address)

    def write(self, node: int, address: Word, word: Word) -> None:
        raise Unproved(f"bank {node} writes to its RAM")

    def holds(self, on_sign: bool, word: Word) -> bool:
        if not isinstance(word, int):
            raise Unproved("a bank branches on an unknown word")
        return constant_holds(on_sign, word)


class _Ram:
    def __init__(self, banks: "Banks", node: int, loaded: Node) -> None:
        self.banks, self.node, self.words = banks, node, loaded.ram
        self.fixed: set[int] = set()  # the addresses that have been taken to keep their first words

    def fetch(self, address: int) -> Word:
        if address >= len(self.words):
            raise Broken(f"bank {self.node} runs on to address {address:#x}, where nothing is loaded")
        self.fixed.add(address)
        return self.words[address]

    def read(self, address: Word) -> Word:
        return self.banks.request.read(self.node, self, address)

    def write(self, address: Word, word: Word) -> None:
        self.banks.request.write(self.node, address, word)


class Banks:
    def __init__(self, image: Image, nodes: Mapping[int, Node], terms: Terms, budget: Budget) -> None:
        self.image, self.terms = image, terms
        self.rams = {node: _Ram(self, node, loaded) for node, loaded in nodes.items()}
        self.resting = {node: Machine(nodes[node], ram, terms, budget) for node, ram in self.rams.items()}
        self.request = Request()
        self._running: dict[int, Machine] = {}
        self._links = {node: image.chip.neighbours(node) for node in nodes}
        self._ports: dict[int, str] = {}  # on which each bank rests
        self._served: list[tuple[Callable[[], Any], Any]] = []
        self._weakened = False

    def start(self, busy: int | None = None) -> None:
        """Brings every bank to rest but the one that starts in the middle of a request."""
        for node in self.resting:
            if node != busy:
                self.begin(Request())
                self._machine(node)
                self.end()

    def serve(self, work: Callable[[], Any]) -> Any:
        """Does some requests, and notes them for `confirm`."""
        self._served.append((work, result := work()))
        return result

    def confirm(self) -> None:
        while self._weakened:
            self._weakened = False
            if any(work() != result for work, result in self._served):
                raise Unproved("what a bank does depends on earlier requests")

    def begin(self, request: Request) -> None:
        self.request, self._running = request, {}

    def send(self, node: int | None, port: str, word: Word) -> None:
        """Gives a bank a word through its port."""
        if self.wants(node, port) is Stop.WRITE:
            raise Unproved(f"bank {node} and its neighbour both write")
        self._machine(node).give(word)

    def receive(self, node: int | None, port: str) -> Word:
        if self.wants(node, port) is not Stop.WRITE:
            raise Unproved(f"bank {node} and its neighbour both read")
        return self._machine(node).take()

    def wants(self, node: int | None, port: str) -> Stop:
        """Runs a bank until it uses this port, which must be the one on which it rests."""
        if node is None or self._ports.setdefault(node, port) != port:
            raise Unproved(f"bank {node} is asked through the wrong port")
        machine = self._machine(node)
        while True:
            stop = self._run(machine)
            if (used := machine.port) == port:
                return stop
            if stop is Stop.WRITE:
                self.send(self._links[node].get(used), used, machine.take())
            else:
                machine.give(self.receive(self._links[node].get(used), used))

    def _machine(self, node: int | None) -> Machine:
        if node is None or node not in self.resting:
            raise Unproved(f"node {node} is used as a bank, but is none")
        if node not in self._running:
            self._running[node] = self.resting[node].clone(self.rams[node])
        return self._running[node]

    def _run(self, machine: Machine) -> Stop:
        while (stop := machine.advance()) not in (Stop.FETCH, Stop.READ, Stop.WRITE):
            if stop is not Stop.JUMPED_BACK:
                machine.decide(self.request.holds(stop is Stop.SIGN, machine.tested))
        return stop

    def end(self, first: bool = False) -> None:
        """Lets the banks finish the request, and checks that they are at rest again."""
        done = 0
        while done < len(self._running):  # a bank may yet bring in those beyond it
            node, machine = list(self._running.items())[done]
            is_new = node not in self._ports
            if is_new:
                self._run(machine)
            rest = self.image.nodes[node].rest
            if self.wants(node, machine.port if is_new else self._ports[node]) is Stop.WRITE:
                raise Unproved(f"bank {node} has a word to send that nobody takes")
            if rest is not None and machine.p not in rest:
                raise Unproved(f"bank {node} waits at {machine.p:#x}, which is not its place of rest")
            if is_new or (first and not done):
                self.resting[node] = machine
                machine.registers = [
                    x if isinstance(x, int) else self.terms.symbol() for x in machine.registers
                ]
            else:
                self._weaken(node, machine)
            done += 1

    def _weaken(self, node: int, machine: Machine) -> None:
        before = self.resting[node]
        if before.settled != machine.settled:
            self._weakened |= before.settled
            before.settled = machine.settled = False
        if machine.position != before.position:
            raise Unproved(f"bank {node} does not come back to where it waited")
        pairs = list(zip(before.registers, machine.registers, strict=True))
        if any(isinstance(old, int) and old != new for old, new in pairs):
            before.registers = [old if old == new else self.terms.symbol() for old, new in pairs]
            self._weakened = True

"""The chain of code banks that feeds an executor, reduced to the words with which it answers each request."""

from chlorophyll.verify.banks import Banks, Request
from chlorophyll.verify.machine import Stop
from chlorophyll.verify.outcome import Unproved
from chlorophyll.verify.terms import Word

Words = tuple[int, ...]


class Feed:
    def __init__(self, banks: Banks, node: int, port: str) -> None:
        """`node` is the first bank, and `port` leads to it."""
        self.banks, self.node, self.port = banks, node, port
        self._answers: dict[int, Words] = {}
        banks.begin(Request())
        self.opening = self._drain()  # what the chain sends unasked
        banks.end(first=True)

    def answer(self, request: Word) -> Words:
        if not isinstance(request, int):
            raise Unproved("it asks for code at an unknown address")
        if request not in self._answers:
            self._answers[request] = self.banks.serve(lambda: self._ask(request))
        return self._answers[request]

    def _ask(self, request: int) -> Words:
        self.banks.begin(Request())
        self.banks.send(self.node, self.port, request)
        words = self._drain()
        self.banks.end()
        return words

    def _drain(self) -> Words:
        words = []
        while self.banks.wants(self.node, self.port) is Stop.WRITE:
            if not isinstance(word := self.banks.receive(self.node, self.port), int):
                raise Unproved("a code bank sends an unknown word")
            words.append(word)
        return tuple(words)

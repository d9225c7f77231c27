"""Runs the program after each pass on one input, and names the first that changes its output."""

from collections.abc import Callable, Sequence
from functools import partial

from chlorophyll.ir import PIN_KINDS, Program
from chlorophyll.ir.interpreter import Deadlock, interpret, interpret_network
from chlorophyll.mapping.result import Mapping
from chlorophyll.source import CompileError
from chlorophyll.verify.trials import difference
from simulator.errors import Fault
from simulator.image import Image
from simulator.tile.description import Tile


class PassCheck:
    def __init__(self, program: Program, words: Sequence[int], tiles: Sequence[Tile] = ()) -> None:
        """A run-time error of the program as written is raised as it is, since no pass is to blame."""
        if op := next((op for op in program.walk() if op.kind in PIN_KINDS), None):
            raise CompileError("--verify-passes cannot run a program that uses pins or delays", op.span)
        self.words, self.tiles = words, tiles
        self.meant = self.meant_by_forms = self._interpret(program)
        self.forms = 0  # that have been found right

    def watch(self, stage: str, heading: str, program: Program) -> None:
        """A Watcher for the driver. A single core cannot be run alone."""
        if stage == "front":  # for a board it is shown again, with the codes of the serial line in its output
            self.meant_by_forms = self._interpret(program)
        elif stage != "cores":
            culprit = f"the pass `{stage}` ({heading})"
            self._compare(culprit, lambda: self._interpret(program), self.meant_by_forms)

    def finish(self, mapping: Mapping, image: Image) -> None:
        """Runs the network of cores if all of them have IR and none uses a tile, and then the image."""
        from simulator.run import simulate  # loads Numba

        programs = {node: Program(core.body) for node, core in mapping.cores.items() if core.body}
        culprit = "mapping or code generation"
        uses_tile = mapping.program and mapping.program.uses_tile
        if len(programs) == len(mapping.cores) and not uses_tile:
            ports = ((node, *link) for node in programs for link in image.chip.neighbours(node).items())
            links = {(node, port): (other, port) for node, port, other in ports}
            input, output = ((end.node, end.port) if end else None for end in (image.input, image.output))
            network = partial(interpret_network, programs, links, self.words, input, output)
            self._compare("mapping", network, self.meant_by_forms)
            culprit = "code generation"
        self._compare(culprit, lambda: simulate(image, self.words).output, self.meant)

    def _interpret(self, program: Program) -> list[int]:
        return interpret(program, self.words, tiles=self.tiles)

    def _compare(self, culprit: str, run: Callable[[], list[int]], meant: list[int]) -> None:
        try:
            output = run()
        except (CompileError, Deadlock, Fault) as error:
            cause = error.message if isinstance(error, CompileError) else error
            raise CompileError(f"{culprit} breaks the program: {cause}") from None
        if output != meant:
            raise CompileError(f"{culprit} changes the output: {difference(output, meant)}")
        self.forms += 1

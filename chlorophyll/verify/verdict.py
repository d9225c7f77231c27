"""Proves an image where that can be done, tests it where not, and says which."""

from dataclasses import dataclass, replace

from chlorophyll.ir import Program
from chlorophyll.mapping.result import Mapping
from chlorophyll.source import CompileError
from chlorophyll.verify.nests import try_nests
from chlorophyll.verify.outcome import Broken
from chlorophyll.verify.proofs import Claim, prove
from chlorophyll.verify.trials import Refuted, try_image
from simulator.image import Image

MOST_DOUBTS_SHOWN = 3
COMPILER_FAULT = "this is a fault of the compiler, not of the program; -O0 or another --goal may avoid it"


@dataclass(frozen=True)
class Verdict:
    claims: list[Claim]
    runs: int = 0  # that were right; there are some only if a claim is in doubt
    tile_runs: int | None = None  # that were right, of the mapped form with its tiles against the source

    @property
    def doubts(self) -> list[Claim]:
        return [claim for claim in self.claims if claim.doubt]

    @property
    def blocks(self) -> int:
        return sum(claim.blocks for claim in self.claims)

    @property
    def proved_blocks(self) -> int:
        return self.blocks - sum(claim.blocks for claim in self.doubts)

    def lines(self) -> list[str]:
        if self.tile_runs is None:
            return self._claim_lines()
        tested = f"tested: the tile's commands, against the source on {self.tile_runs} inputs"
        unknown = "unknown: the tile's commands, since no made-up input gave output"
        return [*self._claim_lines(), tested if self.tile_runs else unknown]

    def _claim_lines(self) -> list[str]:
        if not self.doubts:
            return [f"proved: all {self.blocks} blocks, in code and messages"] if self.claims else []
        rest, doubts = self.blocks - self.proved_blocks, self.doubts
        lines = [
            f"proved: {self.proved_blocks} of {self.blocks} blocks",
            f"tested: {rest} blocks, on {self.runs} inputs" if self.runs else f"unknown: {rest} blocks",
            *(f"  no proof of {claim.subject}: {claim.doubt}" for claim in doubts[:MOST_DOUBTS_SHOWN]),
        ]
        return lines + [f"  and {len(doubts) - MOST_DOUBTS_SHOWN} more"] * (len(doubts) > MOST_DOUBTS_SHOWN)


def _try_tiles(program: Program, mapped: Program | None, image: Image) -> int | None:
    if not mapped or not mapped.uses_tile:
        return None
    try:
        return try_nests(program, mapped, image.chip.tiles)
    except Refuted as fault:
        raise Broken(f"the tile's commands: {fault}") from None


def validate(program: Program, mapping: Mapping, image: Image) -> Verdict:
    """`program` is as it was written. Raises CompileError if the image is shown to be wrong."""
    try:
        verdict = Verdict(prove(mapping, image), tile_runs=_try_tiles(program, mapping.program, image))
    except Broken as fault:
        raise CompileError(f"validation refutes {fault}", hint=COMPILER_FAULT) from None
    if not verdict.doubts:
        return verdict
    try:
        return replace(verdict, runs=try_image(program, mapping.program or program, image))
    except Refuted as fault:
        suspect = verdict.doubts[0]
        message = (
            f"validation refutes the image: {fault}\nthe proof of {suspect.subject} failed: {suspect.doubt}"
        )
        raise CompileError(message, hint=COMPILER_FAULT) from None

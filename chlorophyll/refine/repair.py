"""Gives up the polish of the cores that the validator cannot follow, and keeps that of all the others."""

from dataclasses import replace

from chlorophyll.f18a.core import Version, compile_core
from chlorophyll.mapping.result import Mapping, quiet_port
from chlorophyll.refine.judge import is_proved, with_version
from chlorophyll.report.image import to_image
from simulator.chip import Chip
from simulator.isa import RAM_WORDS


def repair(mapping: Mapping, chip: Chip, goal: str) -> Mapping:
    """A core that fits only when it is polished stays as it is."""
    image, cores = to_image(mapping, chip), dict(mapping.cores)
    for node, core in mapping.cores.items():
        if core.body and core.code.plan and not is_proved(mapping, image, node):
            plain = compile_core(core.body, quiet_port(chip, node), "size" if goal == "cores" else "time")
            if plain.plan and len(plain.ram) <= RAM_WORDS:
                cores[node] = with_version(core, Version(plain.plan))
    return replace(mapping, cores=cores)

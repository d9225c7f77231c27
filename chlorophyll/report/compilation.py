"""A finished build with what it was made from, and the few lines that describe it."""

from collections import Counter
from dataclasses import dataclass

from chlorophyll.driver import Build
from chlorophyll.report.sources import Source
from chlorophyll.tune.schedule import Goal


@dataclass(frozen=True)
class Compilation:
    source: Source
    goal: Goal
    build: Build


@dataclass(frozen=True)
class Costs:
    """What a build takes of the chip, and how much of it is proved."""

    cores: int
    words: int
    fullest: int  # the most words in one core
    roles: dict[str, int]  # how many cores have each
    style: str  # of the mapping: "spread" or "streamed"
    rewrites: int  # by the superoptimizer, each proved
    blocks: int
    proved_blocks: int


def costs_of(build: Build) -> Costs:
    cores, verdict = build.mapping.cores.values(), build.verdict
    return Costs(
        cores=len(cores),
        words=build.mapping.words,
        fullest=max((len(core.code.ram) for core in cores), default=0),
        roles=dict(sorted(Counter(core.role.split()[0] for core in cores).items())),
        style=build.mapping.style,
        rewrites=build.rewrites_proved,
        blocks=verdict.blocks,
        proved_blocks=verdict.proved_blocks,
    )


def summarise(build: Build) -> str:
    costs = costs_of(build)
    shares = ", ".join(f"{count} {role}" for role, count in costs.roles.items())
    lines = [
        f"cores: {costs.cores} of {len(build.image.chip.nodes)}" + (f" ({shares})" if shares else ""),
        f"words: {costs.words}, at most {costs.fullest} in a core",
        f"superoptimizer: {costs.rewrites} rewrites, each proved",
        *build.verdict.lines(),
    ]
    if build.nests:
        on_tile = sum(nest.side == "tile" for nest in build.nests)
        lines.append(f"tile: {on_tile} of {len(build.nests)} loop nests")
    if costs.style == "streamed" and costs.cores > 1:
        lines.append("mapping: streamed through one core, which is small but slow")
    return "\n".join(lines)


def explain(build: Build) -> str:
    if not build.image.chip.tiles:
        return f"{build.image.chip.name} has no matrix tile; ga144-mx has one"
    return "\n".join(map(str, build.nests)) or "the program has no loop nests"

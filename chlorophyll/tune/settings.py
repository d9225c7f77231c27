"""What `set` may set: the fields of `Schedule` and `MapperSettings`, with the values that each takes."""

from dataclasses import fields

from chlorophyll.ir import Kind, Program
from chlorophyll.source import CompileError, Span
from chlorophyll.tune.recipe import spell
from chlorophyll.tune.schedule import MapperSettings

SWITCH = (False, True)
SETTINGS: dict[str, range | tuple[bool, ...] | tuple[str, ...]] = {
    "unroll_words": range(200_001),
    "inline_ops": range(100_001),
    "reassociate": SWITCH,
    "tabulate": SWITCH,
    "fuse": SWITCH,
    "reuse": SWITCH,
    "tile": range(65),
    "banks": range(65),
    "bank_lines": SWITCH,
    "specialise_ops": range(10_001),
    "replicate_words": range(200_001),
    "widen": SWITCH,
    "seed": range(1_000_000),
    "style": ("", "time", "energy", "cores", "streamed"),
    "annealing": range(1, 2001),
    "rivals": range(1, 9),
    "heat": range(1, 2001),
    "core_price": range(10_001),
    "energy_weight": range(10_001),
    "share": range(1, 101),
    "capacity": range(129),
    "room": range(129),
    "whole_words": range(65),
    "local_words": range(129),
    "fallback": SWITCH,
    "draft": SWITCH,
}
OF_MAPPER = tuple(it.name for it in fields(MapperSettings))


def check_setting(name: str, value: object, span: Span) -> None:
    valid = SETTINGS[name]
    if type(value) is not type(valid[0]) or value not in valid:
        if isinstance(valid, range):
            wanted = f"a number from {valid[0]} to {valid[-1]}"
        else:
            wanted = " or ".join(f"`{spell(it)}`" for it in valid)
        raise CompileError(f"`{name}` takes {wanted}, but this is `{spell(value)}`", span)


def idle_settings(program: Program) -> set[str]:
    """The settings of passes that have nothing to work on here, whatever steps come first."""
    loops = [op for op in program.walk() if op.kind in (Kind.LOOP, Kind.REPEAT)]
    largest = max((array.size for array in program.arrays()), default=0)
    idle: set[str] = set()
    if not loops:
        idle |= {"unroll_words", "tabulate", "specialise_ops", "replicate_words", "widen"}
    if not loops or largest <= 1:
        idle |= {"fuse", "reuse", "tile", "banks"}
    if largest <= 1:
        idle.add("bank_lines")
    if not program.functions:
        idle.add("inline_ops")
    return idle

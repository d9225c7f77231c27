"""Writes the schedule file of a program that has none: what might help where it spends its time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from chlorophyll.driver import Options, offers_for
from chlorophyll.ir import Program
from chlorophyll.tune.recipe import FORMAT, spell
from chlorophyll.tune.steps import ArrayFacts, Call, EitherFacts, LoopFacts, Refusal, apply_steps, survey
from simulator.chip import Chip

MOST_LOOPS, MOST_ARRAYS = 8, 4
HOT_LOOP, HOT_ARRAY = 0.05, 0.02  # shares of the work
FACTORS = (2, 3, 4, 6, 8, 12, 16)
CUT_OFFS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256)
MOST_OPS = 3000  # that the copies of a loop's body may come to


def derive(program: Program, chip: Chip) -> str:
    """The first answer to every choice leaves the program as it is."""
    whole = survey(program, chip)
    loops, arrays, contexts = dict(whole.loops), dict(whole.arrays), dict[str, list[Call]]()
    for either in whole.eithers.values():
        for alternative in range(2, either.alternatives + 1):
            calls = [Call("choose", either.name, {"alternative": alternative})]
            with suppress(Refusal):
                other = survey(program, chip, calls)
                contexts |= dict.fromkeys(other.loops.keys() - loops.keys(), calls)
                loops, arrays = other.loops | loops, other.arrays | arrays
    lines = [f"format {FORMAT};", *map(_algorithms, whole.eithers.values())]
    hot = sorted((it for it in loops.values() if it.share >= HOT_LOOP), key=lambda it: -it.share)[:MOST_LOOPS]
    lines += [_offload(it, chip) for it in hot if "offload" in it.steps and not _is_within(it, loops)]
    if _belongs_on_tile(program, chip):
        hot, arrays = [], {}
    for loop in reversed([it for it in loops.values() if it in hot]):  # an outer step may rename inner loops
        reorders = [text for call, text in _reorders(loop) if _is_legal(program, contexts, call)]
        lines.append(_optional([*_copies(loop, loops), *_banked(loop, arrays), *reorders]))
    used = sorted((it for it in arrays.values() if it.share >= HOT_ARRAY), key=lambda it: -it.share)
    walked = {name for loop in hot for name, _ in loop.walks}
    lines += [_optional(list(_layouts(array, array.name in walked))) for array in used[:MOST_ARRAYS]]
    return "".join(f"{line}\n" for line in [*lines, "passes();", "mapper();"] if line)


def _belongs_on_tile(program: Program, chip: Chip) -> bool:
    """Then reshaping its loops and arrays for the grid would only hide its products from the matrix stage."""
    if not chip.tiles:
        return False
    first, *others = offers_for(program, Options(chip))
    return bool(first.listing) and not any(it.is_close for it in others)


def _one_of(values: Sequence[object]) -> str:
    listed = ", ".join(map(spell, values))
    return f"{{{listed}}}" if len(values) > 1 else listed


def _optional(steps: list[str]) -> str:
    if len(steps) < 2:
        return "".join(f"optional {step}" for step in steps)
    return "optional either " + "\n  or ".join(f"{{ {step} }}" for step in steps)


def _algorithms(either: EitherFacts) -> str:
    name, which = spell(either.name), f"1..{either.alternatives}"
    if not either.sized:
        return f"choose({name}, {which});"
    return (
        f"either {{ choose({name}, {which}); }} or {{\n"
        f"  let _small = {which};\n  let _large = {which};\n  require _small != _large;\n"
        f"  choose({name}, _small, below = {_one_of(CUT_OFFS)}, otherwise = _large);\n}}"
    )


def _is_within(loop: LoopFacts, loops: dict[str, LoopFacts]) -> bool:
    """Whether `offload` on the loop around it would cover it."""
    return loop.parent in loops and "offload" in loops[loop.parent].steps


def _offload(loop: LoopFacts, chip: Chip) -> str:
    name, tile = spell(loop.name), chip.tiles[0]
    sums = sorted({tile.accumulators // part for part in (1, 2, 4, 8, 16)} - {0})
    shape = f"dataflow = {_one_of(('auto', *tile.dataflows))}, sums = {_one_of((0, *sums))}"
    return _optional([f"offload({name}, {shape});", f"offload({name}, {{grid, mxu}});"])


def _factors(loop: LoopFacts) -> list[int]:
    """Those that leave no turns over, if there are any."""
    fitting = [n for n in FACTORS if n * loop.ops <= MOST_OPS and n <= (loop.turns or n)]
    return [n for n in fitting if not (loop.turns or 0) % n] or fitting


def _copies(loop: LoopFacts, loops: dict[str, LoopFacts]) -> Iterator[str]:
    name, factors = spell(loop.name), _factors(loop)
    whole = ["full"] * _may_unroll(loop)
    yield f"unroll({name}, {_one_of([1, *(n for n in factors if n != loop.turns), *whole])});"
    if factors:
        styles = "{copies, pipeline}" if "split" in loop.steps else "copies"
        yield f"spread({name}, {_one_of(factors)}, {styles});"
    inner = [it for it in map(loops.__getitem__, loop.children) if _may_unroll(it) and not it.children]
    if inner and (
        few := [n for n in factors if n * sum(it.ops * (it.turns or 0) for it in inner) <= MOST_OPS]
    ):
        yield " ".join(
            [*(f"unroll({spell(it.name)});" for it in inner), f"spread({name}, {_one_of(few[:3])});"]
        )


def _may_unroll(loop: LoopFacts) -> bool:
    return loop.turns is not None and loop.turns * loop.ops <= MOST_OPS


def _banked(loop: LoopFacts, arrays: dict[str, ArrayFacts]) -> Iterator[str]:
    """Copies of an inner loop gain nothing while they queue at one array, nor banks without the copies."""
    walks = {name: dimension for name, dimension in loop.walks if name in arrays and arrays[name].layouts}
    if walks and not loop.children and (factors := _factors(loop)):
        banks = [f"layout({spell(name)}, cyclic, _banks, {dimension});" for name, dimension in walks.items()]
        steps = [f"let _banks = {_one_of(factors[::-1])};", f"unroll({spell(loop.name)}, _banks);", *banks]
        yield "\n       ".join(steps)


def _reorders(loop: LoopFacts) -> Iterator[tuple[Call, str]]:
    """Each with one call that tells whether any of its kind is legal."""
    name = spell(loop.name)
    for step in "interchange", "fuse", "fission":
        if step in loop.steps:
            yield Call(step, loop.name), f"{step}({name});"
    if len(loop.nest) > 1 and (sizes := [n for n in _factors(loop) if n != loop.turns]):
        call = Call("tile", loop.name, {"sizes": (sizes[0], 2)})
        yield call, f"tile({name}, [{_one_of(sizes)}, {{2, 4, 8}}]);"


def _is_legal(program: Program, contexts: dict[str, list[Call]], call: Call) -> bool:
    try:
        apply_steps(program, [*contexts.get(call.target, []), call])
    except Refusal:
        return False
    return True


def _layouts(array: ArrayFacts, is_walked: bool) -> Iterator[str]:
    """Banks only slow down an array whose subscripts come from the data."""
    name, kinds = spell(array.name), [it for it in array.layouts if it in ("block", "cyclic")]
    if is_walked and kinds and (banks := [n for n in (2, 4, 8, 16) if n <= max(array.shape)]):
        dimension = f", dimension = 1..{len(array.shape)}" * (len(array.shape) > 1)
        yield f"layout({name}, {_one_of(kinds)}, {_one_of(banks)}{dimension});"
    if others := [it for it in array.layouts if it not in kinds]:
        yield f"layout({name}, {_one_of(others)});"

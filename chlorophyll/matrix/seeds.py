"""Finds the sums in a program, and the ever larger expressions that each is part of."""

from collections.abc import Iterator

from chlorophyll.ir import Kind, Op, Operand, Value
from chlorophyll.matrix.algebra import RING
from chlorophyll.matrix.region import Region
from chlorophyll.matrix.survey import Survey

Link = Value | Op  # a value, or the STORE that ends a chain

_ARITHMETIC = (*RING, Kind.SHR)
_BINARY = (Kind.ADD, Kind.SUB, Kind.MUL, Kind.SHL)


def chains(survey: Survey) -> Iterator[list[Link]]:
    """In the order of the program. Each link is all that reads the one before it."""
    from_memory: set[Operand] = set()
    seen: set[Link] = set()
    for op in sorted(survey.ops, key=lambda op: (survey.end[op], -survey.position[op])):
        firsts: list[Link] = []
        if op.kind is Kind.LOAD or not from_memory.isdisjoint(_sources(op)):
            from_memory.update(op.results)
        if op.kind is Kind.REPEAT:
            firsts += [x for x, y in zip(op.results, op.blocks[0].yields, strict=True) if y in from_memory]
        elif not any(frame.op.kind is Kind.REPEAT for frame in survey.path[op]):
            continue
        elif op.kind is Kind.STORE:
            firsts.append(op)
        elif op.kind in _BINARY and op.results[0] in from_memory and not _is_part(survey, op.results[0]):
            firsts.append(op.results[0])
        for first in firsts:
            if first not in seen and (isinstance(first, Op) or survey.readers[first]):
                chain = list(_follow(survey, first))
                seen.update(chain)
                yield chain


def _sources(op: Op) -> list[Operand]:
    return [*op.args, *(x for block in op.blocks for x in block.yields)]


def _is_part(survey: Survey, x: Value) -> bool:
    """Whether only larger sums and products read it."""

    def is_larger(reader: Op | Value) -> bool:
        if not isinstance(reader, Op) or reader.kind not in _ARITHMETIC:
            return False
        return reader.kind in _BINARY or _is_part(survey, reader.results[0])

    return all(map(is_larger, survey.readers[x]))


def _follow(survey: Survey, link: Link | None) -> Iterator[Link]:
    while link:
        yield link
        link = _following(survey, link) if isinstance(link, Value) else None


def _following(survey: Survey, x: Value) -> Link | None:
    readers, here = survey.readers[x], survey.path[survey.source[x]]
    if len(readers) == 1 and isinstance(op := readers[0], Op):
        if survey.path[op] != here:
            return None
        if op.kind is Kind.STORE:
            return op if op.args[0] is not x else None
        return op.results[0] if op.kind in _ARITHMETIC else None
    if not readers or not isinstance(last := readers[-1], Value):
        return None
    control = survey.source[last]
    if control.kind is Kind.LOOP or any(not isinstance(it, Value) for it in readers):
        return None
    if survey.path[control] != here[: len(survey.path[control])]:
        return None
    result = last if last in control.results else control.results[control.blocks[0].params.index(last)]
    return result if survey.readers[result] else None


def feeding(region: Region, link: Link) -> set[Op]:
    """The region's ops that go into a statement, apart from subscripts."""
    survey, found = region.survey, {link} if isinstance(link, Op) else set()
    seen, waiting = set(), [link.args[1] if isinstance(link, Op) else link]
    while waiting:
        if isinstance(x := waiting.pop(), int) or x in seen or not region.holds(op := survey.source[x]):
            continue
        seen.add(x)
        if not op.blocks:
            found.add(op)
            waiting += op.args if op.kind is not Kind.LOAD else ()
        elif op.kind is not Kind.LOOP:
            place = op.results.index(x) if x in op.results else op.blocks[0].params.index(x)
            waiting += [*(block.yields[place] for block in op.blocks), *op.args[place + 1 : place + 2]]
    return found

"""Finds the values that a loop advances by a constant on every turn."""

from chlorophyll.ir import Block, Kind, Operand, Type, Value


def offsets(body: Block) -> dict[Operand, tuple[Value, int]]:
    """The values that are a parameter plus a constant, in as many low bits as the parameter has."""
    found: dict[Operand, tuple[Value, int]] = {param: (param, 0) for param in body.params}
    for op in body.ops:
        if op.kind in (Kind.ADD, Kind.COPY, Kind.AT, Kind.BOUND) and op.args[0] in found:
            param, offset = found[op.args[0]]
            added = op.args[1] if op.kind is Kind.ADD else 0
            if isinstance(added, int) and op.results[0].type.bits >= param.type.bits:
                found[op.results[0]] = param, offset + added
    return found


def counters(body: Block) -> dict[Value, int]:
    """The step of each parameter that has one."""
    found = offsets(body)
    return {
        param: Type(param.type.bits, signed=True).wrap(found[following][1])
        for param, following in zip(body.params, body.yields, strict=True)
        if following in found and found[following][0] is param
    }

"""The IR as text, for people."""

from collections.abc import Iterable, Iterator

from chlorophyll.ir.nodes import WORD, Array, Block, Kind, Op, Operand, Program, Value

INDENT = "  "
LARGEST_DECIMAL = 1024  # larger constants are mostly masks and keys, which read better in hex


def show(program: Program) -> str:
    """Values are numbered in order of appearance. A value with no type shown is a signed word."""
    return "".join(f"{line}\n" for line in _Printer().program(program))


class _Printer:
    def __init__(self) -> None:
        self.values: dict[Value, str] = {}
        self.arrays: dict[Array, str] = {}
        self.uses_of_name: dict[str, int] = {}

    def program(self, program: Program) -> Iterator[str]:
        for array in program.arrays():
            scope = "local " if array.local else ""
            contents = f" = {self.operands(array.initial)}" if array.initial else ""
            yield f"{scope}array {self.array(array)}: {array.type}[{array.size}]{contents}"
        for name, body in [*program.functions.items(), ("main", program.main)]:
            yield f"function {name}({self.definitions(body.params)}) {{"
            yield from self.block(body, INDENT)
            yield "}"

    def block(self, block: Block, indent: str) -> Iterator[str]:
        for op in block.ops:
            yield from self.op(op, indent)
        if block.yields:
            yield f"{indent}yield {self.operands(block.yields)}"

    def op(self, op: Op, indent: str) -> Iterator[str]:
        results = f"{self.definitions(op.results)} = " if op.results else ""
        head = f"{indent}{results}{self.action(op)}"
        remark = f"  // line {op.span.line}" if op.span.line else ""
        if not op.blocks:
            yield head + remark
            return
        first, *others = op.blocks
        params = f" as ({self.definitions(first.params)})" if first.params else ""
        yield f"{head}{params} {{{remark}"
        yield from self.block(first, indent + INDENT)
        for block in others:
            if block.ops or block.yields:
                yield f"{indent}}} else {{"
                yield from self.block(block, indent + INDENT)
        yield f"{indent}}}"

    def action(self, op: Op) -> str:
        parts = [
            op.kind.name.lower(),
            op.test.name.lower() if op.kind in (Kind.IF, Kind.EXIT) else "",
            self.array(op.array) if op.array else "",
            op.callee,
            op.port,
            self.operands(op.args),
            "within {}..{}".format(*op.promise) if op.promise else "",
        ]
        return " ".join(filter(None, parts))

    def array(self, array: Array) -> str:
        if array not in self.arrays:
            earlier = self.uses_of_name.get(array.name, 0)
            self.uses_of_name[array.name] = earlier + 1
            self.arrays[array] = f"@{array.name}'{earlier}" if earlier else f"@{array.name}"
        return self.arrays[array]

    def definitions(self, values: Iterable[Value]) -> str:
        return ", ".join(self.operand(v) + ("" if v.type == WORD else f": {v.type}") for v in values)

    def operands(self, operands: Iterable[Operand]) -> str:
        return ", ".join(map(self.operand, operands))

    def operand(self, operand: Operand) -> str:
        if isinstance(operand, int):
            return str(operand) if abs(operand) <= LARGEST_DECIMAL else hex(operand)
        prefix = f"{operand.name}." if operand.name else ""
        return self.values.setdefault(operand, f"%{prefix}{len(self.values)}")

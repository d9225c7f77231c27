"""The words of `.ga` text that the assembler and the disassembler share with ga-tools."""

from simulator.isa import PORT_BIT, PORTS, Opcode, port_names

REGISTERS = {f"/{name}": name for name in ("p", "a", "b", "io")}
CONDITIONALS = {opcode: f"{opcode.mnemonic}:" for opcode in (Opcode.IF, Opcode.MINUS_IF, Opcode.NEXT)}

# Without the comma, ga-tools may put `.` before a `+` or `+*`, and wants a `for` to match `unext`.
VERBATIM = {opcode: f"{opcode.mnemonic}," for opcode in (Opcode.ADD, Opcode.MULTIPLY_STEP, Opcode.UNEXT)}
EXACT_ZERO = "disable_0_opt"  # or a preset of 0 becomes `dup dup or`, which costs a cell of the stack

PORT_LABELS = {  # such as `r---` and `rdlu`
    address: "".join(port[0] if port in port_names(address) else "-" for port in PORTS)
    for address in range(PORT_BIT, 2 * PORT_BIT)
    if port_names(address)
}

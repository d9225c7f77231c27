"""What a reset chip runs. This is not GreenArrays' ROM, but a routine written to the same protocol.

It keeps the three addresses that boot streams rely on. Like the real one it measures the rate afresh on
each word, uses no RAM, and loses bits if a neighbour is slow to take a word.
"""

from functools import reduce
from operator import or_

from simulator.assembler import assemble
from simulator.chip import Chip
from simulator.isa import NO_PORTS, PORTS, RAM_WORDS, ROM_BIT, SIGN, Opcode, decode, encode

WARM, COLD, NEXT_FRAME = 0x0A9, 0x0AA, 0x0AE

# `count` ( n - ) waits n + 1 turns and `high` counts turns while pin 17 is high, from R downwards. A
# turn of either takes the same time, so a time that one has measured suits the other on any core.
WAIT_TURNS = """
: count  push
: turn   @b -if: same
: same   drop next: turn
         ;
"""
COUNT_TURNS = """
: high   @b -if: low
         drop next: high
: low    pop - 2* .
"""

# On the stack, d is the turns in one bit, less those that the code around `count` takes.
_RECEIVE = f"""
: rise   a @p a! .              ( - ) \\ sleeps until pin 17 is high
         , {{wake}}
         @ drop a! ;
{WAIT_TURNS}
: pulse  rise                   ( - d ) \\ measures two bits
         @p push . .
         , {SIGN + 6}
{COUNT_TURNS}
         2/ 2/ ;
: word   pulse                  ( - d x ) \\ the first pulse may have begun before this looks
         pulse
         dup @p . .
         , 1
         bits
         byte
: byte   @p
         , 7
: bits   push rise              ( d x n - d x ) \\ shifts in n + 1 bits, and ends in the stop bit
         over 2/ . .
         count
: bit    over count
         2/ @b over .
         or @p and .
         , {SIGN}
         or next: bit
         over count ;
"""
_FRAME = """
         word                   \\ the completion address
         push word              \\ the transfer address
         a! word                \\ the count
         push next: copy
         ;
: copy   word
         !+ next: copy
         ;
"""


def reset_address(chip: Chip, node: int) -> int:
    """The multiport address that an idle node executes: all the ports that lead to neighbours."""
    return NO_PORTS ^ reduce(or_, (PORTS[port] ^ NO_PORTS for port in chip.neighbours(node)), 0)


def boot_rom(chip: Chip, node: int) -> list[int]:
    receive = word_lines(_RECEIVE.format(wake=PORTS[chip.wake_port(node) or ""]))
    lines = [*receive, *["."] * (NEXT_FRAME - ROM_BIT - len(receive)), *word_lines(_FRAME)]
    rom = [
        word | ROM_BIT if not is_data(line) and decode(word)[-1].takes_address else word
        for line, word in zip(lines, assemble_lines(lines), strict=True)
    ]
    rom[WARM - ROM_BIT] = encode([Opcode.JUMP], reset_address(chip, node))
    return rom + [0] * (RAM_WORDS - len(rom))


def assemble_lines(lines: list[str]) -> tuple[int, ...]:
    return tuple(assemble("\n".join(["node 0", *lines])).nodes[0].ram)


def word_lines(code: str) -> list[str]:
    """The lines of assembly that has one word on each."""
    return [line for line in code.splitlines() if line]


def is_data(line: str) -> bool:
    return line.lstrip().startswith(",")

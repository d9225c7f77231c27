"""The code of the serial node, which joins a framed program to the line.

It reads codes from the program's output. It sends a word or the end on to the host, and it answers a
request with the next word of a batch. When the batch is used up, it asks the host for another. A batch
waits in a neighbour that the program leaves free, or else in the few words of RAM that are left here.

The code fills RAM from the top down, so the branches in slot 2 always lie where they can reach. On the
stack, d is the turns of `count` in one bit, less those that the code around it takes. B stays on `io`.
"""

from dataclasses import replace

from chlorophyll.f18a import CoreCode
from chlorophyll.mapping.result import Core, Mapping
from chlorophyll.source import NOWHERE
from simulator.board.protocol import ASK, END
from simulator.board.rom import COUNT_TURNS, WAIT_TURNS, assemble_lines, is_data, reset_address, word_lines
from simulator.chip import Chip
from simulator.image import Stream
from simulator.isa import DATA_DEPTH, PORTS, RAM_WORDS, SIGN

# It runs once, so a batch may overwrite it. R = 0 says that the batch is used up.
_START = """
         reply                  \\ the start word: a greeting to send back, or 0
         dup dup or .
         push if: quiet
         send
: quiet  drop serve ;
"""
_BATCH_HERE = """
: batch  dup push push .        ( d n - d ) \\ takes n + 1 words; R is the address
: fill   word
         pop dup push .
         a! ! next: fill
: give   pop dup push .
         a! @ @p .
         , {input}
"""
_BATCH_NEXT_DOOR = """
: put    @p a! ! ;
         , {store}
: batch  dup push dup .         ( d n - d ) \\ passes on n, and n + 1 words
         push put
: fill   word
         put
         next: fill
: give   @p a! @ @p
         , {store}
         , {input}
"""
_SERVE_REQUESTS = """
         a! !
: serve  @p a! @ .              ( d - d )
         , {output}
         -if: frame
         drop next: give
         @p send
         , {ask}
         reply
         batch ;
"""
_SERVE_OUTPUT = """
: serve  @p a! @ .
         , {output}
"""
_FRAME = """
: frame  send                   ( d code - d ) \\ after the end, no word comes
         drop @ send
         send
         send
         drop serve ;
"""
_NO_STREAMS = """
: serve  @p send
         , {end}
         jump {idle}
"""
_UART = f"""
: send   @p push dup .          ( d x - d x>>8 )
         , 7
         2* pulse               \\ the start bit
: bits   dup pulse
         2/ next: bits
         dup 2* - .             \\ the stop bit
: pulse  @p and @p .            ( d x bit - d x ) \\ 3 drives pin 1 high, and 2 low
         , 1
         , 3
         or !b over .
{WAIT_TURNS}
: reply  @p a! @ @p             ( - d x ) \\ measures the host's pulse of four bits, and takes a word
         , {{wake}}
         , {SIGN + 14}
         push
{COUNT_TURNS}
         2/ 2/ 2/ .
: word   dup byte               ( d - d x ) \\ x starts with its sign clear
         byte
: byte   @p a! @ @p             ( d x - d x ) \\ sleeps until a start bit, and shifts in six bits
         , {{wake}}
         , 5
         push drop over .
         2/ count
: bit    over count
         2/ @b @p .
         , {SIGN}
         and or next: bit
         over count ;
"""
# B is the port. Every cell of the stack holds the address of the batch, so `a!` never runs out.
_STORE = """
: top    a! @b dup .
         push push
         @b !+ unext
         a!
         @+ !b unext
         top ;
"""


def add_bridge(mapping: Mapping, chip: Chip) -> Mapping:
    """Takes the mapping of a framed program, and moves its streams to the line. No other core changes."""
    if (serial := chip.serial) is None:
        return mapping
    line = Stream(serial, chip.wake_port(serial) or "")
    ends = {"input": mapping.input, "output": mapping.output}
    values = {name: PORTS[end.port] for name, end in ends.items() if end}
    values |= {"wake": PORTS[line.port], "idle": reset_address(chip, serial), "end": END}
    cores, room = dict(mapping.cores), None
    if not mapping.input:
        body = _SERVE_OUTPUT + _FRAME if mapping.output else _NO_STREAMS
    elif free := [(port, node) for port, node in chip.neighbours(serial).items() if node not in cores]:
        port, node = free[0]
        store = _code(word_lines(_STORE))
        store = replace(store, b=PORTS[port], stack=(len(store.ram),) * DATA_DEPTH)
        cores[node], values["store"] = Core("serial input", store), PORTS[port]
        body, room = _BATCH_NEXT_DOOR + _SERVE_REQUESTS + _FRAME, RAM_WORDS - len(store.ram)
    else:
        body = _BATCH_HERE + _SERVE_REQUESTS + _FRAME
    below = RAM_WORDS - len(word_lines(body + _UART))
    start = word_lines(_START)
    lines = word_lines((body + _UART).format(ask=ASK + (room or below), **values))
    cores[serial] = Core("serial line", _code([*start, *[", 0"] * (below - len(start)), *lines]))
    return replace(mapping, cores=cores, input=mapping.input and line, output=line)


def _code(lines: list[str]) -> CoreCode:
    ram = assemble_lines(lines)
    data = frozenset(address for address, line in enumerate(lines) if is_data(line))
    return CoreCode(ram, p=0, a=None, b=None, stack=(), rest=(), data=data, spans=(NOWHERE,) * len(ram))

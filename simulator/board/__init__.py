"""A chip behind a serial line: how it is booted, and how a host talks to it.

stream.py       an image as a boot stream
rehearsal.py    the check of a boot stream, which shares no logic with that
protocol.py     the bytes that pass once the chip runs
uart.py         bytes as changes of a pin, and back
rom.py          a stand-in for the boot node's ROM
line.py         the wires between that UART and a running engine
run.py          `simulate` for such a chip

Only the last two import Numba.
"""

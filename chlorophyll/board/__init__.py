"""Builds for a chip behind a serial line, and runs them on one.

framing.py      before mapping: the program says what each of its words is, and when it needs input
bridge.py       after validation: the code of the serial node
load.py         the host's end of a real line
feed.py         its input, as it comes
command.py      `chlorc load`

The boot stream and the bytes on the line are defined in simulator/board/.
"""

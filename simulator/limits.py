"""Where a run that may never end is cut off."""

MAX_STEPS = 2_000_000_000  # opcodes over all cores, unless the user asks for more
MAX_OUTPUT = 10_000_000  # words, which are held in memory

"""Where a file that is too large, or a run that may never end, is cut off."""

MAX_CHIP_MIB, MAX_IMAGE_MIB = 1, 16
MAX_STREAM_MIB = 32  # of input words, pins and ROM dumps
MAX_STEPS = 2_000_000_000  # opcodes over all cores, and turns of each tile, unless the user asks for more
MAX_OUTPUT = 10_000_000  # words, which are held in memory
MAX_PIN_WRITES = 1_000_000  # writes to `io` that change a pin, which are held in memory too
MAX_LOGGED_COMMANDS = 20_000  # tile commands that a profile lists; the run goes on past them
MAX_CLAIMS = 1 << 25  # queue * (scratchpad + accumulators) over all tiles, which sizes their interlocks
MAX_NS = 10**13  # the latest time that the user may name, well within the 62 bits of a clock

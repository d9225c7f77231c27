"""The bytes on the serial line, as the host's UART sees them. docs/board.md has the tables.

The line is half duplex, because one core times every bit: the host sends only when it is asked.
"""

from collections.abc import Iterable, Sequence

from simulator.errors import Fault
from simulator.image import Image
from simulator.isa import MASK, RAM_WORDS, signed

DEFAULT_BAUD, SLOWEST_BAUD, FASTEST_BAUD = 460_800, 9_600, 921_600

# What a frame from the chip starts with. The first two are those of ga-tools.
WORD, END, GREETING = 0, 1, 3
ASK = 0x80  # plus the number of words that there is room for
WORD_FRAME = 4  # bytes

BOOT_PATTERN = 0x2D  # six bits before each word of a boot stream, by which the ROM measures the rate
BOOT_WORD = 3  # bytes
RULER = 0xF8  # with its start bit, one pulse of four bits, by which the running chip measures the rate


def uses_line(image: Image) -> bool:
    """Whether the image is one for a board: it has its own code for the chip's serial node."""
    return image.chip.serial in image.nodes


def is_compiled(image: Image) -> bool:
    """Whether the serial node waits for a start word. One that is written for ga-tools only sends."""
    return image.output is not None and image.output.node == image.chip.serial


def refuse_other_streams(image: Image) -> None:
    for stream in image.input, image.output:
        if stream and stream.node != image.chip.serial:
            raise Fault(
                f"the image has a stream at node {stream.node}, but {image.chip.name} has only the serial "
                f"line of node {image.chip.serial}"
            )


def boot_bytes(words: Iterable[int]) -> bytes:
    """Inverted, because a UART's 1 is a low level at the pin."""
    return b"".join(((word << 6 | BOOT_PATTERN) ^ 0xFFFFFF).to_bytes(BOOT_WORD, "little") for word in words)


def host_bytes(words: Iterable[int]) -> bytes:
    """Words for the running chip. Each bit tells whether it differs from the one below, which saves code."""
    changes = ((word ^ word << 1) & MASK for word in words)
    return bytes([RULER, *(change >> shift & 0x3F ^ 0xFF for change in changes for shift in (0, 6, 12))])


class Host:
    """The host's side of a run, without the line itself."""

    def __init__(self, greeted: bool = False) -> None:
        self.greeted = greeted
        self.room = 0  # how many words the chip is asking for
        self.ended = False  # the program has returned from `main`
        self.output: list[int] = []  # signed; whoever takes words may clear it
        self._frame, self._heard = bytearray(), 0

    @property
    def in_word(self) -> bool:
        """Whether a byte is due at once. A word's code may come long before the program has computed it."""
        return len(self._frame) > 1

    def start(self) -> bytes:
        """What follows the boot stream."""
        return host_bytes([GREETING])

    def answer(self, words: Sequence[int]) -> bytes:
        """Gives the chip at least one word, and at most `room`."""
        assert 0 < len(words) <= self.room
        self.room = 0
        return host_bytes([len(words) - 1, *words])

    def hear(self, byte: int) -> None:
        """Raises Fault if the chip cannot have meant the byte."""
        self._heard += 1
        if self.room or self.ended:
            raise self._garbled(byte, "when the chip should be silent")
        if not self.greeted:
            if byte != GREETING:
                raise self._garbled(byte, f"where the greeting {GREETING:#04x} should be")
            self.greeted = True
        elif self._frame or byte == WORD:
            self._add_to_frame(byte)
        elif byte == END:
            self.ended = True
        elif ASK < byte <= ASK + RAM_WORDS:
            self.room = byte - ASK
        else:
            raise self._garbled(byte, "which starts no frame")

    def _add_to_frame(self, byte: int) -> None:
        self._frame.append(byte)
        if len(self._frame) == WORD_FRAME:
            word = int.from_bytes(self._frame[1:], "little", signed=True)
            if word != signed(word & MASK):
                raise self._garbled(byte, "which cannot end an 18-bit word")
            self.output.append(word)
            self._frame.clear()

    def _garbled(self, byte: int, why: str) -> Fault:
        return Fault(f"garbled frame: byte {self._heard:,} from the chip is {byte:#04x}, {why}")

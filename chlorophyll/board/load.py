"""The host's end of a real serial line: resets the board, boots it and relays the streams."""

import errno
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import serial

from chlorophyll.board.feed import Feed
from simulator.board.protocol import Host, is_compiled, refuse_other_streams, uses_line
from simulator.board.stream import boot_stream
from simulator.board.uart import FRAME_BITS
from simulator.errors import Fault
from simulator.image import Image
from simulator.terminal import print_message

# The second covers the other boot nodes, which are deaf for 131 us, and the last bytes of the program
# before, which a USB adapter may hold for 16 ms.
RESET_SECONDS, SETTLE_SECONDS = 0.02, 0.05
READ_SECONDS = 0.1  # the longest that one read blocks
SILENT_HINT = (
    "check the board's power and the port, that RTS resets the chip, and that it does not boot itself"
)


def checked_stream(image: Image, place: str) -> bytes:
    """The boot stream. Raises Fault if the image is not one for a board."""
    if image.chip.serial is None:
        raise Fault(
            f"{place}: is built for the chip {image.chip.name}, which has no serial line\n"
            "hint: build it again with --chip ga144-eval"
        )
    refuse_other_streams(image)
    return boot_stream(image)


class Link:
    """An open serial device. Each failure of it is a Fault. `patience` is in seconds."""

    def __init__(self, device: str, baud: int, patience: float) -> None:
        self._device, self._patience = device, patience
        self._sent_by = 0.0  # when all that was written should have left the adapter
        with self._failing("cannot be opened as a serial port"):
            self._port = serial.Serial(device, baud, timeout=READ_SECONDS, exclusive=True)
        # This is only for speed, and few kinds of device have it. An FTDI adapter then answers within 1 ms.
        with suppress(AttributeError, NotImplementedError, ValueError):
            self._port.set_low_latency_mode(True)

    def close(self) -> None:
        self._port.close()

    def reset(self) -> None:
        """The evaluation board holds the chip in reset while RTS is off."""
        with self._failing("failed"):
            try:
                self._port.rts = False
                time.sleep(RESET_SECONDS)
                self._port.rts = True
            except OSError as error:
                if error.errno not in (errno.EINVAL, errno.ENOTTY):
                    raise
                print_message(
                    f"warning: {self._device} has no RTS line, so the chip must be in its reset state"
                )
            time.sleep(SETTLE_SECONDS)
            self._port.read(self._port.in_waiting)

    def write(self, data: bytes) -> None:
        seconds = len(data) * FRAME_BITS / self._port.baudrate
        self._sent_by = time.monotonic() + seconds
        with self._failing("takes no bytes"):
            if (self._port.write_timeout or 0) < seconds + self._patience:  # setting it is a system call
                self._port.write_timeout = seconds + self._patience
            self._port.write(data)

    def read(self) -> bytes:
        """What has arrived. It is empty if nothing does within `patience` of the last write's end."""
        deadline, data = max(time.monotonic(), self._sent_by) + self._patience, b""
        with self._failing("failed"):
            while not data and (time.monotonic() < deadline or self._port.in_waiting):
                data = self._port.read(self._port.in_waiting or 1)
        return data

    def fault(self, cause: str) -> Fault:
        return Fault(f"{self._device}: {cause}")

    @contextmanager
    def _failing(self, how: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:  # pyserial's own errors are OSErrors
            number = getattr(error, "errno", None)
            cause = (
                "another program is using it" if number == errno.EAGAIN else number and os.strerror(number)
            )
            raise self.fault(f"{how}: {cause or error}") from None


def run_on_board(
    link: Link, image: Image, stream: bytes, feed: Feed, show: Callable[[list[int]], bool]
) -> None:
    """Returns when the program ends, or needs more than `feed` has, or when `show` wants no more output."""
    host = Host(greeted=not is_compiled(image))
    link.reset()
    link.write(stream if host.greeted else stream + host.start())
    while uses_line(image) and not host.ended:
        try:
            _listen(link, host)
        finally:  # the words before a garbled frame or an interrupt are good
            words, host.output = host.output, []
            wanted = not words or show(words)
        if not wanted:
            return
        if host.room:
            if not (batch := feed.take(host.room)):
                return
            link.write(host.answer(batch))


def _listen(link: Link, host: Host) -> None:
    """Between words a program may take as long as it likes."""
    data = link.read()
    if not data and not host.greeted:
        raise link.fault(f"the board does not answer\nhint: {SILENT_HINT}")
    if not data and host.in_word:
        raise link.fault("garbled frame: the chip fell silent in the middle of a word")
    try:
        for byte in data:
            host.hear(byte)
    except Fault as fault:
        raise link.fault(
            f"{fault}\nhint: check that this is the board's port, or try a lower --baud"
        ) from None

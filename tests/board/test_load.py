"""`chlorc load`, against the simulator behind a pseudo-terminal."""

import io
import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
import serial

from chlorophyll.board.command import main
from chlorophyll.board.feed import Feed, standard_input
from simulator.errors import Fault
from simulator.image import Image
from simulator.streams import Format
from tests.board.bench import BLINK, COUNTER, SQUARES, TRIPLE, Board, built, terminal

PATIENT = ["--timeout", "60"]  # a simulated board is slow on a busy machine


@pytest.fixture
def image_of(tmp_path):
    def save(text):
        (tmp_path / "image.json").write_text(built(text).image.to_json())
        return str(tmp_path)

    return save


def simulated_board():
    board = Board(seed=7)
    board.exchange(b"")
    return terminal(lambda data: board.exchange(data, most=40))


def answering(data):
    """A device that gives one answer to the first bytes that it gets."""
    answers = [data]
    return terminal(lambda heard: answers.pop() if heard and answers else b"")


@contextmanager
def started(folder):
    with simulated_board() as port:
        command = [sys.executable, "-c", "from chlorophyll.cli import main; raise SystemExit(main())", "load"]
        with subprocess.Popen(
            [*command, folder, "--port", port, *PATIENT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            try:
                yield process
            finally:
                process.kill()


def test_a_file_goes_through_the_board(image_of, tmp_path, capsys):
    (tmp_path / "in.txt").write_text(" ".join(map(str, range(-70, 70))))
    with simulated_board() as port:
        assert main([image_of(TRIPLE), "--port", port, "--input", str(tmp_path / "in.txt"), *PATIENT]) == 0
    assert capsys.readouterr().out.split() == [str(3 * word) for word in range(-70, 70)]


@pytest.mark.parametrize(("text", "output"), [(SQUARES, [i * i - 700 for i in range(40)]), (BLINK, [])])
def test_it_ends_with_the_program_and_leaves_standard_input_alone(image_of, capsys, text, output):
    with simulated_board() as port:
        assert main([image_of(text), "--port", port, "--json", *PATIENT]) == 0
    assert json.loads(capsys.readouterr().out) == {"output": output}


def test_each_line_is_answered_before_the_next_is_typed(image_of):
    with started(image_of(TRIPLE)) as process:
        for line, answers in ("5", ["15\n"]), ("# nothing", []), ("0x10, -1", ["48\n", "-3\n"]):
            print(line, file=process.stdin, flush=True)
            assert [process.stdout.readline() for _ in answers] == answers
        assert process.communicate("7", timeout=120)[0] == "21\n"
        assert process.returncode == 0


@pytest.mark.parametrize("status", [130, 0])
def test_an_endless_program_ends_with_an_interrupt_or_with_its_reader(image_of, status):
    with started(image_of(COUNTER)) as process:
        assert [process.stdout.readline() for _ in range(3)] == ["0\n", "1\n", "2\n"]
        process.send_signal(signal.SIGINT) if status else process.stdout.close()
        assert process.wait(120) == status
        assert [line for line in process.stderr if "has no RTS line" not in line] == []


def test_rts_falls_and_rises_before_the_stream(image_of, monkeypatch):
    events = []

    def respond(data):
        if not data or "stream" in events:
            return b""
        events.append("stream")
        return b"\3\1"

    monkeypatch.setattr(serial.Serial, "_update_rts_state", lambda port: events.append(port.rts))
    with terminal(respond) as port:
        assert main([image_of(BLINK), "--port", port, *PATIENT]) == 0
    assert events[-3:] == [False, True, "stream"]


@pytest.mark.parametrize(
    ("answer", "printed", "message"),
    [
        (b"", "", "the board does not answer"),
        (b"ok", "", "garbled frame: byte 1 from the chip is 0x6f, where the greeting 0x03 should be"),
        (b"\3\0\7\0\0\x55", "7\n", "garbled frame: byte 6 from the chip is 0x55, which starts no frame"),
        (b"\3\0\7\0\4", "", "garbled frame: byte 5 from the chip is 0x04, which cannot end an 18-bit word"),
        (b"\3\0\7\0\0\0\1", "7\n", "garbled frame: the chip fell silent in the middle of a word"),
        (b"\3\x89\0", "", "garbled frame: byte 3 from the chip is 0x00, when the chip should be silent"),
    ],
)
def test_a_faulty_board_is_reported(image_of, capsys, answer, printed, message):
    patience = ["--timeout", "0.3"] if "answer" in message or "fell" in message else PATIENT
    with answering(answer) as port:
        assert main([image_of(SQUARES), "--port", port, *patience]) == 1
    out, err = capsys.readouterr()
    assert out == printed and f"error: {port}: {message}" in err


def test_a_word_may_follow_its_code_after_any_time(image_of, capsys):
    answers, times = [b"\3\0", b"\5\0\0\1"], []

    def respond(data):
        times.extend([time.monotonic()] * bool(data))
        is_due = times and (len(answers) == 2 or time.monotonic() > times[0] + 1.5)
        return answers.pop(0) if answers and is_due else b""

    with terminal(respond) as port:
        assert main([image_of(SQUARES), "--port", port, "--timeout", "1"]) == 0
    assert capsys.readouterr().out == "5\n"


def test_a_device_that_cannot_be_used_is_reported(image_of, tmp_path, capsys):
    folder = image_of(SQUARES)
    (tmp_path / "plain").write_text("kept")
    with answering(b"") as busy, serial.Serial(busy, exclusive=True):
        causes = {
            tmp_path / "none": "No such file",
            tmp_path / "plain": "",
            busy: "another program is using it",
        }
        for port, cause in causes.items():
            assert main([folder, "--port", str(port)]) == 1
            assert f"error: {port}: cannot be opened as a serial port: {cause}" in capsys.readouterr().err
    assert (tmp_path / "plain").read_text() == "kept"


def test_a_wrong_image_or_input_is_refused_before_the_device_is_opened(image_of, tmp_path, capsys):
    (tmp_path / "bench.json").write_text(Image({}).to_json())
    (tmp_path / "in.txt").write_text("1\nx")
    port = ["--port", str(tmp_path / "none")]
    assert main([str(tmp_path / "bench.json"), *port]) == 1
    assert "is built for the chip ga144, which has no serial line" in capsys.readouterr().err
    assert main([image_of(TRIPLE), *port, "--input", str(tmp_path / "in.txt")]) == 1
    assert "in.txt:2:1" in capsys.readouterr().err
    for wrong in ["--baud", "300"], ["--timeout", "nan"]:
        with pytest.raises(SystemExit, match="2"):
            main([str(tmp_path), *port, *wrong])


class Trickle(io.RawIOBase):
    """Gives one byte at a time."""

    def __init__(self, data, typed=False):
        self.data, self.isatty = io.BytesIO(data), lambda: typed

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[:1])


def all_words(monkeypatch, data, format, typed=False):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Trickle(data, typed))))
    feed = Feed(standard_input(format))
    return [word for words in iter(lambda: feed.take(2), []) for word in words]


@pytest.mark.parametrize(
    ("data", "format"),
    [
        (b"\xef\xbb\xbf1 300\r\n\r\n-2", Format()),
        (b"1\n12c\n3fffe\n", Format("hex")),
        (b"a,b\n9,1\n9,300\n9,-2\n", Format(columns=("b",))),
        (b"\1\0\x2c\1\xfe\xff", Format("s16le")),
    ],
)
def test_standard_input_may_come_in_any_pieces(monkeypatch, data, format):
    assert all_words(monkeypatch, data, format) == [1, 300, -2]


def test_a_bad_line_ends_a_pipe_but_not_a_typed_run(monkeypatch, capsys):
    with pytest.raises(Fault, match="<stdin>:3:3: "):
        all_words(monkeypatch, b"1\n2\n3 x\n4\n", Format())
    assert all_words(monkeypatch, b"1\n2\n3 x\n4\n", Format(), typed=True) == [1, 2, 4]
    assert "<stdin>:3:3: " in capsys.readouterr().err

"""Compiled programs, booted and run over the simulated line."""

import random
from dataclasses import replace

import pytest

from chlorophyll.board.bridge import add_bridge
from chlorophyll.board.framing import REQUEST, frame
from chlorophyll.cli import main as chlorc
from chlorophyll.front import parse_program
from chlorophyll.ir.interpreter import interpret
from chlorophyll.report.image import to_image
from simulator.assembler import assemble
from simulator.board.protocol import ASK, END, GREETING, WORD, Host, host_bytes
from simulator.board.run import simulate_board
from simulator.board.stream import BOOT_FILE, boot_stream
from simulator.board.uart import FRAME_BITS, Receiver, edges
from simulator.chip import load_chip
from simulator.cli import main as chlorsim
from simulator.errors import Fault
from simulator.image import Stream, load_image
from simulator.isa import PORTS, signed
from simulator.result import RunFault
from simulator.run import simulate
from tests.board.bench import BLINK, COUNTER, EVAL, SQUARES, TRIPLE, Board, built

EDGES = [0, -1, 1, 131071, -131072, 0x15555, -0x15556]
SLOW_SUM = """void main() {
    int n = in(), sum = 0;
    for (int i = 0; i < n; i++) sum += in();
    for (int i = 0; i < sum; i++) for (int j = 0; j < 1000; j++) n = n * 3 ^ j;
    out(n);
    out(in());
}"""


def tripled(words):
    return [signed(word * 3 & 0x3FFFF) for word in words]


def talk(board, host, data):
    for byte in board.exchange(data):
        host.hear(byte)


def crowded():
    """TRIPLE with idle cores on all the free neighbours of node 708, so a batch must stay in that."""
    mapping = built(TRIPLE).mapping
    cores = {name: core for name, core in mapping.cores.items() if not core.role.startswith("serial")}
    ends = [Stream(name, port) for port, name in EVAL.neighbours(708).items() if name in cores]
    assert len(ends) == 1
    idle = replace(mapping.cores[708], code=replace(mapping.cores[708].code, ram=(), spans=(), p=0x115))
    cores |= {name: idle for name in EVAL.neighbours(708).values() if name not in cores}
    return to_image(add_bridge(replace(mapping, cores=cores, input=ends[0], output=ends[0]), EVAL), EVAL)


def test_a_framed_program_announces_its_words_its_needs_and_its_end():
    program = parse_program("int get() { return in(); } void main() { out(get() + 1); }", "app.cl")
    assert interpret(frame(program, EVAL), [4]) == [REQUEST, WORD, 5, END]
    assert interpret(frame(program, EVAL), []) == [REQUEST]
    assert frame(program, load_chip()) is program


@pytest.mark.parametrize("baud", [115_200, 460_800, 921_600])
def test_words_cross_the_line_at_any_speed_of_the_cores(baud):
    for seed, image in enumerate([built(TRIPLE).image, crowded()] * (baud // 115_200)):
        chance = random.Random(seed)
        words = EDGES + [chance.randint(-131072, 131071) for _ in range(chance.choice([2, 11, 51, 52]))]
        assert simulate_board(image, words, seed=seed, baud=baud).output == tripled(words)


@pytest.mark.parametrize(("pace", "bauds"), [(0.5, [9_600, 921_600]), (2, [921_600, 250_000, 921_600])])
def test_the_chip_measures_the_rate_afresh_from_each_answer(pace, bauds):
    names = "alu", "memory", "branch", "unext", "io", "port"
    times = {name: round(getattr(EVAL.timing, name) * pace) for name in names}
    timing = replace(EVAL.timing, **times, fetch=tuple(round(time * pace) for time in EVAL.timing.fetch))
    board, host = Board(chip=replace(EVAL, timing=timing)), Host()
    talk(board, host, boot_stream(built(TRIPLE).image) + host.start())
    for baud in bauds:
        board.set_baud(baud)
        talk(board, host, host.answer(EDGES))
    assert host.output == tripled(EDGES) * len(bauds)


def test_no_input_gives_no_output():
    result = simulate(built(TRIPLE).image)
    assert (result.output, result.ns) == ([], 0)


@pytest.mark.parametrize(("image", "room"), [(lambda: built(TRIPLE).image, 58), (crowded, 9)])
def test_the_chip_asks_and_answers_each_word_before_it_asks_again(image, room):
    board = Board(seed=1)
    assert board.exchange(boot_stream(image()) + Host().start()) == bytes([GREETING, ASK + room])
    assert board.exchange(host_bytes([0, 5])) == bytes([WORD, 15, 0, 0, ASK + room])
    assert board.exchange(host_bytes([1, -1, 100])) == bytes(
        [WORD, 0xFD, 0xFF, 0xFF, WORD, 44, 1, 0, ASK + room]
    )


def test_output_that_comes_long_after_the_last_input_comes_before_the_next_request():
    words = [2, 100, 200]
    board, host = Board(), Host()
    talk(board, host, boot_stream(built(SLOW_SUM).image) + host.start())
    talk(board, host, host.answer(words))
    assert host.output == interpret(parse_program(SLOW_SUM, "app.cl"), words) != []
    assert host.room and not host.ended
    assert board.exchange(host.answer([7, 8, 9])) == bytes([WORD, 7, 0, 0, END])


def test_time_is_that_of_the_line():
    """After the first, a word takes 3 bytes in and 4 out, and each batch 5 bytes and a turn-around."""
    image, byte_ns = built(TRIPLE).image, 1e9 * FRAME_BITS / 460_800
    one, more = (simulate(image, range(count)) for count in (58, 3 * 58))
    assert more.ns - one.ns == pytest.approx(2 * ((58 * 7 + 5) * byte_ns + 1e6), rel=0.01)
    assert one.ns < one.end_ns < one.ns + 2 * byte_ns


def test_a_program_with_only_pins_runs():
    result = simulate(built(BLINK).image, seed=2)
    assert [(change.node, change.level) for change in result.pins] == [(600, 1), (600, 0)] * 3
    assert result.output == [] and 0 < result.pins[0].ns < 1e5


def test_limits_keep_the_output_so_far():
    result = simulate(built(COUNTER).image, until_ns=5e6, profile=True)
    assert result.output == list(range(len(result.output))) and 20 < len(result.output) < 58
    assert result.profile.cores.keys() == result.nodes.keys() == built(COUNTER).image.nodes.keys()
    assert result.profile.cores[708].role == "serial line"
    with pytest.raises(RunFault, match="limit of 1,000,000 opcodes") as raised:
        simulate(built(COUNTER).image, max_steps=10**6)
    assert raised.value.result.output[:3] == [0, 1, 2]


def test_a_chip_that_mistakes_the_rate_is_not_taken_to_have_ended():
    image = built(SQUARES).image
    ram = [word + 2000 if word == 0x20000 + 14 else word for word in image.nodes[708].ram]
    image = replace(image, nodes=image.nodes | {708: replace(image.nodes[708], ram=ram)})
    with pytest.raises(RunFault, match="the chip has stopped before its greeting"):
        simulate(image, until_ns=1e8)


def sending(data, then):
    """Node 708 as a person might write it for ga-tools: it sends bytes at 460,800 baud, and takes none."""
    bits = [bit for byte in data for bit in (0, *(byte >> at & 1 for at in range(8)), 1)]
    levels = ", ".join(str(3 - bit) for bit in bits).replace(", ", "\n, ")
    text = f"node 708\n@p a! @p .\n, levels\n, {len(bits) - 1}\npush\n"
    text += f": bit @+ !b @p .\n, 890\npush\nunext\nnext: bit\n{then}\n: levels , {levels}"
    return assemble(text, EVAL)


def test_a_program_written_for_ga_tools_ends_at_its_exit():
    assert simulate(sending([WORD, 9, 1, 0, END], then="jump 0x80")).output == [265]


@pytest.mark.parametrize(
    ("data", "then", "message"),
    [
        ([WORD, 9], "jump 0x80", "core 708, .* reads ROM"),
        ([WORD, 9], "r--- ;", "the chip has stopped .* within a word"),
        ([7], "r--- ;", "garbled frame: byte 1 from the chip is 0x07"),
    ],
)
def test_a_broken_frame_is_reported_by_its_cause(data, then, message):
    with pytest.raises(RunFault, match=message):
        simulate(sending(data, then))


def test_a_stall_is_still_found():
    image = built(TRIPLE).image
    name = next(name for name, source in image.source.items() if source.role == "work")
    stuck = replace(image.nodes[name], p=PORTS["left"], rest=[0])
    with pytest.raises(RunFault, match=f"stall: 1 core is .*\n  core {name} at P=0x175"):
        simulate(replace(image, nodes=image.nodes | {name: stuck}), [1])


def test_every_byte_survives_the_uart():
    receiver, data = Receiver(10), bytes(range(256))
    for bit, high in edges(data):
        receiver.follow(bit * 10.3, high)
    assert bytes(byte for _, byte in receiver.take(1e9)) == data
    receiver.follow(0, True)
    with pytest.raises(Fault, match="without a whole start bit or stop bit"):
        list(receiver.take(1e9))


def test_the_commands_build_and_run_for_the_board(tmp_path, capsys):
    (tmp_path / "app.cl").write_text(TRIPLE)
    (tmp_path / "in.txt").write_text("1 2 -3")
    build, words = (
        [str(tmp_path / "app.cl"), "--chip", "ga144-eval", "-O0"],
        ["--input", str(tmp_path / "in.txt")],
    )
    assert chlorc([*build, "-o", str(tmp_path / "out"), "--verify-passes", *words]) == 0
    assert (tmp_path / "out" / BOOT_FILE).read_bytes() == boot_stream(load_image(tmp_path / "out"))
    capsys.readouterr()
    assert chlorsim([str(tmp_path / "out"), *words]) == chlorc(["run", *build, *words]) == 0
    assert capsys.readouterr().out == "3\n6\n-9\n" * 2

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from chlorophyll.cli import main as chlorc
from chlorophyll.front import parse_program
from chlorophyll.mapping.streamed.mapper import map_streamed
from chlorophyll.opt.forms import to_words
from chlorophyll.report.image import to_image
from chlorophyll.tune.schedule import Schedule
from simulator.assembler import assemble
from simulator.chip import load_chip
from simulator.cli import main as chlorsim
from simulator.errors import Fault
from simulator.image import Image, Node
from simulator.isa import PORTS, Opcode, encode
from simulator.pins import PinChange
from simulator.profile import Waiting, show_profile
from simulator.result import RunFault
from simulator.run import simulate
from simulator.source_map import NodeSource, SourceLine

SLOW_MIDDLE = """
node 0 ( /input left )
/a --l- /b r---
: loop @ !b loop ;
node 1 /a r--- /b --l-
: loop @ @p push .
, 999
unext
!b loop ;
node 2 ( /output up )
/a --l- /b ---u
: loop @ !b loop ;
"""
PROGRAM = """int table[100];
void main() {
    for (int i = 0; i < 100; i++) table[i] = in();
    int sum = 0;
    for (int i = 0; i < 3000; i++) sum = (sum << 1 ^ sum >> 3) + table[sum & 63];
    out(sum);
}
"""
SMALL = "void main() {\n    for (;;)\n        out(in() + 5);\n}\n"


def assert_adds_up(result, typical=True):
    cores, lines = result.profile.cores, result.profile.lines
    for name, core in cores.items():
        assert core.running_ns + core.waiting_ns + core.done_ns == pytest.approx(result.end_ns, rel=1e-12)
        assert not typical or core.running_ns == result.nodes[name].busy_ns
    for figure in "running_ns", "waiting_ns":
        by_core, by_line = (sum(getattr(each, figure) for each in group) for group in (cores.values(), lines))
        assert by_core == pytest.approx(by_line, rel=1e-12)
    for each in *cores.values(), *lines:
        assert sum(wait.ns for wait in each.waits) == pytest.approx(each.waiting_ns, rel=1e-12)


def test_a_slow_stage_is_the_bottleneck():
    result = simulate(assemble(SLOW_MIDDLE), range(50), profile=True)
    assert_adds_up(result)
    first, slow, last = result.profile.cores.values()
    assert slow.running_ns > 0.99 * result.end_ns
    assert [(wait.on, wait.writing) for wait in first.waits] == [
        ("core 1", True),
        ("the input stream", False),
    ]
    assert last.waits == [Waiting("core 1", False, last.waiting_ns)]
    assert min(first.waiting_ns, last.waiting_ns) > 0.99 * result.end_ns
    hottest = result.profile.lines[0]
    assert (hottest.place, hottest.cores) == ("(core 1 word 0x02)", [1])
    assert hottest.running_ns == pytest.approx(50 * (1000 * 2.4 + 3 * 1.4 + 1.2))


def test_a_wait_is_charged_to_the_word_that_waits():
    text = "node 0 /b r---\n. . . .\n@b\n---u ;\nnode 1 /b r---\n@p push\n, 99\nunext\n!b\n---u ;"
    profile = simulate(assemble(text), profile=True).profile
    waits = {line.place: line.waits for line in profile.lines if line.waits}
    assert waits == {"(core 0 word 0x01)": [Waiting("core 1", False, pytest.approx(10.4 + 245.4 - 6.8))]}


@pytest.mark.parametrize("seed", range(40))
def test_random_code_adds_up_and_runs_as_it_does_unprofiled(seed):
    dice = random.Random(seed)
    usual = [Opcode.FETCH_B, Opcode.STORE_B, Opcode.FETCH_PLUS, Opcode.DUP, Opcode.NOT, Opcode.NOP]
    ports = [*PORTS.values(), 0x1A5, 0x195, 0x15D]  # with `rdlu`, `rd--` and `io`

    def node():
        ram = [encode(dice.choices(usual, k=3)) for _ in range(dice.randint(1, 30))]
        return Node([*ram, encode([Opcode.JUMP], 0x1A5)], a=0, b=dice.choice(ports))

    def run(profile):
        try:
            return simulate(image, seed=seed if seed % 2 else None, profile=profile, max_steps=10**6)
        except RunFault as fault:
            return fault.result

    chip = replace(load_chip(), rows=3, columns=3, special={})
    image = Image({name: node() for name in chip.nodes}, chip)
    profiled = run(True)
    assert_adds_up(profiled, typical=not seed % 2)
    assert sum(core.critical_ns for core in profiled.profile.cores.values()) == pytest.approx(profiled.end_ns)
    for name, core in profiled.profile.cores.items():
        assert sum(profiled.timeline.cores[name]) == pytest.approx(core.running_ns)
    if all(core.wait for core in profiled.nodes.values()):
        assert replace(profiled, profile=None, timeline=None) == run(False)


def test_waiting_for_a_pin():
    image = assemble("node 708 /b ---u /a 0x15d\n@b @p ! .\n, 0x800\n@b\nr--- ;")
    pins = [PinChange(1000, 708, 17, 1), PinChange(4000, 708, 17, 0)]
    result = simulate(image, pins=pins, profile=True)
    assert_adds_up(result)
    assert [wait.on for wait in result.profile.cores[708].waits] == ["pin 17"]
    assert {line.place: line.waiting_ns for line in result.profile.lines}["(core 708 word 0x00)"] == 1000


def test_a_run_that_is_stopped_adds_up_to_within_a_word():
    result = simulate(assemble(SLOW_MIDDLE), range(50), until_ns=10_000, profile=True)
    for core in result.profile.cores.values():
        assert 10_000 <= core.running_ns + core.waiting_ns + core.done_ns < 10_030


def test_streamed_code_is_charged_to_its_own_lines():
    chip = load_chip()
    mapping = map_streamed(to_words(parse_program(PROGRAM, "a.cl"), Schedule("cores")), chip, "cores")
    result = simulate(to_image(mapping, chip), range(100), profile=True)
    assert_adds_up(result)
    roles = {core.role: core for core in result.profile.cores.values()}
    lines = {line.place: line for line in result.profile.lines}
    assert lines["a.cl:5"].running_ns > 0.7 * roles["executor"].running_ns
    assert lines["a.cl:5"].running_ns > 20 * lines["a.cl:3"].running_ns > 0
    assert lines["(code bank)"].running_ns > 0


def test_a_word_keeps_its_line_through_a_relay():
    text = """node 0 /a 2 /b r---\n@+ !b\n---u ;\ndup dup dup dup
              node 1 /a r--- /b --l-\n@ !b\n---u ;
              node 2 /p --l-"""
    line = SourceLine("a.cl", 7, "x;")
    source = {0: NodeSource("bank", (None, None, line)), 2: NodeSource("executor")}
    lines = simulate(replace(assemble(text), source=source), profile=True).profile.lines
    (found,) = (each for each in lines if each.source)
    assert (found.source, found.cores, found.running_ns) == (line, [2], 5 + 6.8)
    assert [(wait.on, wait.writing) for wait in found.waits] == [("core 1", False)]


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("app.cl").write_text(SMALL)
    Path("in").write_text("1 2")
    assert chlorc(["app.cl", "-O0"]) == chlorc([str(tmp_path / "app.cl"), "-O0", "-o", "other"]) == 0
    assert Path("out/image.json").read_bytes() == Path("other/image.json").read_bytes()
    capsys.readouterr()
    assert chlorsim(["out", "--input", "in", "--profile", "--stats", "stats"]) == 0
    output, report = capsys.readouterr()
    assert output == "6\n7\n"
    assert "app.cl:3" in report
    assert "out(in() + 5);" in report
    stats = json.loads(Path("stats").read_text())
    for name, core in stats["profile"]["cores"].items():
        assert (core["role"], core["running_ns"]) == ("work", stats["nodes"][name]["busy_ns"])
    assert stats["profile"]["lines"][0]["source"] == {"file": "app.cl", "number": 3, "text": "out(in() + 5);"}
    assert chlorc(["run", "app.cl", "-O0", "--input", "in", "--profile"]) == 0
    assert capsys.readouterr() == (output, report)


@pytest.mark.parametrize("image", [Image({}), Image({0: Node(p=PORTS["right"])})])
def test_a_run_of_no_length(image):
    result = simulate(image, profile=True)
    assert show_profile(result.profile, result.end_ns).startswith("profile: 0 ns")


def test_the_report_holds_no_control_characters():
    source = {1: NodeSource("a\x1b[2J", (SourceLine("\ud800", 1, "b\nc" * 99),) * 4)}
    image = Image.from_json(replace(assemble(SLOW_MIDDLE), source=source).to_json())
    assert image.source == source
    result = simulate(image, [1], profile=True)
    report = show_profile(result.profile, result.end_ns)
    assert all(line.isprintable() and len(line) < 160 for line in report.split("\n"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "source: expected a table"),
        ({"lines": 1, "nodes": {}}, "source.lines: expected a list"),
        ({"lines": [["a", 1]], "nodes": {}}, r"lines\[0\]: expected a file's name"),
        ({"lines": [["a", 1, 2]], "nodes": {}}, r"lines\[0\]\[2\]: expected a string"),
        ({"lines": [], "nodes": {"1": {}}}, "expected a node that the image programs"),
        ({"lines": [], "nodes": {"0": {"role": "", "words": [1]}}}, r"words\[0\]: expected an integer"),
    ],
)
def test_a_broken_source_map(source, message):
    with pytest.raises(Fault, match=message):
        Image.from_table({"nodes": {"0": {"ram": []}}, "source": source})

import json
from collections import defaultdict

from vcd.reader import TokenKind, tokenize

from simulator.assembler import assemble
from simulator.debug import session
from tests.debug.test_shell import SUMS

PULSE = "node 708 /a ---u\n@ @p !b\n, 3\n@p !b\n, 2\nr--- ;"  # pulses pin 1 once pin 17 is high


def read_waves(path):
    """By `core.signal`, the times in ps and the values."""
    names, waves, scope, time = {}, defaultdict(list), "", 0
    with open(path, "rb") as file:
        for token in tokenize(file):
            if token.kind is TokenKind.SCOPE:
                scope = token.scope.ident
            elif token.kind is TokenKind.VAR:
                names[token.var.id_code] = f"{scope}.{token.var.reference}"
            elif token.kind is TokenKind.CHANGE_TIME:
                assert token.time_change >= time
                time = token.time_change
            elif token.kind in (TokenKind.CHANGE_SCALAR, TokenKind.CHANGE_VECTOR):
                waves[names[token.data.id_code]].append((time, token.data.value))
    return waves


def test_a_trace_has_every_opcode_in_time_order(chlorsim, tmp_path):
    status, out, _ = chlorsim(SUMS, "--trace", "trace", "--json", stdin="5 -1")
    rows = [line.split() for line in (tmp_path / "trace").read_text().splitlines()[1:]]
    assert (status, len(rows)) == (0, json.loads(out)["opcodes"] + 2)  # each core ends within one
    assert rows == sorted(rows, key=lambda row: (float(row[0]), int(row[1])))
    assert [row[:9] for row in rows if row[1:4] == ["1", "0x001.2", "+"]] == [
        ["13.200", "1", "0x001.2", "+", "10", "0", "0", "sums.ga:13", "@"],
        ["35.200", "1", "0x001.2", "+", "-2", "10", "0", "sums.ga:13", "@"],
    ]
    chlorsim(SUMS, "--trace", "one", "--trace-cores", "001", stdin="5 -1")
    kept = [line.split() for line in (tmp_path / "one").read_text().splitlines()[1:]]
    assert kept == [row for row in rows if row[1] == "1"]


def test_waves_of_ports(chlorsim, tmp_path):
    assert chlorsim(SUMS, "--vcd", "waves", stdin="5 -1") == (0, "10\n8\n", "")
    waves = read_waves(tmp_path / "waves")
    assert waves["core_000.right_write"][:3] == [(0, "0"), (6400, "1"), (11800, "0")]
    assert waves["core_001.right_read"][:3] == [(0, "0"), (6800, "1"), (11800, "0")]
    assert waves["core_001.received"][1:] == [(11800, 10), (33800, 0x3FFFE)]
    assert waves["core_001.sent"][1:] == [(18600, 10), (40600, 8)]
    assert waves["core_001.transfers"][-1] == (45600, 4)


def test_waves_of_pins_and_a_dac(chlorsim, tmp_path):
    image = assemble(PULSE + "\nnode 709 /io 0x155\n@p !b\n, 0x154\n-d-- ;")
    files = {"image.json": image.to_json(), "pins": "1000 708 17 1\n1005 708 17 0\n2000 708 17 z"}
    assert chlorsim(".", "--pins", "pins", "--vcd", "waves", files=files) == (0, "", "")
    waves = read_waves(tmp_path / "waves")
    assert waves["core_708.pin17"] == [(0, "0"), (1_000_000, "1"), (1_005_000, "0"), (2_000_000, "z")]
    assert waves["core_708.pin1"] == [(0, "0"), (1_010_000, "1"), (1_023_100, "0")]
    assert waves["core_709.dac"] == [(0, 0), (5000, 1)]


def test_a_trace_ends_at_a_fault(chlorsim, tmp_path):
    image = assemble("node 0\n: again dup again ;\nnode 1\n@p push\n, 9\nunext\ndup +")
    status, _, err = chlorsim(".", "--trace", "trace", files={"image.json": image.to_json()})
    assert status == 1
    assert "at 41.2 ns" in err
    assert 34 < float((tmp_path / "trace").read_text().splitlines()[-1].split()[0]) <= 41.2


def test_a_long_trace_is_cut_short_and_the_run_is_not(chlorsim, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "MOST_EVENTS", 10)
    status, out, err = chlorsim(SUMS, "--trace", "trace", stdin="1 " * 10_000)
    assert (status, out.split()[-1]) == (0, "20000")
    assert err.startswith("warning: tracing stops at")
    assert len((tmp_path / "trace").read_text().splitlines()) < 70_000


def test_wrong_options(chlorsim):
    assert chlorsim(SUMS, "--vcd", "no/x")[2] == "error: no/x: No such file or directory\n"
    assert chlorsim(SUMS, "--trace", "/dev/full")[2] == "error: /dev/full: No space left on device\n"
    assert "core 7 has no program" in chlorsim(SUMS, "--trace", "x", "--trace-cores", "0,7")[2]
    assert "needs --trace or --vcd" in chlorsim(SUMS, "--trace-cores", "0")[2]

"""Names, choices, plug-ins, the survey, and that the passes leave a step's work alone."""

from dataclasses import replace

import pytest

from chlorophyll.driver import Options, build
from chlorophyll.ir import Block, Kind, Op, Program, Value
from chlorophyll.ir.interpreter import interpret
from chlorophyll.opt.pipeline import optimise
from chlorophyll.source import Offload
from chlorophyll.tune.schedule import Schedule
from chlorophyll.tune.steps import Parameter, Step, alternatives, apply_steps, known_steps, survey
from chlorophyll.tune.steps.editor import edit
from simulator.run import simulate
from tests.opt.compiling import EVERYTHING, kinds, parse
from tests.steps.applying import CHIP, WORDS, applied, call, outline, refusal, sizes

PRODUCT = """int a[4][4], b[4][4], c[4][4];
    void read(int m[4][4]) { rows: for (int i = 0; i < 4; i++) for (int j = 0; j < 4; j++) m[i][j] = in(); }
    void main() {
      read(a); read(b);
      rows: for (int i = 0; i < 4; i++)
        @grid depth: for (int k = 0; k < 4; k++)
          cols: for (int j = 0; j < 4; j++) c[i][j] += a[i][k] * b[k][j];
      for (int i = 0; i < 16; i++) out(c[i >> 2][i & 3]);
    }"""
TRANSPOSE = """int a[4][2], b[2][4];
    void main() {
      for (int i = 0; i < 8; i++) a[i >> 1][i & 1] = in();
      rows: for (int i = 0; i < 4; i++) for (int j = 0; j < 2; j++) b[j][i] = a[i][j];
      for (int i = 0; i < 8; i++) out(b[i >> 2][i & 3]);
    }"""
TRIANGLE = """void main() {
      int n = in() & 15, s = 0;
      sum: either (n) { adding: for (int i = 1; i <= n; i++) s += i; }
      or { s = n * (n + 1) >> 1; }
      or { s = n * n; }
      out(s);
    }"""


def test_no_calls_change_nothing():
    program = parse(PRODUCT)
    assert apply_steps(program, []) is program


def test_survey():
    facts = survey(parse(PRODUCT), CHIP)
    assert list(facts.loops) == ["read.rows", "read.loop2", "main.rows", "depth", "cols", "main.loop4"]
    rows = facts.loops["main.rows"]
    assert (rows.turns, rows.children, rows.nest) == (4, ("depth",), ("main.rows", "depth", "cols"))
    assert (rows.following, facts.loops["cols"].parent) == ("main.loop4", "depth")
    assert facts.loops["depth"].walks == (("a", 2), ("b", 1))
    assert rows.share > 0.8
    assert facts.loops["cols"].steps == {"unroll", "spread", "tile", "split"}
    assert facts.arrays["a"].shape == (4, 4)
    assert facts.arrays["a"].layouts == ("block", "cyclic", "transposed")
    assert facts.functions["read"].calls == 2
    assert survey(parse(PRODUCT), CHIP, [call("split", "cols")]).loops["cols.part2"].turns == 2


def test_a_name_stands_for_every_copy():
    assert outline(applied(PRODUCT, call("unroll", "read.loop2"))).startswith("read.rows:4 read.rows:4 main")


@pytest.mark.parametrize(
    "step, message, hint",
    [
        (call("unrol", "cols"), "there is no step `unrol`", "did you mean `unroll`?"),
        (call("unroll", "col"), "there is no loop of that name", "did you mean `cols`?"),
        (call("unroll", "a"), "there is no loop of that name", "at this step there are: read.rows,"),
        (call("unroll", "cols", by=2), "`unroll` has no parameter `by`", "it takes factor"),
        (call("unroll", "cols", factor=0), "must be a number from 1 to 131071 or `full`, not 0", ""),
        (call("tile", "cols"), "`tile` needs `sizes`: a list, each item a number", ""),
        (call("layout", "a", kind=(1, 2)), "`packed` or `replicated`, not (1, 2)", ""),
    ],
)
def test_wrong_calls(step, message, hint):
    error = refusal(PRODUCT, step)
    assert message in error.message and hint in error.hint


def test_a_loop_that_a_step_has_removed_is_unknown():
    assert "no loop of that name" in refusal(PRODUCT, call("unroll", "cols"), call("split", "cols")).message


def test_offload_adds_to_the_annotation_and_follows_the_nest():
    result = applied(PRODUCT, call("offload", "depth", sums=16), call("interchange", "depth"))
    wishes = {op.span.label: op.span.offload for op in result.walk() if op.kind is Kind.REPEAT}
    assert wishes["cols"] == wishes["depth"] == Offload("grid", "", 16) and not wishes["main.rows"]


def test_choose():
    assert outline(applied(TRIANGLE, call("unroll", "adding", factor=1))) == "adding:?"
    assert not outline(applied(TRIANGLE, call("unroll", "adding"), call("choose", "sum", alternative=2)))
    assert "it has only 3" in refusal(TRIANGLE, call("choose", "sum", alternative=4)).message
    assert (
        "it changes the output: on the input"
        in refusal(TRIANGLE, call("choose", "sum", alternative=3)).message
    )
    assert [interpret(each, [4]) for each in alternatives(parse(TRIANGLE))["sum"]] == [[10], [10], [16]]


def test_a_cut_off_picks_by_size():
    """The alternatives differ only where the trials cannot see it, so the test can tell which one ran."""
    text = """void main() { int n = in(), x = in();
        either (n) { out(0); } or { out(n * 77 == x * 5 + 12345); } }"""
    result = applied(text, call("choose", "main.either1", alternative=1, below=500, otherwise=2))
    assert [interpret(result, [n, (n * 77 - 12345) // 5]) for n in (495, 500)] == [[0], [1]]
    unsized = text.replace("either (n)", "either")
    assert "names no size" in refusal(unsized, call("choose", "main.either1", below=9)).message


def _after_passes(text, *calls, **choices):
    return optimise(applied(text, *calls), Schedule(**EVERYTHING | choices))


def test_the_passes_keep_a_factor_and_a_layout():
    assert not outline(_after_passes(PRODUCT, unroll_words=9000))
    kept = _after_passes(PRODUCT, call("unroll", "cols", factor=2), unroll_words=9000)
    assert "cols:2" in outline(kept)
    text = "int v[4]; void main() { while (1) { out(v[0] + v[3]); v[3] = v[0]; v[0] = in(); } }"
    assert not sizes(_after_passes(text))
    assert sizes(_after_passes(text, call("layout", "v", kind="cyclic"))) == {"v_bank0": 2, "v_bank1": 2}


def test_the_passes_keep_an_order():
    choices = {"tile": 1, "banks": 0, "replicate_words": 0, "specialise_ops": 0}
    assert "depth:4(cols:4)" not in outline(_after_passes(PRODUCT, call("unroll", "read.loop2"), **choices))
    same = call("interchange", "depth", order=("depth", "cols"))
    assert "depth:4(cols:4)" in outline(_after_passes(PRODUCT, same, **choices))
    text = """int a[99], b[99]; void main() {
        both: for (int i = 0; i < 99; i++) { a[i] = in(); b[i] = a[i] + a[0]; } out(b[in()]); }"""
    assert outline(_after_passes(text, call("fission", "both"), **choices)) == "both.part1:99 both.part2:99"


def test_inline():
    assert kinds(_after_passes(PRODUCT, call("inline", "read", mode="never")))["call"] == 2
    text = "int f(int x) { return x * x * x + x * 3 + (x >> 2 ^ 5) * x - x / 7; }"
    text += "void main() { out(f(f(in()))); }"
    assert kinds(_after_passes(text, inline_ops=0))["call"] == 2
    assert kinds(_after_passes(text, call("inline", "f"), inline_ops=0))["call"] == 0


def peel(program, loop, turns):
    return known_steps()["split"].run(program, loop, parts=2, at=turns)


PEEL = Step("peel", "loop", peel, (Parameter("turns", range(1, 9), default=1),))
DROP = replace(PEEL, run=lambda program, loop, turns: edit(program, loop, lambda _: [0] * len(loop.results)))
BOASTFUL = replace(DROP, is_proved=True)
INVALID = replace(PEEL, run=lambda *_, turns: Program(Block(ops=(Op(Kind.OUT, (Value(),)),))))
BROKEN = replace(PEEL, run=lambda *_, turns: 1 // 0)
FORGETFUL = replace(PEEL, run=lambda *_, turns: None)


@pytest.fixture
def install(tmp_path, monkeypatch):
    def declare(name):
        (folder := tmp_path / "mine-1.0.dist-info").mkdir()
        (folder / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
        (folder / "entry_points.txt").write_text(f"[chlorc.steps]\nmine = {__name__}:{name}\n")
        monkeypatch.syspath_prepend(tmp_path)

    return declare


def test_a_plug_in(install):
    install("PEEL")
    assert known_steps()["mine"].parameters == PEEL.parameters
    assert "mine" in survey(parse(PRODUCT), CHIP).loops["cols"].steps
    assert "cols.part1:3" in outline(applied(PRODUCT, call("mine", "cols", turns=3)))


@pytest.mark.parametrize(
    "name, words",
    [
        ("DROP", "it changes the output"),
        ("BOASTFUL", "it changes the output"),
        ("INVALID", "its result is not a valid program"),
        ("BROKEN", "it raised ZeroDivisionError"),
        ("FORGETFUL", "it returned NoneType instead of a Program"),
    ],
)
def test_a_faulty_plug_in_is_refused(install, name, words):
    install(name)
    assert words in refusal(PRODUCT, call("mine", "cols")).message


@pytest.mark.parametrize(
    "text, calls",
    [
        (TRANSPOSE, [call("tile", "rows", sizes=(2, 2)), call("layout", "a", kind="cyclic")]),
        (TRIANGLE, [call("choose", "sum", below=6, otherwise=2), call("spread", "adding", ways=2)]),
    ],
    ids=["transpose", "triangle"],
)
def test_the_chip_runs_the_result(text, calls):
    built = build(applied(text, *calls), Options(goal="cores", effort=0))
    assert not built.verdict.doubts
    assert simulate(built.image, WORDS).output == interpret(parse(text), WORDS)

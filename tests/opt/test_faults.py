import pytest

from chlorophyll.ir.interpreter import interpret
from chlorophyll.opt import optimise
from chlorophyll.source import CompileError
from chlorophyll.tune.schedule import Schedule
from tests.opt.compiling import main, optimised, parse

DECLARATIONS = """int a[100] = {1, 2};
int get(int i) { return a[i]; }
int share(int x, int n) { return x / n; }
int rotate(int x, int n) { return x << n; }
void positive(int x) { assume(x > 0); }"""


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("out(get(100));", 2),
        ("while (1) out(get(in() * 0 - 1));", 2),
        ("for (int i = 0; i <= 100; i++) out(get(i));", 2),
        ("for (int i = 0; i < 100; i++) out(get(i - 1));", 2),
        ("for (int i = 3; i >= 0; i--) out(share(in(), i));", 3),
        ("if (in()) out(1); out(rotate(in(), 18));", 4),
        ("int n = 0; positive(n);", 5),
    ],
)
@pytest.mark.parametrize("unroll_words", [0, 2500])
def test_a_certain_fault_is_the_error_that_a_run_gives(body, line, unroll_words):
    program = parse(main(body, DECLARATIONS))
    with pytest.raises(CompileError) as at_run_time:
        interpret(program, [1] * 200)
    with pytest.raises(CompileError) as compiling:
        optimise(program, Schedule(unroll_words=unroll_words))
    assert compiling.value.span.line == line
    assert str(compiling.value) == str(at_run_time.value)


@pytest.mark.parametrize(
    "body",
    [
        "if (in()) out(get(100)); out(1);",
        "for (int n = in(); n > 0; n--) out(share(n, 0));",
        "while (in()) positive(0);",
        "int on = 1; while (on) out(in()); out(get(-1));",
        "for (int i = 0; i < 4; i++) if (i > 0) out(share(in(), i));",
        "for (int i = 0; i <= 100; i++) { if (!in()) break; out(get(i)); }",
        "for (int i = 0; i < 20; i++) out(in() ? rotate(1, i) : i);",
    ],
)
@pytest.mark.parametrize("unroll_words", [0, 2500])
def test_a_fault_that_a_run_can_avoid_is_no_error(body, unroll_words):
    optimised(main(body, DECLARATIONS), [0] * 30, unroll_words=unroll_words)

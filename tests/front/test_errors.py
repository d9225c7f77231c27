import random

import pytest

from chlorophyll.front import Settings, parse_program, read_program
from chlorophyll.source import CompileError
from tests.front.cases import CASES
from tests.front.running import run

# `$` marks where the caret must point. A text without `main` is put inside one.
REFUSED = {
    "int $*p;": "pointers are not supported",
    "int x; out($&x);": "pointers are not supported",
    "$float f;": "fix4_t",
    "again: $goto again;": "`goto` is not supported",
    "$struct s { int x; };": "`struct` is not supported",
    "$long long x;": "`long long`",
    "$int64_t x;": "widest types",
    "$unit8_t x;": "did you mean `uint8_t`?",
    '$printf("%d", 1);': "out(e)",
    "int total; out($totl);": "did you mean `total`?",
    "$otu(1);": "did you mean `out`?",
    "retrun $1;": "did you mean `return`?",
    "whlie (1) ${}": "did you mean `while`?",
    "int $if;": "is a keyword",
    "out($010);": "octal",
    "out($4294967296);": "32 bits",
    "out($1x);": "not a number",
    "out($'ab');": "exactly one byte",
    "int x = 1$\n x = 2;": "expected `;`",
    "out(1 + $);": "expected an expression before `)`",
    "out(1$;": "expected `)`",
    "int x = 1 $` 2;": "unexpected character",
    "$/* open": "never closed",
    "int a[4]; a[$4] = 1;": "out of bounds for `a`",
    "int a[2][2]; out(a[0][$-1]);": "out of bounds",
    "out(in() $/ 0);": "division by zero",
    "out(in() $<< 18);": "shift count 18",
    "assume(1 $> 2);": "assumption is false",
    "const int x = 1; $x = 2;": "constant",
    "int a[2], b[2]; $a = b;": "array cannot be assigned",
    "int a[2]; out($a + 1);": "is an array",
    "int n = 2; int a[$n];": "must be a constant",
    "int $a[1000][1000];": "131,072 elements",
    "int a[2] = {1, 2, $3};": "too many initialisers",
    "static int x = $in();": "constant initialiser",
    "int x, $x;": "already declared",
    "$break;": "outside any loop",
    "switch (1) { case 1: $case 1: ; }": "already has a `case 1`",
    "fix2_t x = $2.0;": "does not fit `fix2_t`",
    "fix2_t x; int n; x = x $* n;": "without a cast",
    "fix2_t x; fix3_t y = $x;": "without a cast",
    "out(in() $* 0.5);": "fixed-point type",
    "out($out(1));": "`void`",
    "void main() ${": "never closed",
    "void main() ${ while (1) { out(1); }": "this `{` is never closed",
    "void main() {\n  while (1) ${\n    if (in()) { out(1); }\n  return;\n}": "this `{` is never closed",
    "void f() {\n  if (1) {\n}\n}\nvoid main() ${\n  if (in()) out(1);": "this `{` is never closed",
    "void main() {\n  if (1) {\n}\n  out$(1": "this `(` is never closed",
    "$main() {}": "expected a type",
    "int f(int n) { return $f(n); } void main() {}": "recursion is not supported: `f` calls `f`",
    "void unused() { $x = 1; } void main() {}": "not declared",
    "int f(int); void main() { $f(1); }": "never defined",
    "int f(int); int $f(long x) { return 1; } void main() {}": "does not match",
    "void f(int x) {} void main() { $f(); }": "takes 1 argument, but is given 0",
    "void f(int a[]) {} void main() { char s[2]; f($s); }": "`int8_t[2]`, but the parameter is `int[]`",
    "void f(int a[]) { $a[0] = 1; } const int t[1] = {0}; void main() { f(t); }": "constant",
    "int f(int a[]) { return $sizeof a; } void main() {}": "pass its length",
    "#include $<stdio.h>\nvoid main() {}": "no C library",
    '#include $"missing.cl"\nvoid main() {}': "cannot read",
    "#$defin X\nvoid main() {}": "did you mean `define`?",
    "#$if 1\nvoid main() {}": "no `#endif`",
    "#$error too small\nvoid main() {}": "too small",
    "#define N 1\n#define $N 2\nvoid main() {}": "already defined",
    "#define BAD (1 / 0)\nvoid main() { out($BAD); }": "division by zero",
}


def refusal(text):
    with pytest.raises(CompileError) as caught:
        parse_program(text, "test.cl")
    return caught.value


@pytest.mark.parametrize("marked", REFUSED)
def test_refused(marked):
    text = marked if "main" in marked else f"void main() {{\n{marked}\n}}"
    before = text[: text.index("$")].split("\n")
    error = refusal(text.replace("$", ""))
    assert REFUSED[marked] in str(error)
    assert (error.span.line, error.span.column) == (len(before), len(before[-1]) + 1)


@pytest.mark.parametrize(
    ("statement", "warns"),
    [
        ("if (x = in()) out(1);", True),
        ("while (x = in()) out(1);", True),
        ("for (; x = in();) out(1);", True),
        ("do out(1); while (x = in());", True),
        ("while (1) { out(1); if (x = in()) break; }", True),
        ("if ((x = in())) out(1);", False),
        ("if (in() && (x = in())) out(1);", False),
        ("while (x -= 1) out(1);", False),
    ],
)
def test_a_condition_that_assigns(statement, warns):
    found = []
    parse_program(f"void main() {{ int x;\n{statement} }}", settings=Settings(warn=found.append))
    assert [(it.span.line, it.span.column) for it in found] == (
        [(2, statement.index("=") + 1)] if warns else []
    )


def test_whole_message():
    assert str(refusal("int count;\r\nvoid main() {\r\n\tout(1 + \\\r\n\t  cuont);\r\n}")) == (
        "test.cl:4:4: error: `cuont` is not declared\n  \t  cuont);\n  \t  ^\nhint: did you mean `count`?"
    )


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("int a[2][2]; a[0][in()] = 1;", "out of bounds"),
        ("out(1 / (in() - 2));", "division by zero"),
        ("assume(1 && in() < 2);", "assumption is false"),
        ("if (in()) assume(0);", "assumption is false"),
    ],
)
def test_uncertain_errors_wait_for_the_run(statement, message):
    text = f"void main() {{\n{statement} }}"
    run(text, [0])
    with pytest.raises(CompileError, match=f"test.cl:2:.*{message}"):
        run(text, [2])


def test_files_that_are_no_programs(tmp_path):
    for data, message in (
        (b"", "no function `main`"),
        (b"\x7fELF\0\xff", "not a text"),
        (b" " * (3 << 20), "2 MiB"),
    ):
        (tmp_path / "bad.cl").write_bytes(data)
        with pytest.raises(CompileError, match=message):
            read_program(tmp_path / "bad.cl")


def test_damaged_programs_never_give_a_traceback():
    rng = random.Random(0)
    refused = 0
    for _ in range(30):
        words = rng.choice(CASES).path.read_text().split(" ")
        words[rng.randrange(len(words))] = rng.choice(words)
        try:
            parse_program(" ".join(words))
        except CompileError as error:
            refused += error.span.line > 0
    assert refused > 10

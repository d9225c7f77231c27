"""One run reports every error that stands by itself, and none that follows from another."""

import pytest

from chlorophyll.front import parse_program
from chlorophyll.source import CompileError, CompileErrors

# The lines that must be reported, and no others, end with a comment that the message must contain.
PROGRAMS = {
    "a newcomer's C": """
        #include <stdio.h>  // not available
        int total;
        float mean;  // `float`
        int twice(int *p) { return 2 * *p; }  // pointers
        int again(int n) { return again(n); }  // recursion
        void main() {
          int x = in()  // expected `;`
          totl += x;  // did you mean `total`
          out(totl + twice(x));
          mean = 1;
          printf("%d", x);  // library function
        }""",
    "slips in statements": """
        void main() {
          int x = in(), a[4];
          out(x + );  // expected an expression
          whlie (x) { x--; out(x); }  // `while`
          for (int i = 0; i < ; i++) { a[i] = 1; }  // expected an expression
          if (x { out(1); } else { out(2); }  // expected `)`
          do { x = 010; } while (x);  // octal
          do { x--; } while (x +);  // expected an expression
          while (x) { if (x) { a[x = 2; } x--; }  // expected `]`
          x = 1 $ 2;  // unexpected character
          out('a);  // never closed
          out(1);
          a[4] = 1;  // out of bounds
        }""",
    "declarations that fail": """
        const int N = M + 1;  // `M` is not declared
        int a[N];
        unit8_t b;  // uint8_t
        enum { A = 1 / 0, B };  // division by zero
        int t[2] = {1 2};  // expected `}`
        typedef int row[0];  // at least 1
        int f(int x);
        int f(int x,) { return x; }  // expected
        void main() {
          row r;
          int k = missing;  // `missing`
          out(a[0] + b + B + t[1] + r[0]);
          out(f(1));
          out(k + kk);  // `kk`
        }""",
    "a skipped jump": """
        void main() {
          while (1) { if (done) break; }  // `done`
          out(1);
        }""",
    "scopes and depth recover": """
        int f(int x, int x) { return x; }  // already declared
        void g() { { int y; for (int i = 0; i < nine; i++) {} } }  // `nine`
        void main() {
          out(i);  // `i` is not declared
          out(x);  // `x` is not declared
        }""",
    "each instance has the same error": """
        module M(k) { int get() { return k + j; } }  // `j`
        a = new M(1);
        b = new M(2);
        c = new N(3);  // no module `N`
        void main() { out(a.get() + b.get()); out(c.get()); }""",
    "a lost brace": """
        void f() { out(1);
        void g() { out(2); }  // expected
        void main() { g(); }""",
    "a lost type": """
        typedef int 3word;  // before `3word`
        word x;
        void main() { word y; }""",
}


def errors_of(text):
    with pytest.raises(CompileError) as caught:
        parse_program(text, "test.cl")
    return caught.value.errors if isinstance(caught.value, CompileErrors) else [caught.value]


@pytest.mark.parametrize("name", PROGRAMS)
def test_each_error_is_reported_once(name):
    lines = [line.partition("  // ") for line in PROGRAMS[name].split("\n")]
    wanted = {number: words for number, (_, _, words) in enumerate(lines, 1) if words}
    errors = errors_of("\n".join(code for code, _, _ in lines))
    assert [error.span.line for error in errors] == list(wanted), "\n".join(map(str, errors))
    for error in errors:
        assert wanted[error.span.line] in str(error)


@pytest.mark.parametrize("statement", ["out(x{});", "out({} +);"])
def test_twenty_are_enough(statement):
    errors = errors_of("void main() {\n" + "\n".join(map(statement.format, range(500))) + "}")
    assert [error.span.line for error in errors] == list(range(2, 22))


def test_a_long_line_is_quoted_around_the_error():
    [error] = errors_of("void main() { " + "out(1); " * 900 + "out(\x1b); " + "out(1); " * 900 + "}")
    _, quoted, caret = str(error).split("\n")
    assert len(quoted) < 200 and quoted[len(caret) - 5 :].startswith("out(?);")

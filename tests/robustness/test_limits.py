"""Small texts that stand for huge programs. Each would take hours if its limit or shortcut were missing."""

import pytest

from chlorophyll.driver import Options, build
from chlorophyll.front import parse_program
from chlorophyll.source import CompileError


def repeat(pattern, count):
    return "".join(pattern.format(i=i, next=i + 1) for i in range(count))


REFUSED = {
    "tokens": (";" * 2_000_000, "limit of 300,000 tokens"),
    "open quotes": ('"\\' * 500_000 + "x", "never closed"),
    "function copies": (
        repeat("int a{i}[2];", 900)
        + f"void f(int a[]) {{ {'a[0] += a[1] ^ in();' * 3000} }}"
        + f"void main() {{ {repeat('f(a{i});', 900)} }}",
        "limit of 50,000 operations",
    ),
    "initial contents": (
        repeat("int a{i}[2][65536] = {{{{1}}, {{1}}}};", 5000),
        "limit of 50,000 operations",
    ),
    "modules": (
        "module M0() { int x; }"
        + repeat("module M{next}() {{ a = new M{i}(); b = new M{i}(); }}", 40)
        + "m = new M40();",
        "at most 1000 instances",
    ),
    "an array": (
        "int a[100000]; void main() { a[in()] = 1; out(a[in()]); }",
        "(?s)holds about [0-9,]+ in all.*`a` alone takes 100,000 words",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name):
    text, message = REFUSED[name]
    with pytest.raises(CompileError, match=message) as caught:
        build(parse_program(text), Options())
    assert len(str(caught.value)) < 1000


def test_wide_arithmetic_is_counted_in_words(monkeypatch):
    monkeypatch.setattr("chlorophyll.opt.words.lower.MOST_OPS", 1000)
    text = f"void main() {{ long a = in(), b = in(); {'a = a * b / (b | 1); b += a;' * 30} out(a); }}"
    with pytest.raises(CompileError, match="limit of 1,000 operations on words"):
        build(parse_program(text), Options())


def test_a_tree_of_calls_to_an_empty_function_is_not_inlined_whole():
    text = (
        "void f0() {}"
        + repeat("void f{next}() {{ f{i}(); f{i}(); }}", 60)
        + "void main() { out(in()); f60(); }"
    )
    assert build(parse_program(text), Options(goal="cores", effort=0)).mapping.words < 2000

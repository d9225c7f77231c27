"""What is refused, in what words, and where: the `$` marks the place."""

import pytest

from tests.language2016.running import refusal

MAIN = " void main() {}"
F = "int f(int a, int b) { return a; } "

REFUSED = {
    "$for (i from 3 to 3) {}": "never runs",
    "for (i from 0 to $in()) {}": "must be a constant",
    "int::2 p; out($p);": "`p` is a tuple of 2, where one value is needed",
    "int::2 p; int::3 q; q = $p;": "where a tuple of 3 is needed",
    "int::2 p; $p::2 = 1;": "no component 2",
    "int::2 p; p = $in();": "one value, where a tuple of 2",
    "int::2 p; p = p ? 5 $/% 2 : 0;": "cannot depend on a condition",
    "out(5 $/% 2);": "a tuple of 2, where one value",
    "int::$0 p;": "a tuple holds",
    "int::2 v[1] = {(1, 2$, 3)};": "a tuple of 3",
    "int::2$@(1, 2, 3) p;": "gives 3 places",
    "int@$144 x;": "must be below 144",
    "int@1$@2 x;": "already says",
    "typedef int$@1 t;": "cannot be given a place",
    "int@place($y) x;": "`y` is not declared",
    "int@${[0:2]=1} x;": "not an array",
    "int@${[0:2]=1, [2:3]} v[4];": "must cover `v` from 0 to 4",
    "int@{[0:2], $[3:4]} v[4];": "must start at 2",
    "int[2]@${1} v[4];": "each of the 2 blocks",
    "int$[1] v[5000];": "at most 1000 blocks",
    "int[2] v[4]; out(1 +@place($v) 1);": "no one place",
    "int[2] v[4]; out(v[$4]);": "out of bounds for `v`",
    "out(1 +@${[0:2]=1} 1);": "nothing to divide",
    "ghost@{$[0:1], [2:4]} int[2] v[4];": "must cover [0:2]",
    F + "void main() { int a[2], b[3]; a = map(f, a, $b); }": "has 3 elements, not 2",
    F + "void main() { int a[2]; out($map(f, a, a)); }": "`map` must be assigned",
    F + "void main() { int a; a = reduce(f, 0, $a); }": "the name of an array",
    "m = new $M();" + MAIN: "no module `M`",
    "module M(k) {} m = new $M();" + MAIN: "takes 1 argument",
    "module M() { m = new $M(); } m = new M();" + MAIN: "instance of itself",
    "module M() { int x; } m = new M(); void main() { $m.x(); }": "no function `m.x`",
    "module M() { $# 0 --> 1 } m = new M();" + MAIN: "region",
    "module M() { # 0 --> $101 } m = new M()@{700};" + MAIN: "no node 801",
    "module M() {} m = new M()$@REG(203, 100);" + MAIN: "bottom left",
    "# 1 --> $118\n" + MAIN: "no node 118",
    "actor* $g;" + MAIN: "no function `g`",
    F + "int g() { return 1; } actor f@(0~>1); actor $g@(0~>1);" + MAIN: "already an actor for `f`",
    "int@1 f() { return 1; } actor $f@(0~>1);" + MAIN: "holds the result",
    "set_io($404, LOW);": "node 404 has no pins",
    "$set_io(705, LOW);": "takes 4 states",
    "set_io(715, $4);": "a pin's state",
    "digital_read(708, $2);": "no pin 2",
    "delay_ns(715, $in(), 1.8);": "must be a constant",
    "delay_ns(715, 10, $9);": "voltage",
    "out($010);": "ambiguous",
}


@pytest.mark.parametrize("marked", REFUSED)
def test_refused(marked):
    text = marked if "main" in marked else f"void main() {{\n{marked}\n}}"
    before = text[: text.index("$")].split("\n")
    error = refusal(text.replace("$", ""))
    assert REFUSED[marked] in error.message
    assert (error.span.line, error.span.column) == (len(before), len(before[-1]) + 1)

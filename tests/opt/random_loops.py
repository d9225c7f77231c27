"""Seeded programs made of the loops that the loop transformations look for, and of near misses."""

from random import Random

TYPES = ("int", "int", "unsigned", "int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t")


def random_loops(family, seed):
    return FAMILIES[family](Random(seed))


def _expression(r, leaves, depth):
    if depth == 0 or r.random() < 0.1:
        return r.choice([*leaves, *leaves, str(r.randint(0, 99))])
    operator = r.choice(["+", "+", "-", "^", "&", "|", "max", "min", "*"])
    total = _expression(r, leaves, depth - 1)
    for _ in range(r.randint(1, 3)):
        term = _expression(r, leaves, r.randrange(depth))
        left, right = (total, term) if r.random() < 0.7 else (term, total)
        total = f"{operator}({left}, {right})" if operator.isalpha() else f"({left} {operator} {right})"
    return total


def _chains(r):
    type = r.choice(TYPES)
    variables = "".join(f"{r.choice([type, type, r.choice(TYPES)])} {name} = in();" for name in "abc")
    steps = [f"{name} = {_expression(r, ['a', 'b', 'c', 'x', 'y', 'i', name], 2)};" for name in "abc"]
    return f"""
        {type} max({type} p, {type} q) {{ return p > q ? p : q; }}
        {type} min({type} p, {type} q) {{ if (q <= p) p = q; return p; }}
        void main() {{
          {variables}
          for (int i = 0; i < 9; i++) {{
            {r.choice(TYPES)} x = in(), y = in();
            {steps[0]} {r.choice(["", "if (x & 1)"])} {steps[1]} {steps[2]}
            out(a); out((int32_t)b >> 14); out(c);
          }}
        }}"""


def _bits(r):
    type, taps = r.choice(TYPES), hex(r.getrandbits(r.choice([7, 15, 17, 32])))
    top = hex(1 << r.choice([7, 15, 16]))
    step = r.choice(
        [
            f"s = s & 1 ? s >> 1 ^ {taps} : s >> 1;",
            f"if (s & {top}) s = s << 1 ^ {taps}; else s <<= 1;",
            f"s = s >> 1 ^ -(s & 1) & {taps};",
            f"s = s < 0 ? s << 1 ^ {taps} : s << 1;",
            f"s = s >> 1 ^ ((s ^ x) & 1) * {taps}; x >>= 1;",
            f"s = s >> 1 ^ (((s ^ x >> k) & 1) == 0 ? 0 : {taps});",
            "s = s << 1 | x & 1; x >>= 1;",
            "s = (s << 1) + (~(s >> 5 ^ s >> 3) & 1);",
            f"s = s & 3 ? s >> 1 ^ {taps} : s >> 1;",
            f"s = s & 1 ? (s >> 1) + {taps} : s >> 1;",
        ]
    )
    return f"""
        void main() {{
          {type} s = in();
          for (int i = 0; i < 12; i++) {{
            {r.choice(TYPES)} x = in();
            s {r.choice(["^= x", "^= x", "= 0", "= x & 63"])};
            for (int k = 0; k < {r.choice([4, 6, 8, 8, 13])}; k++) {{ {step} }}
            out(s); out((int32_t)s >> 14); out(x);
          }}
        }}"""


def _decisions(r):
    turns, first = r.choice([8, 12, 16, 17]), r.choice([0, 0, 3])
    tests = [
        f"i >= {r.randint(1, 9)}",
        "i & 1",
        "i % 3 == 0",
        "i >> 2 == 1",
        "flag",
        "i && 9 / i > 2",
        "a & 1",
    ]
    steps = ["a += b;", "b ^= a << counts[i & 3];", "a = in();", "out(a);", "b -= i;", "a += a >> (i & 1);"]
    body = "".join(
        f"if ({r.choice(tests)}) {r.choice(steps)} else {r.choice(steps)} {r.choice(steps)}"
        for _ in range(r.randint(1, 2))
    )
    return f"""
        const int counts[4] = {{1, 5, 2, 7}};
        void main() {{
          int a = in(), b = in(), i, flag = 0;
          for (int n = 0; n < 2; n++)
            for (i = {first}; i < {first + turns}; i++) {{ {body} flag = !flag; }}
          out(a); out(b); out(i);
        }}"""


def _nests(r):
    n, m = r.choice([2, 3, 4, 6, 8]), r.choice([2, 4, 5, 8])

    def fill(name, rows, columns):
        return r.choice(
            [
                f"for (int i = 0; i < {rows * columns}; i++) {name}[i] = in() + i;",
                f"for (int i = {rows * columns - 1}; i >= 0; i--) {name}[i] = in() - i;",
                f"ALL(i, {rows}) ALL(j, {columns}) {name}[i * {columns} + j] = in() ^ i;",
                f"ALL(j, {columns}) ALL(i, {rows}) {name}[i * {columns} + j] = in() ^ j;",
                f"ALL(i, {rows}) {{ int y = in() & 1; ALL(j, {columns}) {name}[y * {columns} + j] = j; }}",
            ]
        )

    product = f"a[i * {m} + k] * b[k * {n} + j]"
    work = r.choice(
        [
            f"ALL(i, {n}) ALL(j, {n}) {{ int sum = 0; ALL(k, {m}) sum += {product}; out(sum); }}",
            f"ALL(i, {n}) ALL(j, {n}) ALL(k, {m}) c[i * {n} + j] += {product};",
            f"ALL(i, {n}) ALL(k, {m}) ALL(j, {n}) c[i * {n} + j] += {product};",
            f"ALL(i, {n}) ALL(k, {m}) c[i] += a[i * {m} + {m - 1} - k] * (k ? b[k - 1] : 3);",
            f"ALL(i, {n}) ALL(k, {m}) a[i * {m} + k] = a[i * {m} + k] * b[k] + c[i];",
        ]
    )
    return f"""
        #define ALL(i, n) for (int i = 0; i < n; i++)
        {r.choice(TYPES)} b[{n * m}] = {{1, 2, 3}};
        void main() {{
          ALL(round, {r.randint(1, 2)}) {{
            int a[{n * m}] = {{4, 5}}, c[{n * n}] = {{0}};
            {fill("a", n, m)} {fill("b", m, n)} {work}
            ALL(i, {n * n}) out(c[i]);
            ALL(i, {n * m}) out(a[i]);
          }}
        }}"""


def _windows(r):
    size, mask = r.choice([(28, ""), (28, ""), (8, "& 7"), (28, "& 7")])
    usual = r.choice(["base + i", "base + i", "2 * i", "20 - i", "base"])

    def element():
        index = r.choice([usual] * 8 + ["i", "1"])
        return f"{r.choice('aab')}[{index} + {r.randint(0, 3)} {mask}]"

    def step():
        target = r.choice(
            [f"{element()} =", f"{element()} +=", "sum +=", "sum ^=", f"if (sum & 1) {element()} ="]
        )
        return f"{target} {element()} {r.choice('+-^')} {r.choice([element(), element(), 'in()', 'i'])};"

    return f"""
        {r.choice(TYPES)} a[{size}], b[{size}];
        void main() {{
          int sum = 0;
          for (int i = 0; i < {size}; i++) b[i] = (a[i] = in()) * i;
          for (int base = 0; base < 6; base += 2) {{
            int turns = {r.choice(["2", "9", "9", "in() & 7"])};
            for (int i = 0; i < turns; i++) {{ {"".join(step() for _ in range(r.randint(1, 2)))} }}
          }}
          out(sum);
          for (int i = 0; i < {size}; i++) out(a[i] + b[i]);
        }}"""


def _rings(r):
    size = r.choice([3, 4, 5, 8])
    wrap = f"& {size - 1}" if size in (4, 8) else f"% {size}"
    advance = r.choice(
        [
            "at++;",
            f"at = (at + {r.randint(1, 3)}) {wrap};",
            f"if (++at == {size}) at = 0;",
            f"at = at ? at - 1 : {size - 1};",
            f"if (++at == {size + 3}) at = 0;",
        ]
    )
    taps = " + ".join(f"{i + 2} * ring[(at + {r.randrange(size)}) {wrap}]" for i in range(3))
    return f"""
        {r.choice(TYPES)} ring[{size}] = {{7, 8}};
        void main() {{
          int at = {r.randrange(size)};
          ring[1] = in();
          for (int n = in() | 64; n; n--) {{
            int x = in();
            {r.choice(["", "", "if (x & 2)"])} ring[at {wrap}] = x;
            {r.choice(["", "", "if (x == 5) break;"])}
            out({taps});
            {advance}
          }}
          {r.choice(["", "", "out(ring[0]);"])}
        }}"""


def _independent_turns(r):
    work = r.choice(
        [
            "for (int k = 0; k < 30; k++) x = x * 3 + table[x & 3];",
            "for (int k = x & 7; k; k--) x = x * x + table[k & 3];",
            "while (x > 2 && y > 0) { int rest = x % y; x = y; y = rest; }",
            "if (y) x /= y;",
            "x = x * y ^ table[y & 3];",
            "if (x > y) x -= y >> 2; else x ^= y * 9;",
        ]
    )
    extra = r.choice(
        ["", "", "if (y == 3) break;", "if (y == 4) continue;", "table[y & 3] = x;", "x += sum;"]
    )
    return f"""
        int table[4] = {{5, 6}};
        void main() {{
          int sum = 0;
          for (int round = 0; round < 2; round++) {{
            table[in() & 3] = sum;
            int turns = {r.choice(["12", "13", "3", "in() & 15"])};
            for (int i = 0; i < turns; i++) {{
              int x = in(), y = in();
              {extra} {work} sum += x;
              out(x + i);
            }}
          }}
          out(sum + table[sum & 3]);
        }}"""


def _stages(r):
    def element(name):
        return f"{name}[{r.choice(['i + 1'] * 14 + ['i', 'i + 2', '12 - i', '2 * i', '3'])}]"

    stages = [
        f"{element('a')} = in();",
        f"{element('b')} = {element('a')} + {r.choice([element('a'), element('b'), 'sum', 'in()'])};",
        f"{r.choice(['sum +=', element('a') + ' ^='])} {element('b')} * {r.choice(['i', element('a')])};",
        f"out({element('b')} + {r.choice(['i', 'sum', element('a')])});",
    ]
    loops = [f"for (int i = 0; i < turns; i++) {stage}" for stage in stages if r.random() < 0.85]
    return f"""
        {r.choice(TYPES)} a[26], b[26];
        void main() {{
          int sum = 0;
          for (int round = 0; round < 3; round++) {{
            int turns = {r.choice(["12", "12", "in() & 7", "in() % 13"])};
            {" ".join(loops)}
            out(sum);
          }}
        }}"""


def _updates(r):
    """Some read what other turns write, and so must stay as they are."""
    other = r.choice(
        ["b[k][j]", "b[k][j]", "c[j + 1]", "c[7 - j]", "c[j + 8]", "c[k]", "c[b[k][j] & 7]", "c[j]"]
    )
    inner = r.choice(["j = 0; j < 8; j++", "j = 7; j >= 0; j--", "j = 1; j < 8; j += 2"])
    return f"""
        int b[5][8], c[16];
        void main() {{
          for (int k = 0; k < 5; k++) for (int j = 0; j < 8; j++) c[j + k] += b[k][j] = in();
          for (int k = 0; k < 5; k++) {{
            int scale = b[k][1] + k;
            for (int {inner}) c[j] = (c[j] * 3 ^ scale) + {other};
          }}
          for (int j = 0; j < 16; j++) out(c[j]);
        }}"""


FAMILIES = {  # by the step that each is meant to set off
    "reassociate": _chains,
    "tabulate": _bits,
    "specialise": _decisions,
    "tile": _updates,
    "banks": _nests,
    "reuse": _windows,
    "rings": _rings,
    "fuse": _stages,
    "replicate": _independent_turns,
}

"""Seeded programs for training the cost model: loops of common shapes, with random arithmetic inside."""

from collections.abc import Callable
from random import Random

STREAM_WORDS = (24, 48, 64, 128)


def random_kernel(seed: int) -> tuple[str, list[int]]:
    """The source, and an input for it."""
    random = Random(seed)
    declarations, body, words_a_turn = SHAPES[seed % len(SHAPES)](random)
    turns = max(random.choice(STREAM_WORDS) // words_a_turn, random.randint(1, 3))
    helpers = "int max(int a, int b) { return a > b ? a : b; }\nint abs(int a) { return a < 0 ? -a : a; }"
    source = f"{helpers}\n{declarations}\nvoid main() {{\n  while (1) {{\n{body}\n  }}\n}}\n"
    return source, [random.randrange(256) for _ in range(turns * words_a_turn)]


Shape = tuple[str, str, int]  # declarations, the body of the main loop, and the words that one turn reads


def _mix(r: Random, leaves: list[str], size: int) -> str:
    """An expression with so many operators, which uses its leaves in turn."""
    if size == 0:
        leaves.append(leaf := leaves.pop(0))
        return leaf
    forms = ["({} + {})"] * 4 + ["({} - {})", "({} ^ {})", "({} ^ {})", "max({}, {})", "({} | {})"]
    if r.random() < 0.3:
        form = r.choice(
            [f"({{}} >> {r.randint(1, 5)})", f"({{}} * {r.randint(3, 60)})", "abs({})", "({} & 1023)"]
        )
        return form.format(_mix(r, leaves, size - 1))
    left = r.randrange(size)
    return r.choice(forms).format(_mix(r, leaves, left), _mix(r, leaves, size - 1 - left))


def _table(r: Random, name: str, size: int, most: int = 60) -> str:
    return f"const int {name}[{size}] = {{{', '.join(str(r.randint(-most, most)) for _ in range(size))}}};"


def _read(array: str, size: int) -> str:
    return f"for (int i = 0; i < {size}; i++) {array}[i] = in();"


def _write(array: str, size: int) -> str:
    return f"for (int i = 0; i < {size}; i++) out({array}[i]);"


def _element(r: Random) -> str:
    return r.choice(["int", "int", "uint8_t", "int16_t"])


def _window(r: Random) -> Shape:
    size = r.choice([4, 8, 8, 16, 32])
    term = r.choice(["w[k] * X", "abs(X - w[k])", "(X ^ w[k]) >> 1"])
    if r.random() < 0.5:
        shift = f"for (int k = {size - 1}; k > 0; k--) past[k] = past[k - 1]; past[0] = in();"
        term = term.replace("X", "past[k]")
    else:
        shift = f"at = (at + 1) & {size - 1}; past[at] = in();"
        term = term.replace("X", f"past[(at + k) & {size - 1}]")
    body = f"{shift} int s = 0; for (int k = 0; k < {size}; k++) s += {term}; out({_mix(r, ['s'], 2)});"
    return f"{_table(r, 'w', size)} {_element(r)} past[{size}]; int at;", body, 1


def _layer(r: Random) -> Shape:
    rows, columns = r.choice([3, 4, 6, 8, 12]), r.choice([4, 6, 8, 12])
    term = r.choice(["W * x[j]", "W * x[j]", "abs(W - x[j])"]).replace("W", f"w[i * {columns} + j]")
    ending = r.choice(["out(max(s, 0));", "best = max(best, s);"])
    body = f"""{_read("x", columns)} int best = 0;
        for (int i = 0; i < {rows}; i++) {{
          int s = 0; for (int j = 0; j < {columns}; j++) s += {term}; {ending}
        }}
        out(best);"""
    return f"{_table(r, 'w', rows * columns)} {_element(r)} x[{columns}];", body, columns


def _product(r: Random) -> Shape:
    m, n, k = (r.choice([2, 3, 4, 6, 8, 10]) for _ in range(3))
    loops = [
        f"for (int {name} = 0; {name} < {size}; {name}++)"
        for name, size in zip("ijk", (m, n, k), strict=True)
    ]
    term = r.choice(["{} * {}", "{} * {}", "abs({} - {})"]).format(f"a[i * {k} + k]", f"b[k * {n} + j]")
    work = f"{loops[0]} {loops[1]} {{ int s = 0; {loops[2]} s += {term}; out(s); }}"
    if r.random() < 0.4:
        r.shuffle(loops)
        work = f"{' '.join(loops)} c[i * {n} + j] += {term}; {_write('c', m * n)}"
    declarations = f"{_element(r)} a[{m * k}], b[{k * n}]; int c[{m * n}];"
    return declarations, f"{_read('b', k * n)} {_read('a', m * k)} {work}", (m + n) * k


def _stencil(r: Random) -> Shape:
    width = r.choice([8, 12, 16, 24, 40, 72])
    near = r.sample([f"{row}[i + {step}]" for row in ("old", "now") for step in range(3)], r.randint(3, 6))
    body = f"""for (int i = 0; i < {width}; i++) {{ old[i] = now[i]; now[i] = in(); }}
        for (int i = 0; i < {width - 2}; i++) out({_mix(r, near, len(near) + r.randint(0, 4))});"""
    return f"{_element(r)} old[{width}], now[{width}];", body, width


def _rounds(r: Random) -> Shape:
    rounds, (kind, bits) = r.choice([4, 8, 12, 16, 24]), r.choice([("uint16_t", 16), ("uint32_t", 32)])
    turn, start = r.randint(1, bits - 1), r.choice([f"{kind} a = in(), b = in();", "a ^= in(); b += in();"])
    steps = [
        f"a += (b << {turn} | b >> {bits - turn}) ^ key[i];",
        f"b ^= a + (a >> {r.randint(1, 9)});",
        f"b = a & 1 ? b >> 1 ^ {r.randrange(1 << 15)} : b >> 1;",
        f"if (i < {rounds // 2}) a ^= b; else a -= b & {r.randrange(1 << 15)};",
    ]
    work = " ".join([steps[0], *r.sample(steps[1:], r.randint(1, 3))])
    body = f"{start} for (int i = 0; i < {rounds}; i++) {{ {work} }} out(a & 0xFFFF); out(b & 0xFFFF);"
    return f"{_table(r, 'key', rounds, 30000)} {kind} a, b;", body, 2


def _wavefront(r: Random) -> Shape:
    size = r.choice([6, 8, 12, 16, 28])
    body = f"""int x = in(), left = 0, before = 0;
        for (int j = 0; j < {size}; j++) {{
          int up = row[j];
          left = max({_mix(r, ["before", "x", "w[j]"], r.randint(2, 4))},
                     {r.choice(["left + 1", "max(left, up) - 2"])});
          row[j] = left; before = up;
        }}
        out(left);"""
    return f"{_table(r, 'w', size)} int row[{size}];", body, 1


def _scatter(r: Random) -> Shape:
    size, items = r.choice([16, 32, 64, 128, 256]), r.choice([48, 96, 200])
    slot = f"t[{_mix(r, ['x', 'i'], r.randint(0, 2))} & {size - 1}]"
    update = r.choice(
        [f"{slot} += x;", f"{slot}++;", f"{slot} = max({slot}, x);", f"s ^= {slot}; t[s & 15] = x;"]
    )
    body = f"for (int i = 0; i < {items}; i++) {{ int x = in(); {update} }} {_write('t', size)}"
    return f"int t[{size}], s;", body, items


def _iteration(r: Random) -> Shape:
    loop = r.choice(
        [
            "while (x > 1 && n < 40) { x = x & 1 ? 3 * x + 1 : x >> 1; n++; }",
            "while (x > 0) { n += x % 7; x /= 7; }",
            "while (x > y / 8 + 1) { x -= x >> 2 | 1; n += y; }",
            f"for (int i = 0; i < {r.randint(4, 14)}; i++) "
            f"{{ if (x > y) x -= y >> i; else x += y >> i; n ^= x; }}",
            f"n = x; for (int i = 0; i < {r.randint(2, 5)}; i++) n = (n + y * 50 / (n + 1)) >> 1;",
        ]
    )
    return "", f"int x = in(), y = in(), n = 0; {loop} out({_mix(r, ['n', 'x'], r.randint(1, 4))});", 2


def _in_place(r: Random) -> Shape:
    size = r.choice([8, 16, 16, 32, 64])
    pair = r.choice(
        ["v[i] = p + q; v[j] = p - q;", "if (p > q) { v[i] = q; v[j] = p; }", "v[j] = p * 5 + q >> 2;"]
    )
    loops, other = r.choice(
        [
            (f"for (int d = 1; d < {size}; d *= 2) for (int i = 0; i < {size}; i++) if (!(i & d))", "i | d"),
            (f"for (int d = 0; d < {r.randint(2, 8)}; d++) for (int i = 0; i < {size - 1}; i++)", "i + 1"),
        ]
    )
    work = f"{loops} {{ int j = {other}, p = v[i], q = v[j]; {pair} }}"
    return f"int v[{size}];", f"{_read('v', size)} {work} {_write('v', size)}", size


def _stages(r: Random) -> Shape:
    size, count = r.choice([8, 16, 24, 48]), r.randint(2, 4)
    loops = [
        f"for (int i = 0; i < {size}; i++) "
        f"v{n + 1}[i] = s{n} = {_mix(r, [f'v{n}[i]', r.choice(['i', f's{n}'])], 3)};"
        for n in range(count)
    ]
    declarations = " ".join(f"int v{n}[{size}], s{n};" for n in range(count + 1))
    return declarations, f"{_read('v0', size)} {' '.join(loops)} {_write(f'v{count}', size)}", size


def _feedback(r: Random) -> Shape:
    """Each item waits for the one before."""
    count = r.randint(1, 4)
    states = [f"s{n}" for n in range(count)]
    terms = " + ".join(f"({it} * {r.randint(3, 120)} >> 7)" for it in ["x", *states])
    inner = (
        f"for (int k = 0; k < {r.randint(2, 8)}; k++) y = y & 1 ? y >> 1 ^ {r.randrange(1 << 15)} : y >> 1;"
    )
    work = r.choice(
        [f"y = {terms};", f"y = {_mix(r, ['x', *states], r.randint(3, 9))};", f"y = s0 ^ x; {inner}"]
    )
    shift = " ".join(f"s{n} = s{n - 1};" for n in range(count - 1, 0, -1))
    turn = f"int x = in(), y; {work} {shift} s0 = y;"
    if r.random() < 0.5:
        return f"int {', '.join(states)};", f"{turn} out(y);", 1
    return (
        f"int {', '.join(states)};",
        f"for (int n = (in() & 15) + 16; n > 0; n--) {{ {turn} }} out(s0);",
        33,
    )


def _pointwise(r: Random) -> Shape:
    """No item waits for another."""
    size = r.choice([8, 16, 32, 64])
    steps = [
        f"x = {_mix(r, ['x', 'y'], r.randint(2, 8))};",
        f"y += t[x & {size - 1}];",
        f"if (x > y) x -= y >> 1; else y = {_mix(r, ['y', 'x'], 2)};",
        f"for (int k = 0; k < {r.randint(3, 12)}; k++) if (x >> k & 1) y += t[k & 7];",
        f"y = {r.choice(['x * y >> 4', 'x / 10 + y', '(x & 255) % ((y & 63) + 3)'])};",
    ]
    work = " ".join(r.choices(steps, k=r.randint(2, 5)))
    return _table(r, "t", size), f"int x = in(), y = in(); {work} out(x ^ y);", 2


SHAPES: list[Callable[[Random], Shape]] = [_window, _layer, _product, _stencil, _rounds]
SHAPES += [_wavefront, _scatter, _iteration, _in_place, _stages, _feedback, _pointwise]

"""Seeded loop nests, legal and illegal to reorder, and random steps on them."""

from random import Random

from chlorophyll.front import parse_program
from chlorophyll.ir.checker import check
from chlorophyll.ir.interpreter import interpret
from chlorophyll.opt.pipeline import optimise
from chlorophyll.source import CompileError
from chlorophyll.tune.schedule import Schedule
from chlorophyll.tune.steps import Call, Refusal, apply_steps, survey
from chlorophyll.tune.steps.layout import LAYOUTS
from simulator.chip import load_chip
from tests.opt.compiling import EVERYTHING
from tests.opt.guards import guarded

CHIP = load_chip()
TYPES = ("int", "int", "int", "uint8_t", "int8_t", "unsigned", "int32_t", "bool")


def _head(r, counter, outer, bound):
    """Every counter stays within 0..5."""
    type = r.choice(["int"] * 6 + ["unsigned", "uint8_t", "int32_t"])
    forms = [f"{type} {counter} = 0; {counter} < {bound}; {counter}++"] * 8
    forms += [f"int {counter} = {bound} - 1; {counter} >= 0; {counter}--"] * 2
    forms += [f"{type} {counter} = 1; {counter} < 6; {counter} += 2"]
    forms += [f"int {counter} = {it}; {counter} < 6; {counter}++" for it in outer[-1:]]
    return f"for ({r.choice(forms)})"


def _subscript(r, counters):
    i, j = r.choice(counters), r.choice(counters)
    return r.choice([i, i, i, i, f"{i} + 1", f"5 - {i}", f"({i} + {j}) % 6", f"{i} >> 1", "2", f"v[{i}] & 3"])


def _element(r, counters):
    i, j = _subscript(r, counters), _subscript(r, counters)
    if r.random() < 0.5 and len(counters) > 1:
        i, j = counters[-2:]
    return r.choice([f"a[{i}][{j}]", f"a[{i}][{j}]", f"b[{j}][{i}]", f"v[{i}]", f"w[({i}) * 7 + ({j})]"])


def _statement(r, counters):
    def value():
        leaves = [_element(r, counters) for _ in range(4)] + [*counters, f"table[{counters[0]}]", "3"]
        if r.random() < 0.1:
            leaves = ["s", "p", "t", f"60 / ({_element(r, counters)} + 1)"]
        return f"{r.choice(leaves)} {r.choice('+-*^')} {r.choice(leaves)}"

    target, fold = _element(r, counters), r.choice(["+=", "+=", "-=", "^=", "*=", "|="])
    test = r.choice([f"{counters[-1]} == 0", f"{counters[0]} & 1", f"({value()}) & 1"])
    common = [f"{target} = {value()};", f"{target} {fold} {value()};", f"s {fold} {value()};"]
    rare = [
        f"if ({test}) {r.choice(common)}",
        f"{target} = in();",
        f"if ({test}) {target} = in();",
        f"out({value()});",
        f"if ({test}) out(s);",
        f"if ({test}) {r.choice(['break', 'continue'])};",
        f"t = {value()}; {target} = t;",
        "w[p++ & 31] += 1;",
        f"w[p++ % 49] = {value()};",
        f"s = s * 3 + {target};",
        f"{{ int x[2] = {{{value()}}}; x[{counters[0]} & 1]++; {target} = x[0]; }}",
    ]
    return r.choice(common * 5 + rare)


def _nest(r, outer, depth, bounds):
    counters = [*outer, "ijk"[len(outer)]]
    head = _head(r, counters[-1], outer, bounds[len(outer)])
    if not outer and r.random() < 0.5:  # so that neighbours can often be fused
        head = f"for (int i = 0; i < {bounds[0]}; i++)"
    if len(counters) == depth:
        return f"{head} {{ {' '.join(_statement(r, counters) for _ in range(r.choice([1, 1, 2, 3])))} }}"
    before, after = (_statement(r, counters) if r.random() < 0.08 else "" for _ in range(2))
    return f"{head} {{ {before}\n{_nest(r, counters, depth, bounds)} {after} }}"


def random_program(r):
    bounds = [r.choice(["4", "5", "6", "n", "m"]) for _ in range(3)]
    nests = "\n".join(_nest(r, [], r.choice([1, 2, 2, 2, 3]), bounds) for _ in range(r.randint(1, 3)))
    return f"""
        const int8_t table[6] = {{3, -1, 4, 1, -5, 9}};
        {r.choice(TYPES)} a[7][7] = {{{{1, 2, 3}}, {{4, 5}}, {{6, 7, 8}}}}, b[7][8] = {{{{5}}, {{2, 7, 1}}}};
        {r.choice(TYPES)} v[7] = {{1, 2, 3, 4}}, w[49] = {{9, 8, 7}};
        void main() {{
          int n = in() & 3, m = {r.choice(["in() % 7", "(in() & 3) + 2"])}, p = 0, t = 0;
          {r.choice(TYPES)} s = in();
          {r.choice(["", "for (int i = 0; i < 7; i++) for (int j = 0; j < 7; j++) a[i][j] = in();"])}
          {nests}
          out(s); {r.choice(["", "", "out(p); out(t);"])}
          dump: for (int i = 0; i < 49; i++) out(a[i / 7][i % 7] + 3 * b[i % 7][i / 7] + 5 * w[i] + v[i % 7]);
        }}"""


def random_call(r, facts):
    loops = [loop for name, loop in facts.loops.items() if name != "dump"]
    if not loops or r.random() < 0.15:
        array = r.choice(list(facts.arrays.values()))
        arguments = {"kind": r.choice(LAYOUTS), "banks": r.randint(1, 4), "dimension": r.randint(0, 2)}
        return Call("layout", array.name, arguments)
    loop = r.choice(loops)
    depth = r.randint(1, max(len(loop.nest), 2))
    calls = {
        "unroll": {"factor": r.choice(["full", 1, 2, 3])},
        "spread": {"ways": r.randint(2, 3), "style": r.choice(["copies", "pipeline"])},
        "split": r.choice([{"parts": r.randint(2, 3)}, {"at": r.randint(1, 5)}]),
        "tile": {"sizes": tuple(r.randint(1, 4) for _ in range(depth))},
        "interchange": {"order": tuple(r.sample(loop.nest, len(loop.nest)))},
        "fuse": {},
        "fission": {"after": r.choice([1, 1, 2])},
    }
    reordering = [step for step in ("tile", "interchange", "fuse", "fission") if step in loop.steps]
    step = r.choice([*calls, *reordering * 4])
    return Call(step, loop.name, calls[step])


def _runs(program, r):
    """Inputs that give no error, of which some end early, each with its output."""
    for length in (400, 400, r.randint(3, 20), r.randint(52, 70)):
        words = [r.randint(-3, 40) for _ in range(length)]
        try:
            yield words, interpret(program, words)
        except CompileError:
            continue


def try_steps(seed):
    """Returns the steps that were applied, and those that were refused."""
    r = Random(seed)
    program = result = parse_program(random_program(r), "nest.cl")
    runs, calls, refused = list(_runs(program, r)), [], []
    for _ in range(3):
        call = random_call(r, survey(program, CHIP, calls))
        try:
            result = apply_steps(program, [*calls, call])
        except Refusal:
            refused.append(call.step)
            continue
        calls.append(call)
        check(result)
        assert [(words, interpret(result, words)) for words, _ in runs] == runs, calls
    if runs and seed % 4 == 0:
        result = guarded(optimise(result, Schedule(**EVERYTHING)))
        assert [(words, interpret(result, words)) for words, _ in runs] == runs, calls
    return [call.step for call in calls], refused

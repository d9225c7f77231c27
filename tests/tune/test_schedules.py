from dataclasses import fields
from random import Random

import pytest

from chlorophyll.front import parse_program
from chlorophyll.source import CompileError
from chlorophyll.tune.replay import read_recipe
from chlorophyll.tune.schedule import MapperSettings, Schedule
from chlorophyll.tune.search.derive import derive
from chlorophyll.tune.search.moves import crossed, mutated, random_point, usual_points
from chlorophyll.tune.settings import SETTINGS
from simulator.chip import load_chip
from tests.tune.tuning import CHIP, PROGRAM, recipe_of, recipes, space_of


@pytest.mark.parametrize(
    "values, seeds",
    [
        ("2 + 3 * 4 - 7 / 2 % 2", [13]),
        ("-(2 - 5)", [3]),
        ("{4, 2}", [4, 2]),
        ("1..3", [1, 2, 3]),
        ("1..2 * 4 by 3", [1, 4, 7]),
        ("{9, 1..2}", [9, 1, 2]),
        ("10 * {1, 2} + {1, 2}", [11, 12, 21, 22]),
        ("chip.cores + chip.rows + chip.tile.rows", [152]),
        ("turns(cols)", [8]),
    ],
)
def test_values(values, seeds):
    assert recipes(f"set seed = {values};") == [f"set seed = {seed};" for seed in seeds]


def test_alternatives_and_optional_steps():
    assert recipes("either { unroll(rows); } or { fuse(rows); } optional set reuse = true;") == [
        "unroll(rows);",
        "unroll(rows); set reuse = true;",
        "fuse(rows);",
        "fuse(rows); set reuse = true;",
    ]


def test_requirements_and_choices_that_depend_on_others():
    text = "let a = 1..3; let b = a..3; require a * b != 4 && !(b == 3 && a > 1); tile(rows, [a, b]);"
    assert recipes(text) == [f"tile(rows, sizes = [1, {b}]);" for b in (1, 2, 3)]


def test_conditions_on_the_chip_and_the_goal():
    text = """if (chip.tiles > 0 && chip.name == "ga144-mx") { set seed = chip.tile.rows; }
              else if (goal == energy) { set seed = 2; } else { set seed = 3; }"""
    assert recipes(text, chip=load_chip("ga144-mx")) == ["set seed = 8;"]
    assert recipes(text, goal="energy") == ["set seed = 2;"]
    assert recipes(text) == ["set seed = 3;"]


def test_a_sequence_recurses_to_its_depth():
    text = """sequence halve(loop) depth 2 {
                split(loop, at = turns(loop) / 2); halve(loop.part1); halve(loop.part2);
              }
              halve(cols);"""
    assert recipes(text) == ["split(cols, at = 4); split(cols.part1, at = 2); split(cols.part2, at = 2);"]


def test_each_call_of_a_sequence_chooses_for_itself():
    found = recipes(
        "let most = 2; sequence some(loop) { unroll(loop, 1..most); } some(cols); some(loop = rows);"
    )
    assert found == [
        f"unroll(cols, factor = {a}); unroll(rows, factor = {b});" for a in (1, 2) for b in (1, 2)
    ]


def test_a_variable_lasts_to_the_end_of_its_block():
    assert recipes("let n = 1; { let n = 2; set banks = n; } set seed = n;") == [
        "set banks = 2; set seed = 1;"
    ]


def test_settings_hold_for_every_form():
    plans = recipe_of("set banks = 4;").schedules("time", 144)
    assert len(plans) > 1 and {plan.banks for plan in plans} == {4}
    assert len(random_point(space_of("passes();"), Random(0)).recipe.schedules("time", 144)) == 1


def test_every_field_can_be_set():
    assert {*SETTINGS, "goal"} == {it.name for kind in (Schedule, MapperSettings) for it in fields(kind)}


@pytest.mark.parametrize(
    "text, points, reason",
    [
        ("let n = 1..9; let m = n * {1, 2};", 1, "nothing uses `n`"),
        ("set seed = 1..9; set seed = {1, 2};", 2, "`seed` is set again later"),
        ("set seed = 1..9; either { set seed = 1; } or { set seed = 2; }", 2, "`seed` is set again later"),
        ("either { fuse(rows); } or { let n = 1; fuse(rows); }", 1, "some of its alternatives are the same"),
        ("optional offload(rows, sums = {8, 16});", 1, "`offload` has no effect on this chip"),
        ("set inline_ops = 0..99;", 1, "`inline_ops` has no effect on this program"),
        ("let n = 1..9; if (chip.tiles > 0) { set seed = n; }", 1, "nothing uses `n`"),
    ],
)
def test_pruning(text, points, reason):
    space = space_of(text)
    assert len(list(space.points())) == points
    assert space.notes[0].message == f"this choice is pruned, since {reason}"


def random_block(r, depth):
    def value():
        return r.choice(["1", "2", "a", "b", "{1, 2}", "a..2"])

    def statement():
        name = r.choice(["seed", "banks"])
        simple = [
            f"let {r.choice('ab')} = {value()};",
            f"set {name} = {value()};",
            f"require a <= {value()};",
        ]
        if not depth or r.random() < 0.6:
            return r.choice([*simple, "use();"])
        one, other = random_block(r, depth - 1), random_block(r, depth - 1)
        test = r.choice(["a == b", "chip.rows == 8"])
        return r.choice([f"optional {one}", f"either {one} or {other}", f"if ({test}) {one} else {other}"])

    return f"{{ {' '.join(statement() for _ in range(r.randint(0, 3)))} }}"


def test_pruning_loses_no_recipe(monkeypatch):
    start = "sequence use() { optional set seed = a; } let a = 1..2; let b = 1..2;"
    texts = [start + random_block(Random(seed), 2)[1:-1] for seed in range(40)]
    pruned = [recipes(text) for text in texts]
    monkeypatch.setattr("chlorophyll.tune.language.space.prune", lambda tree, *_: (tree, []))
    whole = [recipes(text) for text in texts]
    assert list(map(set, pruned)) == list(map(set, whole))
    assert sum(map(len, pruned)) < sum(map(len, whole))


@pytest.mark.parametrize(
    "text, place, message",
    [
        ("format 2;", "1:8", "this schedule has format 2, and this chlorc reads format 1"),
        ("fuse(rows)\nfuse(cols);", "1:11", "expected `;`"),
        ("unroll(rows, 2;", "1:15", "expected `)` before `;`"),
        ("set seed = {1, 2;", "1:17", "expected `}` before `;`"),
        ("set seed = ;", "1:12", "expected a value before `;`"),
        ("unroll(depth);", "1:8", 'goes in quotes: "depth"'),
        ("either { }\nfuse(rows);", "2:1", "expected `or` before `fuse`"),
        ("optional {\n", "1:11", "ends in the middle"),
        ("# note", "1:1", "comments start with `//`"),
        ("/* note", "1:1", "never closed"),
        ("if (false) { unrol(rows); }", "1:14", "did you mean `unroll`?"),
        ("set sead = 1;", "1:5", "did you mean `seed`?"),
        ("set reuse = 1;", "1:13", "`reuse` takes `false` or `true`, but this is `1`"),
        ("set seed = true;", "1:12", "takes a number from 0 to"),
        ("unroll(rows, by_ = 2);", "1:14", "`unroll` has no parameter `by_`"),
        ("fuse(rows, 2);", "1:12", "one argument too many"),
        ("spread(rows);", "1:1", "`spread` needs its `ways`"),
        ("unroll(3);", "1:1", "takes a name first"),
        ("let size = 2; set seed = sise + size;", "1:26", "did you mean `size`?"),
        ("set seed = chip.core;", "1:12", "did you mean `chip.cores`?"),
        ("set seed = 1 / 0;", "1:14", "division by zero"),
        ("set seed = 99999 * 99999;", "1:18", "numbers go up to"),
        ("set seed = " + "9" * 5000 + ";", "1:12", "numbers go up to"),
        ("set seed = turns(row);", "1:18", "did you mean `rows`?"),
        ("sequence f() { f(); } f();", "1:16", "calls itself, but has no depth"),
        ("sequence f() depth 32 { f(); f(); } f();", "1:", "passes the limit"),
        ("set seed = " + "-" * 200 + "1;", "1:", "nested more than 100 deep"),
        ("require 1 > 2;", "1:1", "not met"),
        ("\n\tunroll(rows, {2, 4});", "2:15", "needs a schedule with no choices left"),
    ],
)
def test_errors(text, place, message):
    with pytest.raises(CompileError) as caught:
        recipe_of(text)
    assert str(caught.value).startswith(f"app.tune:{place}") and message in str(caught.value)
    assert "^" in str(caught.value)


def test_an_illegal_step_is_refused_with_its_dependence():
    source = """int a[5][5]; void main() { a[0][1] = in();
        rows: for (int i = 0; i < 4; i++) for (int j = 0; j < 4; j++) a[i + 1][j] = a[i][j + 1] + 1;
        out(a[in() & 3][1]); }"""
    with pytest.raises(CompileError, match=r"app.tune:2:1: .*load of `a`.*store to `a`"):
        recipe_of("\ninterchange(rows);").apply(parse_program(source))


def test_a_file_as_people_save_it(tmp_path):
    (tmp_path / "a.tune").write_bytes(b'\xef\xbb\xbfformat 1; // caf\xe9\r\n/* a\r\nb */ unroll("depth", 2);')
    assert str(read_recipe(tmp_path / "a.tune", PROGRAM, CHIP)) == 'unroll("depth", factor = 2);'


def test_every_point_of_the_derived_space_reads_back_as_itself():
    space, random = space_of(derive(PROGRAM, CHIP)), Random(0)
    assert not any(point.recipe.steps for point in usual_points(space, "time"))
    points = [random_point(space, random) for _ in range(10)]
    points += [mutated(space, point, random) for point in points] + [crossed(space, *points[:2], random)]
    assert all(
        child.answers != parent.answers for parent, child in zip(points[:10], points[10:20], strict=True)
    )
    assert {"unroll", "spread", "layout"} <= {call.step for point in points for call in point.recipe.steps}
    for point in points:
        assert str(recipe_of(str(point.recipe))) == str(point.recipe)


@pytest.mark.parametrize("goal", ["time", "energy", "cores"])
def test_the_derived_space_holds_the_forms_of_a_default_build(goal):
    found = [point.recipe.schedules(goal, 144)[0] for point in usual_points(space_of("passes();"), goal)]
    assert list(dict.fromkeys(found[::-1])) == recipe_of("").schedules(goal, 144)

"""The mapper's settings and estimate, and its layouts for long runs and long chains."""

from dataclasses import replace

import pytest

from chlorophyll.front import parse_program, read_program
from chlorophyll.mapping.arrangement import Arrangement
from chlorophyll.mapping.choose import map_program
from chlorophyll.mapping.graph import Grain
from chlorophyll.mapping.partition import partitions
from chlorophyll.mapping.place import place
from chlorophyll.mapping.prospect import estimate
from chlorophyll.mapping.script import write_script
from chlorophyll.mapping.styles import TIME
from chlorophyll.mapping.tasks import build_graph
from chlorophyll.opt.forms import to_words, variants
from chlorophyll.source import CompileError
from chlorophyll.tune.heuristics import schedules
from chlorophyll.tune.schedule import MapperSettings, Schedule
from chlorophyll.tune.steps import Call, apply_steps
from simulator.chip import load_chip
from simulator.run import simulate
from tests.mapping.tile_programs import QUICK, assert_runs, built
from tools.benchmark import PROGRAMS
from tools.growth import filter_source

GA144 = load_chip()
POWERS = parse_program(
    "void main() { for (int i = 0; i < 40; i++) { int x = in(); out(x * x * x * x + x); } }"
)
WORDS = list(range(40))


def test_seeds_give_different_layouts_and_each_the_same_again():
    first, again, *others = (built(POWERS, GA144, replace(QUICK, seed=seed))[1] for seed in (1, 1, 2, 3, 4))
    assert first == again
    assert_runs(POWERS, next(image for image in others if image != first), WORDS)


def test_dear_cores_are_used_less():
    cheap, dear = (built(POWERS, GA144, replace(QUICK, core_price=price))[0] for price in (100, 50_000))
    assert len(dear.cores) < len(cheap.cores)


def test_the_forecasts_are_near_the_truth():
    mapping, image = built(POWERS, GA144)
    ns = simulate(image, WORDS).ns
    assert mapping.ns == pytest.approx(ns, rel=0.4)
    assert estimate(mapping.program, GA144, "time", QUICK).ns == pytest.approx(ns, rel=0.5)
    assert estimate(mapping.program, GA144, "cores", QUICK).ns > ns


def test_copies_of_a_serial_loop_seem_no_faster():
    turn = "s ^= in(); for (int k = 0; k < 30; k++) s += s >> 3;"
    written = parse_program(
        f"void main() {{ int s = 0; a: for (int n = in(); n > 0; n--) {{ {turn} }} out(s); }}"
    )
    forms = written, apply_steps(written, [Call("unroll", "a", {"factor": 2})])
    one, two = (estimate(to_words(form, Schedule()), GA144, "time", QUICK).ns for form in forms)
    assert two == pytest.approx(one, rel=0.2)


def test_the_screen_gets_more_from_the_forecasts_of_a_large_program():
    form = to_words(read_program(PROGRAMS / "life.cl"), Schedule(unroll_words=2600))
    graph = build_graph(form, GA144, Grain(), by_time=True)
    script = write_script(graph)
    placement = place(
        graph, partitions(graph, 52, script)[-1], GA144, dict.fromkeys(graph.nets.values(), 1), 0, 0
    )

    def annealed(is_screened):
        plan = Arrangement(graph, script, placement, GA144, 62)
        plan.screen = plan.screen._replace(strictness=plan.screen.strictness * is_screened)
        return plan.improve(TIME, 2e7 if is_screened else 1e7, 0), plan.cost

    (fewer_steps, screened), (steps, plain) = annealed(True), annealed(False)
    assert fewer_steps < steps and screened < plain


def test_a_program_that_unrolling_shows_to_do_nothing_takes_no_core():
    loop = "for (int i = 0; i < 8; i++)"
    source = f"""void main() {{ int s = 1, a[8]; {loop} a[i] = i * i;
        {loop} s = s * 3 ^ a[i]; if (s == 3) out(in()); }}"""
    forms = variants(parse_program(source), schedules())
    assert forms[0].main.ops and not map_program(forms, GA144, "time", None).cores


def test_without_a_fallback_a_misfit_is_refused():
    accesses = "".join(f"a[in() & 127] += a[in() & 127] + {n};" for n in range(30))
    written = parse_program(f"int a[128]; void main() {{ {accesses} out(a[in() & 127]); }}")
    assert estimate(to_words(written, Schedule()), GA144, "time", QUICK) is None
    with pytest.raises(CompileError, match="found no layout"):
        built(written, GA144, MapperSettings(fallback=False))


def test_a_long_run_of_output_is_spread():
    run = "".join(f"out({n * n});" if n % 10 else f"out(x ^ {n});" for n in range(120))
    written = parse_program(f"void main() {{ while (1) {{ int x = in(); {run} }} }}")
    mapping, image = built(written, GA144)
    assert mapping.style == "spread"
    assert_runs(written, image, WORDS[:5], [0, 1])
    assert simulate(image, WORDS).ns < 16 * 120 * len(WORDS)


def test_a_long_filter_is_as_fast_as_its_slowest_few_taps():
    written = parse_program(filter_source(120))
    _, image = built(written, GA144, unroll_words=2600, reuse=True)
    assert_runs(written, image, WORDS)
    assert simulate(image, WORDS * 10).ns < 150 * 400

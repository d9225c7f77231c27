from dataclasses import replace

import pytest

from chlorophyll.f18a import compile_core
from chlorophyll.f18a.code import Instruction, Label
from chlorophyll.f18a.core import RESCUE_WORDS
from chlorophyll.f18a.pack import pack
from chlorophyll.f18a.polish import Polisher
from chlorophyll.f18a.presets import Presets
from chlorophyll.source import Span
from chlorophyll.superopt.workers import Workers
from simulator.isa import RAM_WORDS, Opcode, Timing
from tests.f18a import bench
from tests.f18a.random_cores import random_core, random_input
from tests.superopt.forth import parse, show
from tests.superopt.random_code import random_text, run


@pytest.fixture(scope="module")
def polish(tmp_path_factory):
    return Polisher(tmp_path_factory.mktemp("cache"))


def in_loop(polish, text):
    """Polishes the body of an endless loop."""
    return show(polish(parse(f"top: {text} jump>top"))).removeprefix("top: ").removesuffix(" jump>top")


def cost(text):
    """The words and the time of a loop, once it is packed."""
    packed = pack(parse(f"top: {text} jump>top"))
    return packed.end, sum(Timing().of_word(word.opcodes) for word in packed.words)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("@b dup drop !b", "@b !b"),
        ("@b @b over push push drop pop pop + !b", "@b @b + !b"),
        ("@b @b @b a! push push a pop or pop or !b", "@b @b or @b or !b"),
        ("@b 5 + 7 + !b", "@b 12 + !b"),
        ("@b dup 1 - 1 + + and !b", "@b dup -1 + and !b"),
        ("@b !b 0 !b", "@b !b dup or !b"),  # the junk in T is not needed
        ("@b @b push drop pop !b", "@b @b !b"),  # nor need junk be dropped
        ("@b 255 and 2/ 255 and !b", "@b 255 and 2/ !b"),  # the prefix has cleared those bits
        ("&x a! @ 2* &x a! !", "&x a! @ 2* !"),
        ("4 a! @ 5 a! @ or !b", "4 a! @+ @ or !b"),
        ("469 b! @b 469 b! !b", "469 b! @b !b"),
    ],
)
def test_finds_known_shortenings(polish, before, after):
    assert cost(in_loop(polish, before)) <= cost(after) < cost(before)


@pytest.mark.parametrize(
    "text",
    [
        "@b @b + !b",
        "@b @b !b !b",
        "&x a! @ &y a! !",  # two addresses are not known to be equal
        "$v !b $v !b",  # a variable is not a constant, whatever it starts as
        "@b !p",
    ],
)
def test_leaves_what_cannot_be_improved(polish, text):
    assert in_loop(polish, text) == text


def test_a_read_stays_when_its_value_is_dead(polish):
    assert in_loop(polish, "@b 2* drop") == "@b"


def test_a_full_stack_leaves_no_room_for_a_zero(polish):
    drain = " ".join(["!b"] * 10)
    assert show(polish(parse(f"0 go: {drain} jump>469"))).startswith("0 go:")
    assert show(polish(parse(f"0 go: {drain[3:]} jump>469"))).endswith(f"or go: {drain[3:]} jump>469")


def test_values_that_circulate_in_the_ring_are_live(polish):
    assert in_loop(polish, "!b drop") == "!b drop"


def test_everything_is_live_where_control_goes_out_of_sight(polish):
    assert show(polish(parse("2* a! call>0xB0"))) == "2* a! call>176"
    assert show(polish(parse("2* a! end: @b jump>end"))) == "end: @b jump>end"


def test_the_body_of_a_unext_loop_is_left_alone(polish):
    assert "loop: dup drop unext>loop" in in_loop(polish, "@b push loop: dup drop unext>loop")


def test_new_instructions_keep_the_spans_of_those_they_replace(polish):
    code = parse("top: @b 5 + 7 + !b jump>top")
    for line, item in enumerate(code):
        if not isinstance(item, Label):
            code[line] = Instruction(item.opcode, item.operand, span=Span("a.cl", line, 1))
    polished = polish(code)[1:]
    lines = {item.opcode: item.span.line for item in polished}
    assert len(polished) == 5
    assert (lines[Opcode.FETCH_B], lines[Opcode.ADD], lines[Opcode.STORE_B]) == (1, 3, 6)
    assert 1 <= lines[Opcode.FETCH_P] <= 5


def test_a_block_longer_than_a_fragment_is_polished_throughout(polish):
    assert in_loop(polish, "@b dup drop !b " * 60) == " ".join(["@b !b"] * 60)


def test_cores_that_differ_only_in_their_ports_are_searched_once(tmp_path):
    polish = Polisher(tmp_path)
    assert in_loop(polish, "469 b! @b - - 277 b! !b") == "469 b! @b 277 b! !b"
    searched = polish.optimizer.searched
    assert in_loop(polish, "373 b! @b - - 325 b! !b") == "373 b! @b 325 b! !b"
    assert (polish.optimizer.searched, polish.proved) == (searched, 1)


@pytest.mark.parametrize("seed", range(80))
def test_random_code_behaves_the_same(polish, seed):
    code = parse(random_text(seed))
    polished = polish([start := Label(), *code], Presets(start), tight=seed % 2)
    for junk in range(3):
        assert run(polished, junk) == run(code, junk), show(polished)


def test_more_effort_finds_more(tmp_path):
    choose = (
        "@b @b @b a! over and over - a and or !b !b"  # each bit from one word or another, as a third says
    )
    polish = Polisher(tmp_path)
    quick = in_loop(polish, choose)
    polish.search_longer(Workers(), print, 3 * 10**8)
    assert cost(in_loop(polish, choose)) < cost(quick)


def polished_from(polish, text, **presets):
    code = parse(text)
    return show(polish(code, Presets(code[0], **presets)))


def test_uses_a_register_that_the_presets_and_every_path_agree_on(polish):
    loop = "top: @ !b 6 a! @ !b {} a! jump>top"
    assert "6" not in polished_from(polish, loop.format(5), a=5)
    assert "6" in polished_from(polish, loop.format(5), a=9)
    assert "6" in polished_from(polish, loop.format(9), a=5)


def test_uses_the_sign_that_a_branch_has_tested(polish):
    text = "top: @b -if>plus {} !b jump>top plus: {} !b jump>top"
    polished = polished_from(polish, text.format("131071 and", "131071 and"))
    assert "plus: !b" in polished
    assert "plus !b" not in polished


def test_a_core_a_few_words_too_large_is_polished_to_fit(polish):
    rescued = 0
    for seed in range(40):
        block, words = random_core(seed, 24), random_input(seed)
        if RAM_WORDS < len(compile_core(block, "right", "time").ram) <= RESCUE_WORDS:
            core = compile_core(block, "right", "time", polish, final=False)
            if len(core.ram) <= RAM_WORDS:
                rescued += 1
                assert len(compile_core(block, "right", "time", polish).ram) <= RAM_WORDS
                node = replace(bench.node_of(core), rest=None)
                assert list(bench.run(node, words, seed).output) == bench.expected(block, words), seed
    assert rescued


@pytest.mark.parametrize("goal", ["time", "size"])
def test_the_back_ends_code_does_the_same_and_gets_smaller(polish, goal):
    saved = 0
    for seed in range(30):
        block, words = random_core(seed, 4 + seed % 12), random_input(seed)
        core = compile_core(block, "right", goal, polish)
        saved += len(compile_core(block, "right", goal).ram) - len(core.ram)
        if len(core.ram) <= RAM_WORDS:
            node = replace(bench.node_of(core), rest=None)
            assert list(bench.run(node, words, seed).output) == bench.expected(block, words), seed
    assert saved > 0

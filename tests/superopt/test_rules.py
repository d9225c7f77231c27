from pathlib import Path

from chlorophyll.f18a.description import ALL_CELLS, F18A, LABEL, A, T
from chlorophyll.f18a.polish import RULES_FILE
from chlorophyll.f18a.syntax import parse, show
from chlorophyll.superopt.machine import Fragment, Liveness, Rewrite
from chlorophyll.superopt.optimizer import Question
from chlorophyll.superopt.options import Resources
from chlorophyll.superopt.prover import Prover
from chlorophyll.superopt.rules import RuleBook, parse_rules, show_rule
from tools.mine_rules import mine, mine_programs


def rewritten(rules, text, live):
    code = parse(text)
    book = RuleBook(parse_rules(rules, F18A))
    for rewrite in book.rewrites(F18A, Liveness(F18A), Fragment(code, live, LABEL)):
        code = rewrite.apply(code)
    return show(code)


def test_every_shipped_rule_is_proved():
    rules, prover = parse_rules(RULES_FILE.read_text(), F18A), Prover(F18A)
    assert len(rules) > 100
    for rule in rules:
        whole = Rewrite(0, len(rule.old), rule.new)
        assert prover.check(rule.old, whole, ALL_CELLS & ~rule.dead).proved, show_rule(rule, F18A)
        # An effect's operand must never be mistaken for a number.
        assert all(step.operand < 0 for step in rule.old if F18A.operations[step.operation].effect)


def test_a_rule_needs_its_dead_cells():
    rule = f"a! a => | 9 {A}"
    assert rewritten(rule, "a! a 2* a! a", 1 << T) == "2*"
    assert rewritten(rule, "a! a 2* a! a", 1 << T | 1 << A) == "2* a! a"


def test_an_unknown_stands_for_the_same_word_throughout():
    rule = "@p:-1 @p:-1 => @p:-1 dup |"
    assert rewritten(rule, "5 5 6 7", ALL_CELLS) == "5 dup 6 7"
    assert rewritten("@p:5 @p:5 => @p:5 dup |", "6 6 5 5", ALL_CELLS) == "6 6 5 dup"


def test_mining_keeps_the_context_that_a_rewrite_needs_and_frees_its_literals():
    code = parse("2/ 7 7 2*")
    answers = {Question(F18A, Fragment(code, 7)): [Rewrite(2, 4, parse("dup 2*"))]}
    assert [show_rule(rule, F18A) for rule in mine(answers)] == ["@p:-1 @p:-1 => @p:-1 dup |"]


def test_mining_gives_the_same_file_from_an_empty_cache_and_a_full_one(tmp_path):
    source = Path(__file__).parents[2] / "programs/run_length.cl"
    first, second = (mine_programs([source], 10**8, Resources(), tmp_path) for _ in range(2))
    assert first == second
    assert parse_rules(first, F18A)

"""`--rules FILE`."""

import pytest

from chlorophyll.cli import main
from chlorophyll.f18a.description import F18A
from chlorophyll.f18a.polish import Polisher
from chlorophyll.superopt import timed
from chlorophyll.superopt.rules_file import RulesFile
from simulator.errors import Fault
from tests.superopt.test_polish import in_loop

TRUE_RULE = "dup + => 2* | 9"
CHOOSE = "over and over - a and or"  # each bit from one word or another; the quick search leaves it long


def search(file, code, *more):
    return main(["superopt", "--code", code, "--rules", str(file), "--seconds", "0.5", *more])


@pytest.mark.parametrize(
    ("code", "more", "best"),
    [
        ("push 65536 pop - 1 + +", [], "- 65537 +"),
        ("256 + 7 or", ["--max-input", "255"], "263 or"),
        ("add a0, a0, a0; slli a0, a0, 3", ["--isa", "rv32im"], "slli a0, a0, 4"),
    ],
)
def test_a_later_search_starts_from_what_an_earlier_one_found(tmp_path, capsys, code, more, best):
    file = tmp_path / "rules.txt"
    assert search(file, code, *more, "--seconds", "30") == 0
    kept, _ = file.read_text(), capsys.readouterr()
    assert search(file, code, *more, "--seconds", "1e-9") == 0
    first = capsys.readouterr().out.splitlines()[0]
    assert " rules " in first and first.endswith(best)
    assert file.read_text() == kept


def test_a_rule_with_a_precondition_applies_only_where_that_holds(tmp_path):
    (file := tmp_path / "rules.txt").write_text("@p:256 + @p:7 or => @p:263 or | 8 9 | 0:0:255\n")
    polish = Polisher(tmp_path, rules="", own_rules=file)
    assert in_loop(polish, "@b 255 and 256 + 7 or !b").endswith("and 263 or !b")
    assert "263" not in in_loop(polish, "@b 511 and 256 + 7 or !b")


def test_a_build_applies_a_rule_that_its_own_search_would_not_find(tmp_path):
    (file := tmp_path / "rules.txt").write_text(f"a! {CHOOSE} => dup a! or over and a or | 8\n")
    text = f"@b @b @b a! {CHOOSE} !b"
    plain, helped = (in_loop(Polisher(tmp_path, own_rules=it), text) for it in (None, file))
    assert "-" in plain.split() and "-" not in helped.split()


def test_ctrl_c_loses_no_find_and_nothing_that_was_there(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (file := tmp_path / "rules.txt").write_bytes(before := f"\ufeff# mine\r\n{TRUE_RULE}".encode())
    monkeypatch.setattr(timed, "_announce", interrupt)
    assert search(file, "5 + 7 +", "--seconds", "30") == 130
    assert file.read_bytes().startswith(before + b"\n")
    assert len(RulesFile(file, F18A).read()) == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2* => 2/ |", "this rule cannot be proved"),
        ("@p:256 + => @p:256 or | 9 | 0:0:256", "this rule cannot be proved"),
        ("@b:-1 drop => | 8 9", "this rule cannot be proved"),
        ("dup + =", "expected a rule"),
        ("dup => dup | | 0:1", "expected a rule"),
        ("swap => |", "there is no operation or cell 'swap'"),
        ("dup => dup | 21", "there is no operation or cell '21'"),
        ("=> |", "a rule replaces 1 to 96 steps"),
        ("dup:-1 => dup:-2 |", "`dup` cannot have the operand -1"),
        ("@p:0 => @p:262144 |", "`@p` cannot have the operand 262144"),
        ("dup => dup | | 21:0:1", "a precondition is"),
    ],
)
def test_a_line_that_is_not_a_true_rule_is_named(tmp_path, line, message):
    (file := tmp_path / "rules.txt").write_text(f"{TRUE_RULE}\n\n[other] machine\n{line}\n")
    with pytest.raises(Fault) as fault:
        RulesFile(file, F18A).read()
    assert str(fault.value).startswith(f"{file}:4: {message}")


def test_a_file_that_cannot_be_written_is_refused_before_the_search(tmp_path, capsys):
    assert search(tmp_path / "missing" / "rules.txt", "dup +") == 1
    assert "rules.txt: No such file or directory" in capsys.readouterr().err

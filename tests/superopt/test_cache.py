import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from chlorophyll.f18a.polish import Polisher
from chlorophyll.superopt.cache import FILE_NAME, Cache, default_folder
from chlorophyll.superopt.machine import Rewrite
from tests.superopt.forth import parse, show
from tests.superopt.random_code import random_text

TEXT = "top: @b 5 + 7 + !b jump>top"


def build(folder, text=TEXT):
    """The polished code, the count of proofs, and whether anything had to be searched."""
    polish = Polisher(folder, rules="")
    return show(polish(parse(text))), polish.proved, polish.optimizer.searched > 0


@pytest.fixture
def cold(tmp_path):
    return build(tmp_path)


@pytest.mark.parametrize("seed", range(5))
def test_a_second_build_searches_nothing_and_gives_the_same(tmp_path, seed):
    code, proved, searched = build(tmp_path, random_text(seed))
    assert searched
    assert build(tmp_path, random_text(seed)) == (code, proved, False)


def test_the_answer_does_not_depend_on_earlier_questions(tmp_path):
    polish = Polisher(tmp_path / "shared", rules="")
    for seed in range(10):
        assert show(polish(parse(random_text(seed)))) == build(tmp_path / str(seed), random_text(seed))[0]


def test_another_cost_or_context_is_another_question(tmp_path, cold):
    polish = Polisher(tmp_path, rules="")
    polish(parse(TEXT), tight=True)
    assert polish.optimizer.searched
    assert build(tmp_path, "top: @b 5 + 7 + !b jump>0xB0")[2]


@pytest.mark.parametrize(
    "damage", [lambda data: b"not a database" * 99, lambda data: data[: len(data) // 2 + 9]]
)
def test_a_damaged_file_is_replaced(tmp_path, cold, damage):
    path = tmp_path / FILE_NAME
    path.write_bytes(damage(path.read_bytes()))
    assert build(tmp_path) == cold
    assert build(tmp_path) == (*cold[:2], False)


@pytest.mark.parametrize("value", [b"[]", b"[[", "text", None, 7])
def test_a_damaged_row_is_searched_again(tmp_path, cold, value):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database, database:
        database.execute("UPDATE searches SET rewrites = ?", (value,))
    assert build(tmp_path) == cold


def test_no_flipped_byte_gives_a_wrong_answer(tmp_path):
    answers = {"question": [Rewrite(1, 2, ())]}
    cache, path = Cache(tmp_path), tmp_path / FILE_NAME
    cache.store(answers)
    sound = path.read_bytes()
    for place in [place for place, byte in enumerate(sound) if byte]:
        path.write_bytes(sound[:place] + bytes([sound[place] ^ 0x81]) + sound[place + 1 :])
        assert cache.load(["question"]) in ({}, answers)
        cache.store(answers)
        assert cache.load(["question"]) in ({}, answers)


def test_a_wrong_rewrite_in_a_sound_row_is_not_trusted(tmp_path, monkeypatch):
    expected = build(tmp_path / "other")
    store = Cache.store
    with monkeypatch.context() as patch:
        patch.setattr(
            Cache, "store", lambda cache, found: store(cache, dict.fromkeys(found, [Rewrite(1, 3, ())]))
        )
        build(tmp_path)
    assert build(tmp_path) == expected


def test_a_folder_that_cannot_be_written_costs_only_time(tmp_path, cold):
    (tmp_path / "file").write_text("")
    assert build(tmp_path / "file" / "cache") == cold


def test_a_locked_cache_costs_only_time(tmp_path, cold):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.execute("BEGIN EXCLUSIVE")
        assert build(tmp_path) == cold


def test_builds_can_share_a_cache(tmp_path):
    def store_and_load(number):
        answers = {f"{number} {index}": [Rewrite(number, index, ())] for index in range(50)}
        Cache(tmp_path).store(answers)
        return answers, Cache(tmp_path).load(list(answers))

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(store_and_load, range(8)))
    assert all(loaded.items() <= stored.items() for stored, loaded in results)
    assert any(loaded == stored for stored, loaded in results)


def test_the_environment_names_the_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CHLORC_CACHE", str(tmp_path))
    assert default_folder() == tmp_path
    monkeypatch.delenv("CHLORC_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert default_folder() == tmp_path / "chlorc"

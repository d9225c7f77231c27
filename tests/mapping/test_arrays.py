import random

import pytest

from chlorophyll.source import CompileError
from tests.mapping.building import assert_agrees, compiled, roles


def tally(size):
    return f"int a[{size}] = {{5, 6}}; void main() {{ while (1) {{ int i = in(); out(a[i] += in()); }} }}"


@pytest.mark.parametrize("size", [2, 20, 45, 60, 61, 62, 63, 64, 65, 118, 119, 500, 3000])
def test_an_array_of_any_size_takes_any_index(size):
    dice = random.Random(size)
    indices = [0, size - 1, *(dice.randrange(size) for _ in range(30))] * 2
    words = [word for index in indices for word in (index, dice.randrange(-999, 999))]
    assert_agrees(tally(size), compiled(tally(size)), words, [7])


@pytest.mark.parametrize("size", [30, 62, 64, 200])
def test_every_entry_of_a_table_is_read(size):
    entries = ", ".join(str(i * i - 700) for i in range(size))
    source = f"const int t[] = {{{entries}}}; void main() {{ while (1) out(t[in()]); }}"
    assert_agrees(source, compiled(source), list(range(size)))


def test_an_array_of_64_words_fills_exactly_one_core():
    assert roles(compiled(tally(64), goal="cores")) == ["memory of a", "work"]


def test_an_array_larger_than_the_chip_is_refused_with_its_size():
    with pytest.raises(CompileError, match="20,?000"):
        compiled(tally(20000))

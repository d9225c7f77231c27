from itertools import pairwise

import pytest

from chlorophyll.ir import WORD, Array, Block, Builder, Kind, Program
from chlorophyll.mapping.memory import Memory
from chlorophyll.mapping.streamed import map_streamed
from chlorophyll.mapping.streamed.paths import find_paths
from chlorophyll.source import CompileError
from simulator.chip import Chip
from simulator.isa import RAM_WORDS
from tests.streamed.running import GA144, check, run, words_of

SHUFFLE = """
int a[%d];
void main() {
  for (int i = 0; i < %d; i++) a[i] = 3 * i;
  while (1) { int i = in(); out(a[i]); a[i] = in(); }
}
"""


def shuffle(size):
    return words_of(SHUFFLE % (size, size))


def long_sum(terms):
    code = Builder()
    x = code.value(Kind.IN)
    for term in range(terms):
        x = code.value(Kind.XOR if term % 2 else Kind.ADD, x, 1000 + term)
    code.emit(Kind.OUT, [x])
    return Program(Block(ops=tuple(code.ops)))


@pytest.mark.parametrize("size", [52, 62, 64, 65, 119, 120, 3000])
def test_arrays_of_any_size(size):
    indices = [*range(0, size, max(1, size // 130)), size - 1]
    check(shuffle(size), [word for index in indices * 2 for word in (index, -index)])


@pytest.mark.parametrize("writable", [False, True])
def test_no_data_bank_overflows(writable):
    for size in range(1, 200):
        memory = Memory(Array("a", WORD, size), writable)
        cores = memory.cores(GA144, 0, list(range(1, 1 + memory.banks)))
        assert all(len(core.code.ram) <= RAM_WORDS for core in cores.values())
        assert sum(len(core.code.data) for core in cores.values()) == size


@pytest.mark.parametrize(("rows", "columns"), [(2, 2), (1, 4), (4, 1), (3, 3), (30, 30)])
def test_any_grid(rows, columns):
    check(shuffle(110), [109, 5, 109, 6, 0], chip=Chip("mine", rows, columns))


def test_code_fills_a_small_chip():
    mapping = check(long_sum(280), [12345], chip=Chip("mine", 2, 4))
    assert len(mapping.cores) == 8


@pytest.mark.parametrize("rows", range(1, 7))
@pytest.mark.parametrize("columns", range(2, 7))
def test_the_chains_share_the_grid_in_any_proportion(rows, columns):
    chip = Chip("mine", rows, columns)
    usable = rows * columns - (rows > 1 and rows * columns % 2)
    for data_banks in range(usable - 1):
        paths = find_paths(chip, data_banks)
        line = [*reversed(paths.data), paths.stream.node, *paths.code]
        assert len(paths.data) == data_banks
        assert len(set(line)) == len(line) == usable
        assert all(there in chip.neighbours(here).values() for here, there in pairwise(line))
    assert find_paths(chip, usable - 1) is None


def test_an_array_too_large_is_refused_at_its_declaration():
    with pytest.raises(
        CompileError, match="and 100,00. of data, but ga144 holds about 8,345 in all"
    ) as error:
        map_streamed(shuffle(100_000), GA144, "time")
    assert error.value.span.line == 2
    assert error.value.hint == "`a` alone takes 100,000 words"


@pytest.mark.parametrize(("terms", "words"), [(200, r"[23]\d\d"), (20_000, "at least 25,0..")])
def test_too_much_code_is_refused(terms, words):
    with pytest.raises(
        CompileError, match=f"needs {words} words of code and . of data, but mine holds about 225"
    ):
        map_streamed(long_sum(terms), Chip("mine", 2, 2), "cores")


def test_one_core_is_enough_for_a_small_program():
    chip = Chip("mine", 1, 1)
    assert run(map_streamed(long_sum(2), chip, "time"), [7], chip) == [1007 ^ 1001]

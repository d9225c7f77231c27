"""What an ISA supplies so that `chlorc superopt` can read and write its code."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from chlorophyll.superopt.machine import Fragment, Machine, Steps


class Reading(NamedTuple):
    """A task's code. The machine may be made to measure, such as with only the registers that it names."""

    machine: Machine
    fragment: Fragment
    inputs: tuple[int, ...]  # the cells that hold them
    cells: Mapping[str, int]  # the names by which a task can assume something of a cell
    show: Callable[[Steps], str]


class Isa(NamedTuple):
    costs: tuple[str, ...]  # their names, the default first
    # From the code, the numbers of inputs and outputs, and a cost's name. Raises ValueError on bad code.
    read: Callable[[str, int, int, str], Reading]

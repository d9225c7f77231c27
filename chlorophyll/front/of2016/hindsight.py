"""What lowering needs to know of later code. If there is any, the program is lowered a second time."""

from dataclasses import dataclass, field, replace

from chlorophyll.front.of2016.spread import Extent
from chlorophyll.source import Span

Variable = tuple[str, Span]


@dataclass
class Hindsight:
    placed: set[Variable] = field(default_factory=set)  # unannotated, but named in some `@place(x)`
    reach: dict[Variable, dict[int, Extent]] = field(default_factory=dict)  # see `Spread.reach`
    in_order: set[str] = field(default_factory=set)  # functions whose folds `reduce` must not regroup

    @staticmethod
    def key(name: str, span: Span) -> Variable:
        return name, replace(span, place=None)

"""Moves values to variables in RAM until no more than a given number are live on the stacks.

Values that control flow passes to one another form a web, as long as no two are live at once. A web is
spilled whole, to one variable, so that its joins need no copies. A spilled value is written once it is
made, and read before each use.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from chlorophyll.f18a.steps import Body, Do, Step, computed, joins
from chlorophyll.source import NOWHERE, Span


def pressure(body: Body) -> int:
    return max(map(len, _live_sets(body)))


def spill(body: Body, limit: int, fresh: Iterator[int], new_variable: Callable[[], int]) -> None:
    """Needs the live values marked, and leaves those marks stale."""
    webs = _webs(body)
    chosen = _choose(body, webs, limit)
    variables = {web: new_variable() for web in chosen}
    homes = {value: variables[web] for value, web in webs.items() if web in variables}
    _Rewriter(homes, fresh).block(body, (), ())


def _live_sets(body: Body) -> Iterator[frozenset[int]]:
    yield body.before
    for step in body.walk():
        yield step.after
        yield from (block.before.union(block.params) for block in step.blocks)


def _webs(body: Body) -> dict[int, int]:
    """Maps each value to the first of its web."""
    live_at_birth: dict[int, frozenset[int]] = {}
    for step in body.walk():
        live_at_birth.update(dict.fromkeys(step.results, step.after.union(step.results)))
        for block in step.blocks:
            also = step.after if step.do is Do.REPEAT else ()
            live_at_birth.update(dict.fromkeys(block.params, block.before.union(block.params, also)))
    webs = {value: value for value in live_at_birth}
    members = {value: [value] for value in live_at_birth}
    counters = {step.blocks[0].params[0] for step in body.walk() if step.do is Do.REPEAT}

    def overlap(first: int, second: int) -> bool:
        return any(not live_at_birth[value].isdisjoint(members[second]) for value in members[first])

    for step in sorted((step for step in body.walk() if step.blocks), key=lambda step: -step.runs):
        for names, values in joins(step):
            for name, value in zip(names, values, strict=True):
                if value < 0 or name in counters:
                    continue
                first, second = webs[name], webs[value]
                if first != second and not overlap(first, second) and not overlap(second, first):
                    webs.update(dict.fromkeys(members[second], first))
                    members[first] += members.pop(second)
    return webs


def _choose(body: Body, webs: dict[int, int], limit: int) -> list[int]:
    """Where too much is live, spills the webs that are used least for the time that they stay."""
    uses: dict[int, float] = defaultdict(float)
    for step in body.walk():
        touched = (
            step.args if step.do in (Do.IF, Do.EXIT) else () if step.blocks else step.args + step.results
        )
        for value in computed(touched):
            uses[webs[value]] += step.runs**0.5
        if step.do is Do.REPEAT:
            uses[step.blocks[0].params[0]] += 2 * step.blocks[0].runs ** 0.5
    crowds = [live for live in _live_sets(body) if len(live) > limit]
    stay = Counter(webs[value] for live in crowds for value in live)
    chosen: dict[int, None] = {}
    for live in crowds:
        left = [webs[value] for value in live if webs[value] not in chosen]
        left.sort(key=lambda web: (uses[web] / stay[web], web))
        chosen.update(dict.fromkeys(left[: max(0, len(left) - limit)]))
    return list(chosen)


class _Rewriter:
    def __init__(self, homes: dict[int, int], fresh: Iterator[int]) -> None:
        self.homes, self.fresh = homes, fresh

    def block(self, body: Body, targets: tuple[int, ...], loop_results: tuple[int, ...]) -> None:
        """`targets` are the names that the block's yields are passed to."""
        steps, body.steps = body.steps, []
        for step in steps:
            if step.do in (Do.LOOP, Do.REPEAT):
                self.loop(body, step)
                continue
            loaded = {arg: self.read(body, arg, step.span) for arg in dict.fromkeys(step.args)}
            step.args = tuple(loaded[arg] for arg in step.args)
            body.steps.append(step)
            for block in step.blocks:
                self.block(block, step.results if step.do is Do.IF else loop_results, ())
            if step.blocks:
                step.results = self.on_stack(step.results)
                continue
            for result in step.results[::-1]:
                if result in self.homes and result in step.after:
                    self.write(body, self.homes[result], result, step.span)
        if body.yields:
            body.yields = self.pass_on(body, targets, body.yields, steps[-1].span if steps else NOWHERE)

    def loop(self, outer: Body, step: Step) -> None:
        body = step.blocks[0]
        # A count must be in R at the head and foot of its loop, so it is in RAM only between them.
        count_home = self.homes.pop(body.params[0], None) if step.do is Do.REPEAT else None
        step.args = self.pass_on(outer, body.params, step.args, step.span)
        outer.steps.append(step)
        self.block(body, body.params, step.results)
        body.params, step.results = self.on_stack(body.params), self.on_stack(step.results)
        if count_home and body.yields:
            self.write(body, count_home, body.params[0], step.span)
            body.steps.insert(0, body.steps.pop())
            body.yields = (self.load(body, count_home, step.span), *body.yields[1:])

    def on_stack(self, values: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(value for value in values if value not in self.homes)

    def pass_on(
        self, body: Body, names: tuple[int, ...], values: tuple[int, ...], span: Span
    ) -> tuple[int, ...]:
        """Assigns all the spilled names at once, and returns the values for the other names."""
        pairs = list(zip(names, values, strict=True))
        copies = {self.homes[name]: value for name, value in pairs if name in self.homes}
        copies = {home: value for home, value in copies.items() if self.homes.get(value) != home}
        rest = [value for name, value in pairs if name not in self.homes]
        rest = [self.read(body, value, span) if self.homes.get(value) in copies else value for value in rest]
        while copies:
            sources = {self.homes.get(value) for value in copies.values()}
            free = [home for home in copies if home not in sources]
            for home in free:
                self.write(body, home, self.read(body, copies.pop(home), span), span)
            if not free:
                home = next(iter(copies))
                saved = self.load(body, home, span)
                copies = {
                    to: saved if self.homes.get(value) == home else value for to, value in copies.items()
                }
        return tuple(self.read(body, value, span) for value in rest)

    def read(self, body: Body, value: int, span: Span) -> int:
        home = self.homes.get(value)
        return self.load(body, home, span) if home else value

    def load(self, body: Body, home: int, span: Span) -> int:
        copy = next(self.fresh)
        body.steps.append(Step(Do.READ, (home,), (copy,), span=span, runs=body.runs, memory=home))
        return copy

    def write(self, body: Body, home: int, value: int, span: Span) -> None:
        body.steps.append(Step(Do.WRITE, (home, value), span=span, runs=body.runs, memory=home))

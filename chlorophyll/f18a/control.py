"""Code for conditionals and loops, around the beam search for the steps between them.

Where control flow meets, all edges must agree on a layout. Each edge proposes the layouts that suit it,
and the cheapest for all of them wins. A loop is compiled for several layouts of its head.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from chlorophyll.f18a.arrange import conform
from chlorophyll.f18a.beam import Beam, Crowded, Effort
from chlorophyll.f18a.code import Label
from chlorophyll.f18a.cost import NEW_WORD, fits_micro_loop
from chlorophyll.f18a.heads import Heads
from chlorophyll.f18a.layouts import compact, layout_like, renamed
from chlorophyll.f18a.lower import BRANCH_TESTS
from chlorophyll.f18a.paths import Path, Piece, cost_of, pieces
from chlorophyll.f18a.state import State, tidy
from chlorophyll.f18a.steps import JUNK, Body, Do, Step, completes
from chlorophyll.ir.nodes import Test
from simulator.isa import Opcode

Pinned = frozenset[int]  # constants that a loop keeps on the stacks


class _Edge(NamedTuple):
    """The ways found to the end of a block, and what it passes on."""

    paths: list[Path]
    passed: Mapping[int, int]
    runs: float


def search(body: Body, effort: Effort) -> Piece | None:
    """The body's parameters are on the data stack at its start, and it leaves its yields there."""
    searcher = _Search(body, effort)
    paths = searcher.block(body, [Path(0.0, State(body.params))], frozenset())
    last = Step(Do.IF, span=body.steps[-1].span) if body.steps else Step(Do.IF)
    path = searcher.reach(_Edge(paths, {}, body.runs), State(body.yields), last)
    if not path:
        raise Crowded
    return path.code


def _branch(test: Test) -> tuple[int]:
    return (Opcode.IF if test in (Test.ZERO, Test.NONZERO) else Opcode.MINUS_IF,)


def _agreed(layout: State, others: list[State], pinned: Pinned) -> State:
    """The layout without the addresses in A and B that some other edge would have to load."""
    keeps_a = layout.a > 0 or layout.a in pinned or all(state.a == layout.a for state in others)
    keeps_b = all(state.b == layout.b for state in others)
    return layout._replace(a=layout.a if keeps_a else JUNK, b=layout.b if keeps_b else JUNK)


class _Search:
    def __init__(self, body: Body, effort: Effort) -> None:
        self.beam, self.effort = Beam(body, effort), effort
        self.first_step = body.steps[0] if body.steps else None
        self.loops: dict[tuple[Step, Pinned], Heads] = {}
        self.arms: dict[tuple[Body, State, Pinned], list[Path]] = {}
        self.exit_labels = {step: Label("exit") for step in body.walk() if step.do is Do.EXIT}

    def block(self, body: Body, paths: list[Path], pinned: Pinned) -> list[Path]:
        run: list[Step] = []
        for step in body.steps:
            if step.do in (Do.IF, Do.EXIT):
                rest = step.after if step.do is Do.EXIT else step.blocks[1].before
                paths = self.beam.advance(paths, [*run, step], step.blocks[0].before | rest | pinned)
            elif step.blocks and run:
                paths = self.beam.advance(paths, run, run[-1].after | pinned)
            if step.do is Do.IF:
                paths = self.conditional(step, paths, pinned)
            elif step.do is Do.EXIT:
                paths = [self.leave(step, path, step.after | pinned) for path in paths]
            elif step.blocks:
                paths = self.loop(step, paths, pinned)
            run.append(step)
            if step.blocks:
                run.clear()
        return self.beam.advance(paths, run, run[-1].after | pinned) if run else paths

    def edge(self, body: Body, state: State, names: tuple[int, ...], pinned: Pinned) -> _Edge:
        key = body, tidy(state, body.before | pinned), pinned
        if key not in self.arms:
            self.arms[key] = self.block(body, [Path(0.0, key[1])], pinned)
        return _Edge(self.arms[key], dict(zip(names, body.yields, strict=False)), body.runs)

    def reach(self, edge: _Edge, layout: State, step: Step) -> Path | None:
        """The cheapest way along an edge that ends in `layout`."""
        wanted = renamed(layout, edge.passed)
        found: list[Path] = []
        for path in sorted(edge.paths, key=cost_of):
            if any(other.cost <= path.cost for other in found):
                break
            if (moves := conform(path.state, wanted)) is not None:
                found.append(self.beam.extend(path, moves, step, edge.runs))
        return min(found, key=cost_of)._replace(state=layout) if found else None

    def meet(self, edges: list[_Edge], step: Step, pinned: Pinned) -> Iterator[list[Path]]:
        """For each layout worth trying, a path along each edge to it."""
        through = step.after.difference(step.results) | pinned
        layouts: dict[State, None] = {}
        for edge in edges:
            for path in edge.paths[:2]:
                layout = layout_like(path.state, edge.passed, through)
                others = [other.paths[0].state for other in edges if other is not edge]
                layouts.update(dict.fromkeys([_agreed(layout, others, pinned), layout]))
        layouts[compact(next(iter(layouts)))] = None
        for layout in layouts:
            paths = [way for edge in edges if (way := self.reach(edge, layout, step))]
            if len(paths) == len(edges):
                yield paths

    def conditional(self, step: Step, tested: list[Path], pinned: Pinned) -> list[Path]:
        """Only arms with no control flow of their own are compiled from more than one state."""
        is_simple = not any(inner.blocks for block in step.blocks for inner in block.steps)
        found = []
        for entry in tested[: 1 + self.effort.width // 3 if is_simple else 1]:
            edges = {block: self.edge(block, entry.state, step.results, pinned) for block in step.blocks}
            ending = [block for block in step.blocks if block.ends()]
            arms = {block: edge.paths[0] for block, edge in edges.items()}
            for met in self.meet([edges[block] for block in ending], step, pinned) if ending else [[]]:
                arms.update(zip(ending, met, strict=True))
                found.append(self.join_arms(step, entry, *arms.values()))
        return self.beam.best(found, step)

    def join_arms(self, step: Step, entry: Path, first: Path, second: Path) -> Path:
        extend, other, end = self.beam.extend, Label("else"), Label("then")
        path = extend(entry, _branch(step.test), step, step.runs, other).then(first, step)
        if second.code and step.blocks[0].ends():
            path = extend(path, (Opcode.JUMP,), step, step.blocks[0].runs, end)
        path = extend(path, (NEW_WORD,), step, step.blocks[0].runs, other).then(second, step)
        path = extend(path, (NEW_WORD,), step, step.blocks[1].runs, end)
        return path if step.blocks[1].ends() else path._replace(state=first.state)

    def leave(self, step: Step, path: Path, live: frozenset[int]) -> Path:
        extend, out = self.beam.extend, self.exit_labels[step]
        if step.test in BRANCH_TESTS:
            path = extend(path, _branch(step.test), step, step.runs, out)
        else:
            stay = Label("stay")
            path = extend(path, _branch(step.test), step, step.runs, stay)
            path = extend(extend(path, (Opcode.JUMP,), step, 0, out), (NEW_WORD,), step, 0, stay)
        return path._replace(state=tidy(path.state, live), exits=(*path.exits, path.state))

    def loop(self, step: Step, paths: list[Path], pinned: Pinned) -> list[Path]:
        body, is_first = step.blocks[0], step is self.first_step
        starts = dict(zip(body.params, step.args, strict=True))
        through = body.before.difference(body.params) | pinned
        if (step, pinned) not in self.loops:
            self.loops[step, pinned] = Heads(step, through, self.effort.loop_steps, is_first)
        heads = self.loops[step, pinned]
        for head in heads.to_try(layout_like(paths[0].state, starts, through)):
            inside = pinned | heads.constants_in(head)
            with suppress(Crowded):
                ends = self.block(body, [Path(0.0, tidy(head, body.before | inside))], inside)
                edge = _Edge(ends, dict(zip(body.params, body.yields, strict=False)), body.runs)
                heads.record(head, ends[0].state, self.close(step, head, edge, pinned))
        unread = {name: JUNK for name in body.params[step.do is Do.REPEAT :] if name not in body.before}
        entry, found = _Edge(paths, starts | unread, step.runs), []
        for head, inner in heads.best(self.effort.width):
            if path := self.reach(entry, head, step):
                if is_first:
                    path = path._replace(cost=2.0 * len(head.returns))  # the boot stream sets the rest
                found.append(self.beam.extend(path, (NEW_WORD,), step, step.runs, Label()).then(inner, step))
        return self.beam.best(found, step)

    def close(self, step: Step, head: State, edge: _Edge, pinned: Pinned) -> Path:
        """The whole loop, from its head to the state after it."""
        extend, body, start = self.beam.extend, step.blocks[0], Label("loop", step.blocks[0].runs / step.runs)
        turn = self.reach(edge, head, step) if body.ends() else edge.paths[0]
        if not turn:
            raise Crowded
        path = extend(Path(0.0, head), (NEW_WORD,), step, 0, start).then(turn, step)
        if step.do is Do.REPEAT and body.ends():
            moves = tuple(move for piece in pieces(turn.code) for move in piece.moves)
            back = Opcode.UNEXT if fits_micro_loop(moves) else Opcode.NEXT
            after = tidy(head._replace(returns=head.returns[:-1]), step.after | pinned)
            return extend(path, (back,), step, body.runs, start)._replace(state=after)
        if body.ends():
            path = extend(path, (Opcode.JUMP,), step, body.runs, start)
        if not completes(step):
            return path
        exits = list(zip(body.exits(), turn.exits, strict=True))[::-1]
        edges = [self.edge(leave.blocks[0], state, step.results, pinned) for leave, state in exits]
        choices = [self.join_exits(step, path, paths) for paths in self.meet(edges, step, pinned)]
        return self.beam.best(choices, step)[0]

    def join_exits(self, step: Step, path: Path, ways_out: list[Path]) -> Path:
        """Puts the code of each way out after the loop, that of the last EXIT first."""
        extend, end = self.beam.extend, Label("done")
        exits = zip(reversed(step.blocks[0].exits()), ways_out, strict=True)
        for index, (leave, way) in enumerate(sorted(exits, key=lambda pair: not pair[1].code)):
            if index and way.code:
                path = extend(path, (Opcode.JUMP,), step, step.runs, end)
            path = extend(path, (NEW_WORD,), step, 0, self.exit_labels[leave]).then(way, step)
        return extend(path, (NEW_WORD,), step, step.runs, end) if len(ways_out) > 1 else path

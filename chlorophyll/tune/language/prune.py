"""Drops the statements of a schedule file that cannot affect the result, so that their choices cost nothing.

Each block is read backwards, knowing which variables are used later and which settings are certain to be set
again. Choices that only turn out to make no difference are left to the search, which compares the
programs that they give.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NoReturn

from chlorophyll.source import CompileWarning
from chlorophyll.tune.language import syntax
from chlorophyll.tune.language.expressions import Names, evaluate_as
from chlorophyll.tune.language.syntax import Block, Node


@dataclass
class _Later:
    used: set[str]
    settings: set[str]

    def copy(self) -> "_Later":
        return _Later(set(self.used), set(self.settings))


def prune(tree: syntax.File, facts: Names, idle: Collection[str]) -> tuple[syntax.File, list[CompileWarning]]:
    """`idle` names the settings and steps that mean nothing to this program and chip.

    There is a warning for each statement with a choice that is dropped, unless the file's own conditions on
    the chip drop it.
    """
    pruner = _Pruner(facts, idle)
    own = [it for it in tree.sequences if it.span.file == tree.span.file]  # only these use its variables
    shared = {name for it in own for name in _names_in(it) if name not in it.parameters}
    sequences = tuple(replace(it, body=pruner.block(it.body, _Later(set(), set()))) for it in tree.sequences)
    body = pruner.block(tree.body, _Later(shared, set()))
    notes = sorted(pruner.notes, key=lambda note: (note.span.line, note.span.column))
    return replace(tree, body=body, sequences=sequences), notes


def _names_in(node: Node) -> set[str]:
    return {it.stem for it in node.walk() if isinstance(it, syntax.Name)}


class _Unknown(Exception):
    """A value depends on more than the chip and the goal."""


def _unknown(*_: object) -> NoReturn:
    raise _Unknown


class _Pruner:
    def __init__(self, facts: Names, idle: Collection[str]) -> None:
        self.facts, self.idle = facts, idle
        self.notes: list[CompileWarning] = []

    def block(self, block: Block, later: _Later) -> Block:
        """Brings `later` up to date for the start of the block."""
        kept = [it for node in reversed(block.statements) if (it := self.statement(node, later))]
        return replace(block, statements=tuple(reversed(kept)))

    def statement(self, node: Node, later: _Later) -> Node | None:
        match node:
            case Block():
                return block if (block := self.block(node, later)).statements else None
            case syntax.Either():
                return self.either(node, later)
            case syntax.If():
                return self.condition(node, later)
        if reason := self.why_dead(node, later):
            if node.has_choice:
                self.note(node, reason)
            return None
        if isinstance(node, syntax.Set):
            later.settings.add(node.name)
        later.used |= _names_in(node)
        return node

    def why_dead(self, node: Node, later: _Later) -> str:
        match node:
            case syntax.Let() if node.name not in later.used:
                return f"nothing uses `{node.name}`"
            case syntax.Set() if node.name in later.settings:
                return f"`{node.name}` is set again later"
            case syntax.Set() if node.name in self.idle:
                return f"`{node.name}` has no effect on this program"
            case syntax.Use() if node.name in self.idle and node.has_choice:
                return f"`{node.name}` has no effect on this chip"
        return ""

    def either(self, node: syntax.Either, later: _Later) -> Node | None:
        blocks = tuple(dict.fromkeys(self.branches(node.blocks, later)))
        if len(blocks) < len(node.blocks) and any(block.statements for block in blocks):
            self.note(node, "some of its alternatives are the same")
        if len(blocks) > 1:
            return replace(node, blocks=blocks)
        return blocks[0] if blocks[0].statements else None

    def condition(self, node: syntax.If, later: _Later) -> Node | None:
        if (truth := self.known(node.condition)) is not None:
            return self.statement(node.then if truth else node.otherwise, later)
        then, otherwise = self.branches((node.then, node.otherwise), later)
        if not then.statements and not otherwise.statements:
            return None
        later.used |= _names_in(node.condition)
        return replace(node, then=then, otherwise=otherwise)

    def known(self, condition: Node) -> bool | None:
        if not _names_in(condition) <= {"chip", "goal"}:
            return None
        try:
            return bool(evaluate_as(bool, condition, self.facts, _unknown))
        except _Unknown:
            return None

    def branches(self, blocks: tuple[Block, ...], later: _Later) -> list[Block]:
        starts = [later.copy() for _ in blocks]
        pruned = [self.block(block, start) for block, start in zip(blocks, starts, strict=True)]
        later.used = set.union(*(start.used for start in starts))
        later.settings = set.intersection(*(start.settings for start in starts))
        return pruned

    def note(self, node: Node, reason: str) -> None:
        self.notes.append(CompileWarning(f"this choice is pruned, since {reason}", node.span))

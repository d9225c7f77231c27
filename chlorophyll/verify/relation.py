"""Infers what is always true of some cells at one point of the code.

The first visit is taken as the whole truth. Each later one keeps only what both have in common: cells
that never changed, and groups of cells that differ by a constant or add up to one. Each group gets one
symbol. Groups only ever split, so this ends, and then the cells stand for every visit.
"""

from chlorophyll.verify.terms import Term, Terms, Word, offset_of


class Relation:
    def __init__(self, cells: list[Word], terms: Terms) -> None:
        self.first = self.cells = cells
        self.terms = terms
        self.symbols: dict[int, Term] = {}  # each is the first cell of its group, and is not in `first`

    def widen(self, visit: list[Word]) -> bool:
        """Makes `cells` cover this visit too. Returns whether they had to change."""
        groups: dict[tuple[Word, Word], Word] = {}
        cells = [
            old if old == new == first else self._common(index, old, new, groups)
            for index, (first, old, new) in enumerate(zip(self.first, self.cells, visit, strict=True))
        ]
        changed, self.cells = cells != self.cells, cells
        return changed

    def _common(self, index: int, old: Word, new: Word, groups: dict[tuple[Word, Word], Word]) -> Word:
        """`groups` maps a pair of old and new words, the old with no offset, to the word that covers both."""
        terms, offset = self.terms, offset_of(old)
        pair = (terms.subtract(old, offset), terms.subtract(new, offset)) if offset else (old, new)
        if pair not in groups:
            if index not in self.symbols:
                self.symbols[index] = terms.symbol()
            groups[pair] = word = terms.subtract(self.symbols[index], offset)
            groups[terms.subtract(0, pair[0]), terms.subtract(0, pair[1])] = terms.subtract(0, word)
        return terms.add(groups[pair], offset) if offset else groups[pair]

"""How hard to search. Every limit counts work, so that the result is the same on any machine."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    credit: int  # for the edits of one candidate; see the prices in `moves`
    window: int  # the most steps that one rewrite replaces
    refutations: int  # counterexamples kept for one piece of code; after that, a refuted start is passed over
    proof: int  # Z3's resource limit for one rewrite


BUDGETS = {  # by effort
    1: Budget(credit=12, window=12, refutations=8, proof=300_000),
    2: Budget(credit=18, window=20, refutations=32, proof=3_000_000),
}

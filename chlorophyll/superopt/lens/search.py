"""Lengthens prefixes or suffixes, whichever is cheaper, and joins the longest of each.

After joining prefixes of f steps with suffixes of b, every program of up to f + b steps has been
considered, provided that its effects lie in the prefix and that any literal there is one of the window's.
A counterexample becomes another test, which splits the classes that it tells apart.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from chlorophyll.superopt.attempt import Attempt, Coverage
from chlorophyll.superopt.bench import Bench, Reply, Window
from chlorophyll.superopt.lens.backward import LONGEST_SUFFIX, Level, Suffixes
from chlorophyll.superopt.lens.forward import CHUNK_WORK, Prefixes
from chlorophyll.superopt.lens.join import join, new_meeting
from chlorophyll.superopt.machine import Rewrite, Step, Steps
from chlorophyll.superopt.tables import NONE

SETUP_WORK = 400_000
BACKWARD_WORK = 1500  # for one step from one suffix
MOST_BACKWARD_STEPS = 200_000  # in one level, which bounds its memory
BACKWARD_SHARE = 30  # a suffix takes as long to make as this many prefixes, given that it is often reused
SHARING_WORK = 35_000_000  # with more, the suffixes grow too large to keep
STATES_AT_A_TIME = 1 << 20


def search(bench: Bench, attempt: Attempt) -> Coverage:
    while bench.may_go_on:
        bench.work_left -= SETUP_WORK
        enumeration = _Enumeration(bench, bench.window(attempt.start, attempt.end), attempt.setting)
        steps = enumeration.find()
        if steps is None:
            return enumeration.coverage
        del enumeration  # and its memory, before the next
        if bench.offer(Rewrite(attempt.start, attempt.end, steps)) is not Reply.REFUTED:
            break
    return Coverage.PARTIAL


_shared_suffixes = lru_cache(maxsize=24)(Suffixes)


class _Enumeration:
    def __init__(self, bench: Bench, window: Window, memory: int) -> None:
        self._bench, self._window, self._kit = bench, window, bench.kit
        self._prefixes = prefixes = Prefixes(bench, window, memory)
        make_suffixes = _shared_suffixes if bench.work_left <= SHARING_WORK else Suffixes
        self._suffixes = make_suffixes(bench.kit, window.live, len(set(prefixes.goals.tolist())))
        guesses = [*(literal for literal in window.literals if literal >= 0), 0, 1, bench.kit.machine.mask]
        room = min(len(prefixes.store.states), STATES_AT_A_TIME)
        self._meeting = new_meeting(
            prefixes.store, prefixes.goals, len(window.effects), window.tail, guesses, room
        )
        self._meeting.answer[0] = NONE, NONE, 0, window.bound, False, 0
        self.coverage = Coverage.PARTIAL

    def find(self) -> Steps | None:
        """Cheaper code that passes the tests. If there is none, `coverage` says how far that holds."""
        for states, level in self._pairs():
            if (steps := self._join(states, level)) is not None:
                return steps
            if not self._bench.may_go_on:
                break
        return None

    def _pairs(self) -> Iterator[tuple[range, Level]]:
        bench, kit, window, prefixes = self._bench, self._kit, self._window, self._prefixes
        levels, length = prefixes.levels, 0  # of the suffixes
        longest = len(window.effects) + (window.bound - 1) // kit.least_cost
        literal_cost = min((kit.least_costs[number] for number in kit.with_literal), default=window.bound)
        longest_with_literal = (window.bound - 1 - literal_cost) // kit.least_cost + 1
        plain, holed = self._suffixes.level(0)
        yield levels[0], plain
        while True:
            # With effects, a long suffix is no substitute for a long prefix.
            is_short = len(levels) - 1 + (0 if window.effects else length) < longest and len(levels[-1]) > 0
            count = len(plain.suffixes) + len(holed.suffixes)
            steps = count * len(kit.machine.operations)
            may_go_back = (is_short or length < longest_with_literal) and length < LONGEST_SUFFIX
            may_go_back &= steps <= MOST_BACKWARD_STEPS and steps * BACKWARD_WORK < bench.work_left
            may_go_forward = is_short and not prefixes.is_cut_short
            if may_go_back and (
                not may_go_forward or count * BACKWARD_SHARE <= len(levels[-1]) or not length
            ):
                bench.work_left -= steps * BACKWARD_WORK // 2
                length += 1
                plain, holed = self._suffixes.level(length)
                yield range(0 if window.effects else levels[-1].start, levels[-1].stop), plain
                yield range(levels[self._hole_level(length)].stop), holed
            elif may_go_forward:
                prefixes.grow()
                for shorter in range(length if window.effects else 0):
                    yield levels[-1], self._suffixes.level(shorter)[0]
                yield levels[-1], plain
                yield levels[self._hole_level(length)], holed
            else:
                break
        if not is_short and not prefixes.is_cut_short and length >= min(longest_with_literal, LONGEST_SUFFIX):
            covers_literals = longest_with_literal <= (0 if window.effects else length)
            covers_literals &= 2 * literal_cost >= window.bound and not self._meeting.answer["gave_up"][0]
            is_complete = covers_literals and len(kit.machine.costs) == 1  # classes ignore the phase
            self.coverage = Coverage.COMPLETE if is_complete else Coverage.EXHAUSTED

    def _hole_level(self, suffix_length: int) -> int:
        """Solving is far slower than comparing, so suffixes with a hole meet shorter prefixes."""
        return max(len(self._prefixes.levels) - min(max(suffix_length, 1), 3), 0)

    def _join(self, states: range, level: Level) -> Steps | None:
        bench, answer = self._bench, self._meeting.answer
        meeting = self._meeting._replace(words=np.empty(len(level.terms), np.int64))
        for low in states[::STATES_AT_A_TIME]:
            high, done = min(low + STATES_AT_A_TIME, states.stop), 0
            while done < len(level.suffixes) and bench.may_go_on:
                allowed = min(CHUNK_WORK + 100 * (high - low), bench.work_left)
                done = join(self._kit.tables, self._prefixes.store, level, meeting, low, high, done, allowed)
                state, suffix, literal, _, _, work = answer[0].item()
                bench.work_left -= work
                if state != NONE:
                    hole, steps = level.suffixes["hole"][suffix], level.steps[suffix].tolist()
                    return self._prefixes.steps(state) + tuple(
                        Step(n, literal * int(n == hole)) for n in steps
                    )
        return None

"""Takes a program through every pass to word level, once for each schedule."""

from collections.abc import Callable, Hashable, Sequence

from chlorophyll.ir import Program
from chlorophyll.ir.printer import show
from chlorophyll.opt.bank_lines import line_up_banks
from chlorophyll.opt.pipeline import STEPS, Step, when
from chlorophyll.opt.promises import note_promises
from chlorophyll.opt.reassociate import reassociate
from chlorophyll.opt.rewriter import count_ops
from chlorophyll.opt.simplify import simplify, tidy
from chlorophyll.opt.words import lower_to_words
from chlorophyll.tune.schedule import Schedule

TO_WORDS = [
    *STEPS,
    Step("lower", lambda program: simplify(lower_to_words(note_promises(program)))),
    Step("words", when(reassociate, tidy), "reassociate"),
    Step("lines", when(line_up_banks, lambda program: program), "bank_lines"),
]

Watcher = Callable[[str, str, Program], None]  # is shown a stage's name, a heading and its result
Memo = dict[str, dict[Hashable, Program]]  # by step: what it has made of each form and choice


def unwatched(*_: object) -> None:
    pass


def variants(
    program: Program, schedules: Sequence[Schedule], watch: Watcher = unwatched, memo: Memo | None = None
) -> list[Program]:
    """The distinct word-level forms. Each step runs once for all the schedules that agree so far."""
    forms = [program] * len(schedules)
    for step in TO_WORDS:
        done = {} if memo is None else memo.setdefault(step.name, {})
        for i, (form, schedule) in enumerate(zip(forms, schedules, strict=True)):
            key = form, step.chosen(schedule)
            if key not in done:
                result = step(form, schedule)
                twins = (other for other in done.values() if _reads_the_same(other, result))
                done[key] = next(twins, result)
                if done[key] is result:
                    watch(step.name, str(schedule), result)
            forms[i] = done[key]
    return list(dict.fromkeys(forms))


def _reads_the_same(one: Program, other: Program) -> bool:
    return one is other or (count_ops(one) == count_ops(other) and show(one) == show(other))


def to_words(program: Program, schedule: Schedule) -> Program:
    return variants(program, [schedule])[0]

"""`chlorc tune app.cl`: reads the user's files, searches, and says what was found."""

import argparse
from dataclasses import asdict
from pathlib import Path

from chlorophyll.arguments import options_of, program_of
from chlorophyll.ir import Program
from chlorophyll.superopt.workers import open_workers
from chlorophyll.tune.database import Database, Result, default_path
from chlorophyll.tune.extras import need
from chlorophyll.tune.language.space import Space
from chlorophyll.tune.plots import front, plot
from chlorophyll.tune.recipe import FORMAT
from chlorophyll.tune.replay import read_schedule
from chlorophyll.tune.results import write_file
from chlorophyll.tune.search.bench import WRONG_OUTPUT, Outcome
from chlorophyll.tune.search.derive import derive
from chlorophyll.tune.search.lab import Lab
from chlorophyll.tune.search.session import Findings, Plan, search
from chlorophyll.tune.search.task import disagreements, make_task
from simulator.command import Fields, print_text
from simulator.errors import Fault
from simulator.streams.options import read_input
from simulator.terminal import Progress, print_message

LIBRARIES = {"guided": "lightgbm", "tpe": "optuna"}
MOST_REFUSALS_SHOWN = 3


def tune(options: argparse.Namespace) -> Fields:
    program, build = program_of(options), options_of(options)
    if options.print_space:
        text = derive(program, build.chip)
        print_text("" if options.json else text)
        return {"space": text}
    _check_ahead(options)
    text = read_schedule(options.schedule) if options.schedule else derive(program, build.chip)
    space = Space(text, str(options.schedule or "<derived>"), program, build.chip, build.goal)
    inputs = _read_inputs(options, program)
    task = make_task(program, build, inputs)
    warnings = [
        str(it) for it in (*(space.notes if options.schedule else ()), *disagreements(task, list(inputs)))
    ]
    for warning in warnings:
        print_message(warning)
    database = Database(options.database or default_path())
    with open_workers(build.resources) as workers, Progress() as progress:
        lab = Lab(task, database, workers)
        findings = search(
            space, lab, Plan(options.search, options.trials, options.seed, options.batch), progress
        )
    _explain_losses(findings, options)
    schedule = _schedule_text(findings, options, build.chip.name)
    _store(findings, schedule, lab, options.source.name)
    _deliver(findings, schedule, options)
    return _fields(findings, schedule, warnings)


def _check_ahead(options: argparse.Namespace) -> None:
    """What would otherwise fail only after the search."""
    if options.search in LIBRARIES:
        need(LIBRARIES[options.search], f"--search {options.search}")
    if options.plot:
        need("matplotlib", "--plot")
    given = [options.source, options.schedule, options.database, *(options.input or ())]
    for path in filter(None, (options.output, options.plot)):
        if path.is_dir():
            raise Fault(f"{path}: this is a folder")
        if any(path.resolve() == Path(other).resolve() for other in given if other):
            raise Fault(f"{path}: the search reads this file, so it cannot also be written")


def _read_inputs(options: argparse.Namespace, program: Program) -> dict[str, list[int]]:
    if options.input:
        return {path: read_input(options, path) for path in options.input}
    if program.reads_input:
        raise Fault("the program reads input, so tuning needs --input FILE")
    return {"no input": []}


def _explain_losses(findings: Findings, options: argparse.Namespace) -> None:
    """Raises Fault if the user's space, or the program, has nothing that can be built."""
    if options.schedule:
        for message, count in list(findings.refusals.items())[:MOST_REFUSALS_SHOWN]:
            print_message(
                f"note: {count} point{'s were' if count > 1 else ' was'} refused for this:\n{message}"
            )
        if not findings.trials and (findings.refusals or findings.unmet):
            reason = "" if findings.refusals else f"\n{findings.unmet}"
            raise Fault(f"{options.schedule}: no point was found that can be built{reason}")
    for trial in findings.trials:
        if trial.outcome.failure == WRONG_OUTPUT:
            print_message(f"warning: a trial was dropped, as {WRONG_OUTPUT}: {trial.candidate.recipe}")
    if findings.outcome.failure:
        raise Fault(f"neither the default build nor any trial succeeded: {findings.outcome.failure}")


def _summary(findings: Findings, options: argparse.Namespace) -> list[str]:
    default, best = findings.default, findings.outcome
    failed = sum(bool(it.outcome.failure) for it in findings.trials)
    trials = f"trials:  {len(findings.trials)}, by {options.search} search" + f"; {failed} failed" * bool(
        failed
    )
    if len(findings.trials) < options.trials:
        trials += "; no other point was found"
    if best == default:
        return [trials, f"default: {default}", "tuned:   nothing better was found"]
    gain = (
        ""
        if default.failure
        else f": {default.cost(options.goal) / best.cost(options.goal):.2f} times better"
    )
    return [trials, f"default: {default}", f"tuned:   {best}{gain}"]


def _schedule_text(findings: Findings, options: argparse.Namespace, chip: str) -> str:
    heading = f"For {options.source.name!r} on {chip!r}, with --goal {options.goal} and -O{options.effort}."
    comments = [f"// {line}" for line in "\n".join([heading, *_summary(findings, options)]).splitlines()]
    return "".join(f"{line}\n" for line in [*comments, f"format {FORMAT};", *findings.recipe.lines()])


def _store(findings: Findings, schedule: str, lab: Lab, source: str) -> None:
    chip, goal = lab.task.options.chip, lab.task.options.goal
    cost = findings.outcome.cost(goal)
    default = cost if findings.default.failure else findings.default.cost(goal)
    printable = source.encode(errors="replace").decode()
    lab.database.add([Result(*lab.identity, goal, lab.input, printable, chip.name, cost, default, schedule)])


def _deliver(findings: Findings, schedule: str, options: argparse.Namespace) -> None:
    if options.output:
        write_file(options.output, schedule.encode())
    if options.plot:
        write_file(options.plot, plot(findings, options.goal, options.source.name, options.plot.suffix[1:]))
    if not options.json:
        print_text("".join(f"{it}\n" for it in _summary(findings, options)) if options.output else schedule)


def _fields(findings: Findings, schedule: str, warnings: list[str]) -> Fields:
    def figures(outcome: Outcome) -> Fields:
        wanted = ("failure",) if outcome.failure else ("ns", "pj", "cores", "words")
        return {name: asdict(outcome)[name] for name in wanted}

    on_front = front([it.outcome for it in findings.trials])
    trials = [
        {**figures(it.outcome), "front": it.outcome in on_front, "schedule": str(it.candidate.recipe)}
        for it in findings.trials
    ]
    best = {"default": figures(findings.default), "tuned": figures(findings.outcome), "schedule": schedule}
    return best | {"trials": trials, "warnings": warnings}

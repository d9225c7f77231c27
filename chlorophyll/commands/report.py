"""`chlorc report`: runs a build that is already there, and adds the run to its page."""

import argparse
from pathlib import Path

from chlorophyll.arguments import obey
from simulator.cli import add_run_options, run_and_print
from simulator.command import Fields, Parser, print_text
from simulator.result import Result

DESCRIPTION = """\
Simulates a build and adds the run to its report.html: heat by time and by energy,
a timeline, and the bottleneck. Nothing is compiled again."""
EXAMPLES = """\
  chlorc report out/ --input words.txt
  chlorc report out/ --pins button.txt --until 1e6"""


def main(arguments: list[str]) -> int:
    parser = Parser("chlorc report", DESCRIPTION, EXAMPLES)
    parser.usage = "chlorc report [folder] [options]"
    parser.add_argument("folder", nargs="?", type=Path, default=Path("out"), help="a build (default: out)")
    add_run_options(parser)
    return obey(_report, parser.parse_args(arguments))


def _report(options: argparse.Namespace) -> Fields:
    from chlorophyll.report.folder import open_build, save_run
    from chlorophyll.report.page import PAGE_FILE, Data
    from chlorophyll.report.run_data import describe_run, summarise_run

    image, build = open_build(options.folder)
    run: Data = {}

    def keep(result: Result, fault: str) -> None:
        run.update(describe_run(build, image, result, fault))
        save_run(options.folder, build, run)

    fields = run_and_print(image, options, keep=keep, print_output=False)
    if not options.json:
        print_text(f"{summarise_run(run)}\nreport: {options.folder / PAGE_FILE}\n")
    return {**fields, "bottleneck": run["bottleneck"]}

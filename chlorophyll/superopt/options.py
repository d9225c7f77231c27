"""The command-line options that say where searches run and keep their finds. Importing this is quick."""

import argparse
from pathlib import Path
from typing import NamedTuple

from simulator.command import positive

DEFAULT_MEMORY_MIB = 2048


class Resources(NamedTuple):
    jobs: int = 1
    scheduler: str | None = None  # the address of a Dask cluster's
    memory_mib: int = DEFAULT_MEMORY_MIB
    rules: Path | None = None  # the user's own file of them


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group().add_argument
    where(
        "--jobs", metavar="N", type=positive(int), default=1, help="processes for a long search (default: 1)"
    )
    where("--scheduler", metavar="ADDRESS", help="run a long search on this Dask cluster")
    parser.add_argument(
        "--memory",
        metavar="MIB",
        type=positive(int),
        default=DEFAULT_MEMORY_MIB,
        help=f"for all those processes, or for each on a cluster (default: {DEFAULT_MEMORY_MIB})",
    )


def add_resource_options(parser: argparse.ArgumentParser) -> None:
    add_worker_options(parser)
    parser.add_argument(
        "--rules",
        metavar="FILE",
        type=Path,
        help="apply these rewrite rules too; what a timed or interrupted search finds is added to them",
    )


def resources_of(options: argparse.Namespace) -> Resources:
    return Resources(options.jobs, options.scheduler, options.memory, options.rules)

"""The options by which every command says how its streams are written."""

import argparse
from pathlib import Path

from simulator.errors import Fault
from simulator.streams.formats import LAYOUTS, RAW, Format
from simulator.streams.reading import read_stream
from simulator.streams.values import word_type


def add_input_options(parser: argparse.ArgumentParser) -> None:
    """All but `--input` itself, which differs between the commands."""
    add = parser.add_argument_group("how the input is written").add_argument
    layouts = f"text (the default), hex, csv, or raw: {', '.join(RAW)}"
    add("--input-format", metavar="FORMAT", choices=LAYOUTS, help=layouts)
    add("--input-type", metavar="TYPE", type=_type, help="int, unsigned, or fixK_t for decimals such as 0.5")
    add("--columns", metavar="A,B", type=_names, default=(), help="read these columns of a CSV file")


def add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how the output is written").add_argument
    layouts = f"text (the default: a signed decimal a line), hex, csv, or raw: {', '.join(RAW)}"
    add("--output-format", metavar="FORMAT", choices=LAYOUTS, help=layouts)
    add("--output-type", metavar="TYPE", type=_type, help="int, unsigned, or fixK_t for exact decimals")
    add("--output-columns", metavar="A,B", type=_names, default=(), help="write CSV with this header")


def read_input(options: argparse.Namespace, path: str | Path | None) -> list[int]:
    return read_stream(path, input_format(options))


def input_format(options: argparse.Namespace) -> Format:
    return Format(options.input_format, options.input_type, options.columns)


def output_format(options: argparse.Namespace) -> Format:
    return Format(options.output_format, options.output_type, options.output_columns)


def _type(name: str) -> str:
    try:
        return word_type(name).name
    except Fault as fault:
        raise argparse.ArgumentTypeError(str(fault)) from None


def _names(text: str) -> tuple[str, ...]:
    names = tuple(name.strip() for name in text.split(","))
    if not all(names):
        raise argparse.ArgumentTypeError("a column's name is empty")
    return names

"""Streams of words as people keep them: text, hex, CSV and raw bytes, of integers or fixed-point numbers."""

from simulator.streams.formats import Format
from simulator.streams.reading import parse_stream, read_stream
from simulator.streams.values import from_words, to_words
from simulator.streams.writing import Printer, show_stream

__all__ = ["Format", "Printer", "from_words", "parse_stream", "read_stream", "show_stream", "to_words"]

"""Lowers typed IR to word-level IR: only 18-bit words, and only what the chip has opcodes for."""

from chlorophyll.opt.words.lower import lower_to_words

__all__ = ["lower_to_words"]

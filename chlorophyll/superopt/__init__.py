"""Finds cheaper straight-line code and proves it right. Knows an ISA only through its description."""

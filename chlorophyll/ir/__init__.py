"""The one IR of every stage, with its printer, checker and interpreter."""

from chlorophyll.ir.builder import Builder
from chlorophyll.ir.nodes import (
    BOOL,
    PIN_KINDS,
    UNSIGNED_WORD,
    WORD,
    Array,
    Block,
    Kind,
    Op,
    Operand,
    Program,
    Test,
    Type,
    Value,
)

__all__ = [
    "BOOL",
    "PIN_KINDS",
    "UNSIGNED_WORD",
    "WORD",
    "Array",
    "Block",
    "Builder",
    "Kind",
    "Op",
    "Operand",
    "Program",
    "Test",
    "Type",
    "Value",
]

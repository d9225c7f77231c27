"""How a stream is laid out in a file, and what its words mean."""

from dataclasses import dataclass

from simulator import fields
from simulator.errors import Fault
from simulator.streams.values import word_type

RAW = {  # the `struct` code of one value
    "bytes": "<B",
    "s8": "<b",
    "u16le": "<H",
    "s16le": "<h",
    "u16be": ">H",
    "s16be": ">h",
    "s32le": "<i",
    "s32be": ">i",
}
LAYOUTS = ("text", "hex", "csv", *RAW)
COMMENT = r"(?:#(?!N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)|//)"  # a spreadsheet's error is no comment


@dataclass(frozen=True, slots=True)
class Format:
    layout: str | None = None  # one of LAYOUTS; by default "text", unless the columns or a file's name tell
    type: str | None = None  # "int", "unsigned" or "fixK_t"
    columns: tuple[str, ...] = ()  # of a CSV file: names, or for input also positions that count from 1

    def __post_init__(self) -> None:
        word_type(self.type)
        if self.layout is not None:
            fields.choice(self.layout, "the format of a stream", LAYOUTS)
        if self.columns and self.layout not in (None, "csv"):
            raise Fault(f"only the format csv has columns, and {self.layout} was asked for")
        if self.type and self.layout not in (None, "text", "csv"):
            raise Fault(f"the format {self.layout} holds plain words, so it cannot have the type {self.type}")

"""Assembles one file with ga-tools 0.2 and prints the result as JSON. This is a process of its own.

ga-tools keeps its state in globals and ends the process on an error, so the simulator never imports it.
The changes made to it here alter no word. They find out which line each word and each error comes
from, stop it where it would never end, and note what it assembles in silence but cannot be meant.
"""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import ga_tools
from ga_tools import assembler, defs, f18a_asm, parse
from ga_tools.word import ADDR, CONST, Ref, Word

from simulator.errors import Fault, read_text
from simulator.isa import MASK, P_MASK, RAM_WORDS, SIGN

MOST_MIB, MOST_FILES = 4, 1000
LARGEST_TRIED = 4 * RAM_WORDS  # fitting the branches of a larger node may never end
SETTINGS = ("/input", "/output", "/rest", "/chip")  # ours, which stand in `( ... )` comments


def place_of(token: Any) -> str:
    return f"{token.source}:{token.line}"


def refuse(message: object, print_source: bool = True, token: Any = None) -> NoReturn:
    """Takes the place of ga-tools' `throw_error`."""
    token = token or defs.current_token
    raise Fault(f"{place_of(token) if token else sys.argv[1]}: {message}")


class Reading:
    """What is gathered while ga-tools reads the files."""

    def __init__(self) -> None:
        self.texts: dict[str, list[str]] = {}
        self.settings: list[tuple[str, str | None, list[str]]] = []  # place, node, words
        self.warnings: dict[str, None] = {}
        self.opened = 0

    def warn(self, message: str) -> None:
        self.warnings[f"{place_of(defs.current_token)}: warning: {message}"] = None

    def read(self, path: str) -> str:
        self.opened += 1
        if self.opened > MOST_FILES:
            refuse(f"more than {MOST_FILES} files are included; does one include itself?")
        try:
            text = read_text(path, MOST_MIB).replace("\r\n", "\n").replace("\r", "\n")
        except Fault as fault:
            if defs.current_token is None:
                raise
            refuse(f"{fault}; ga-tools looks for the name in lower case")
        self.texts[path] = text.split("\n")
        return text


def watch_parser(reading: Reading) -> None:
    class Tokenizer(parse.Tokenizer):
        current_line: int
        node, before = None, None  # the latest name after `node`, and the latest word

        def skip_comments(self, value: str) -> bool:
            start, line = self.index, self.current_line
            skipped = super().skip_comments(value)
            text = "".join(self.text[start : self.index])
            if skipped:
                self.current_line = line + text.count("\n")  # it counts the end of a `\` comment twice
            else:
                self.node, self.before = value if self.before == "node" else self.node, value
            if value == "(" and not text.endswith(")"):
                refuse("this comment has no `)`", token=self.last_word)
            if value == "(" and (words := text[:-1].split()) and words[0] in SETTINGS:
                reading.settings.append((f"{self.source}:{line}", self.node, words))
            return skipped

    class Parser(parse.Parser):
        def include_file(self, path: str | None = None) -> None:
            if path is None:
                name = self.read_name_token()
                path = str(Path(name.source).parent / name.value)
            self.include_string(reading.read(path), path)

        def parse(self) -> Any:
            try:
                return super().parse()
            except AttributeError:
                if self.current_node is not None:
                    raise
                refuse(f"`{defs.current_token.value}` comes before the first `node`")

    parse.Tokenizer, assembler.Parser = Tokenizer, Parser


def watch_assembler(reading: Reading) -> None:
    def before(owner: Any, name: str) -> Callable[[Callable[..., None]], None]:
        """Has a function called with the arguments of one of ga-tools', just before that."""
        original = getattr(owner, name)

        def install(hook: Callable[..., None]) -> None:
            def both(*arguments: Any, **named: Any) -> Any:
                hook(*arguments)
                return original(*arguments, **named)

            setattr(owner, name, both)

        return install

    @before(assembler, "process_asm")
    def _(coord: int, data: Any) -> None:
        data.tokens = _in_turn(data.tokens)

    @before(Word, "set_op")
    def _(self: Any, op: str, *_: Any) -> None:
        vars(self).setdefault("token", defs.current_token)
        if op not in defs.op_i:
            reading.warn(f"`{op}` is not an opcode, and ga-tools puts bits of zero in its slot")
        elif self.op_index == 3 and op not in defs.last_slot_ops:
            reading.warn(f"`{op}` cannot go in slot 3, and ga-tools puts another opcode there")

    @before(Word, "set_const")
    def _(self: Any, value: Any, *_: Any) -> None:
        vars(self).setdefault("token", defs.current_token)
        number = getattr(value, "value", value)
        if isinstance(number, int) and not -SIGN <= number <= MASK:
            reading.warn("a number does not fit an 18-bit word, and ga-tools keeps its low bits")

    @before(Word, "move_addr")
    def _(self: Any, source: Any) -> None:
        self.token = source.token

    @before(Ref, "__init__")
    def _(self: Any, *_: Any) -> None:
        self.token = defs.current_token

    @before(Ref, "resolve")
    def _(self: Any, *_: Any) -> None:
        defs.set_current_token(self.token)

    @before(f18a_asm.F18a, "word_addr_fits")
    def _(self: Any, branch: Any, *_: Any) -> None:
        if branch.type == ADDR and not branch.addr_sym and not branch.dest_word:
            refuse("this branch has no `then`", token=branch.token)
        if branch.type == ADDR and branch.addr_sym and not 0 <= branch.addr_sym.resolve() <= P_MASK:
            refuse("this branch goes to no address", token=branch.token)

    @before(f18a_asm.F18a, "set_word_addresses")
    def _(self: Any) -> None:
        if (size := self.count_ram()) > LARGEST_TRIED:
            _refuse_size(self, size)

    @before(f18a_asm.F18a, "move_forward")
    def _(self: Any, address: int) -> None:
        if address > RAM_WORDS:
            refuse(f"`org` goes beyond the {RAM_WORDS} words of RAM")

    for module in assembler, defs, f18a_asm, parse, import_module("ga_tools.word"):
        vars(module)["throw_error"] = refuse


def _in_turn(lines: list[Any]) -> Iterator[Any]:
    """The lines of an `asm` node, which ga-tools reads without keeping its place."""
    for line in lines:
        defs.set_current_token(line[0])
        yield line


def _refuse_size(node: Any, size: int) -> NoReturn:
    first_over = next(islice(_words(node), RAM_WORDS, None), None)
    message = f"node {node.coord} takes {size} words, and has only {RAM_WORDS}"
    refuse(message, token=getattr(first_over, "token", None))


def _words(node: Any) -> Iterator[Any]:
    at = node.ram
    while at:
        yield at
        at = at.next


def _describe(node: Any, reading: Reading) -> dict[str, Any]:
    def line(token: Any) -> tuple[str, int, str] | None:
        known = token and token.source in reading.texts  # the code of a `wire` is in no file
        return (token.source, token.line, reading.texts[token.source][token.line - 1]) if known else None

    ram, tokens = node.assemble(), [getattr(each, "token", None) for each in _words(node)]
    if len(ram) > RAM_WORDS:
        _refuse_size(node, len(ram))
    return {
        "ram": ram,
        "boot": node.assemble_boot_code(),
        "p": node.start_addr() if ram or node.init_p else None,  # `ga --json` leaves P9 out, the loader not
        "a": node.get_init_a(),
        "b": node.get_init_b(),
        "io": node.get_init_io(),
        "lines": list(map(line, tokens)),
        "uses_baud": any(token and token.value == "unext_baud" for token in tokens),
        "data": [address for address, each in enumerate(_words(node)) if each.type == CONST],
    }


def assemble(path: str, baud: int) -> dict[str, Any]:
    reading = Reading()
    watch_parser(reading)
    watch_assembler(reading)
    ga_tools.set_baud(baud)
    try:
        ga_tools.include_file(path)
        ga_tools.do_compile()
        chips = [chip for chip in ga_tools.get_chips().values() if chip.nodes]
        if len(chips) > 1:
            raise Fault(f"{path}: has {len(chips)} chips, and the simulator runs one")
        nodes = {name: _describe(node, reading) for chip in chips for name, node in chip.nodes.items()}
    except Fault:
        raise
    except Exception as error:  # for much that is wrong, ga-tools has no message
        refuse(f"ga-tools cannot assemble this ({type(error).__name__}: {str(error)[:100]})")
    return {"nodes": nodes, "settings": reading.settings, "warnings": list(reading.warnings)}


if __name__ == "__main__":
    try:
        with redirect_stdout(sys.stderr):
            answer = assemble(sys.argv[1], int(sys.argv[2]))
    except Fault as fault:
        answer = {"error": str(fault)}
    print(json.dumps(answer))

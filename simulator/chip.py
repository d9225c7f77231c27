"""A chip's description: its grid, times, power and special nodes.

A node is named by the integer `row * 100 + column`. Neighbours know their shared port by one name.
"""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from simulator import fields
from simulator.errors import Fault, read_toml
from simulator.isa import PORTS, WAKE_PIN, Timing
from simulator.limits import MAX_CHIP_MIB, MAX_CLAIMS
from simulator.tile.description import Tile, read_tile

DEFAULT_CHIP = "ga144"
SHIPPED = Path(__file__).with_name("chips")
MAX_SIDE = 100  # a node's name has two digits for its column
MAX_PS = 1_000_000
PINS = (17, 5, 3, 1)


@dataclass(frozen=True, slots=True)
class Power:
    """What one core draws."""

    running_mw: float = 4.5
    asleep_nw: float = 90
    unext_pj: float = 6.1  # for each `unext`, which was measured to draw less than other code


@dataclass(frozen=True, slots=True)
class Role:
    """The hardware that a node has beyond its ports."""

    pins: tuple[int, ...] = ()
    analog: bool = False
    boot: str | None = None
    bus: str | None = None
    sees: int | None = None  # the node whose pin 17 this one can read and wait for, having no pins itself


@dataclass(frozen=True, slots=True)
class Chip:
    name: str
    rows: int
    columns: int
    timing: Timing = Timing()
    power: Power = Power()
    special: dict[int, Role] = field(default_factory=dict, hash=False)
    tiles: tuple[Tile, ...] = ()
    serial: int | None = None  # the node whose serial line carries the streams; None on a test bench

    @property
    def nodes(self) -> list[int]:
        return [row * 100 + column for row in range(self.rows) for column in range(self.columns)]

    def __contains__(self, node: int) -> bool:
        return 0 <= node // 100 < self.rows and node % 100 < self.columns

    def neighbour(self, node: int, port: str) -> int | None:
        """The node across a port, or None where the port faces outward."""
        row, column = divmod(node, 100)
        if port in ("right", "left"):
            column += 1 if (column % 2 == 0) == (port == "right") else -1
        else:
            row += 1 if (row % 2 == 0) == (port == "down") else -1
        return row * 100 + column if 0 <= row < self.rows and 0 <= column < self.columns else None

    def neighbours(self, node: int) -> dict[str, int]:
        """The neighbours by the port that leads to each."""
        return {port: other for port in PORTS if (other := self.neighbour(node, port)) is not None}

    def outward_ports(self, node: int) -> list[str]:
        """The ports to which a stream may be attached."""
        return [
            port for port in PORTS if self.neighbour(node, port) is None and not self.tile_port(node, port)
        ]

    def tile_port(self, node: int, port: str) -> tuple[int, int] | None:
        """The tile that is wired to a node's port, and which of the tile's ports that is."""
        for index, tile in enumerate(self.tiles):
            if (node, port) in tile.ports:
                return index, tile.ports.index((node, port))
        return None

    def role(self, node: int) -> Role:
        return self.special.get(node, Role())

    def wake_port(self, node: int) -> str | None:
        """The outward port on which a node waits for pin 17: by writing if it is analog, else by reading."""
        role = self.role(node)
        if WAKE_PIN not in role.pins and role.sees is None:
            return None
        return next((p for p in ("up", "left", "down", "right") if self.neighbour(node, p) is None), None)

    def has_pins(self, node: int) -> bool:
        """Whether the node has a digital or an analog pin."""
        return node in self.special and bool(self.special[node].pins or self.special[node].analog)

    def read_node(self, name: object, place: str) -> int:
        """The node that a file names, by number or as a key."""
        text = str(name)
        if not (text.isdecimal() and len(text) <= 4 and int(text) in self):
            fields.refuse(name, place, f"a node of {self.name} ({self.rows} rows, {self.columns} columns)")
        return int(text)

    def read_outward_port(self, value: object, place: str, user: str) -> tuple[int, str]:
        """The node and port to which a file attaches a `user`: a stream or a tile."""
        table = fields.table(value, place, ("node", "port"))
        node = self.read_node(table["node"], f"{place}.node")
        port = fields.choice(table["port"], f"{place}.port", PORTS)
        if port not in self.outward_ports(node):
            wired = self.tile_port(node, port)
            other = f"tile {wired[0]}" if wired else f"node {self.neighbour(node, port)}"
            raise Fault(
                f"{place}: a {user} needs an outward port, but `{port}` of node {node} leads to {other}"
            )
        return node, port

    def to_table(self) -> dict[str, Any]:
        """The description in the form of a chip file."""
        roles = {str(node): _given(asdict(role)) for node, role in sorted(self.special.items())}
        grid = {"name": self.name, "rows": self.rows, "columns": self.columns}
        parts = {"time_ps": _given(asdict(self.timing)), "power": asdict(self.power), "nodes": roles}
        return (
            grid
            | _given({"serial": self.serial})
            | parts
            | _given({"tiles": [t.to_table() for t in self.tiles]})
        )

    @staticmethod
    def from_table(value: object, place: str) -> "Chip":
        optional = "serial", "time_ps", "power", "nodes", "tiles"
        table = fields.table(value, place, ("name", "rows", "columns"), optional)
        chip = Chip(
            fields.text(table["name"], f"{place}: name"),
            fields.integer(table["rows"], f"{place}: rows", 1, MAX_SIDE),
            fields.integer(table["columns"], f"{place}: columns", 1, MAX_SIDE),
            _read_timing(table.get("time_ps", {}), f"{place}: time_ps"),
            _read_power(table.get("power", {}), f"{place}: power"),
        )
        for key, role in fields.mapping(table.get("nodes", {}), f"{place}: nodes").items():
            chip.special[chip.read_node(key, f"{place}: nodes")] = _read_role(role, f"{place}: nodes.{key}")
        for node, role in chip.special.items():
            if role.sees is not None and (role.pins or WAKE_PIN not in chip.role(role.sees).pins):
                raise Fault(f"{place}: nodes.{node}.sees: this node must have no pins, and that one pin 17")
        if "serial" in table:
            chip = replace(chip, serial=_read_serial(chip, table["serial"], f"{place}: serial"))
        return _with_tiles(chip, table.get("tiles", []), f"{place}: tiles")


def load_chip(name_or_path: str | Path = DEFAULT_CHIP) -> Chip:
    """A shipped chip by name, or the user's own by a path that ends in `.toml`."""
    path = Path(name_or_path)
    if path.suffix != ".toml":
        names = sorted(file.stem for file in SHIPPED.glob("*.toml"))
        if str(name_or_path) not in names:
            raise Fault(f"unknown chip '{name_or_path}': give {', '.join(names)} or a .toml file")
        path = SHIPPED / f"{name_or_path}.toml"
    return Chip.from_table({"name": path.stem} | read_toml(path, MAX_CHIP_MIB), str(path))


def _given(table: dict[str, Any]) -> dict[str, Any]:
    given = {key: item for key, item in table.items() if item or type(item) is int}  # 0 names a node
    return {key: list(item) if isinstance(item, tuple) else item for key, item in given.items()}


def _read_serial(chip: Chip, value: object, place: str) -> int:
    node = chip.read_node(value, place)
    if chip.role(node).boot != "async" or not {WAKE_PIN, 1} <= set(chip.role(node).pins):
        fields.refuse(value, place, 'a node with boot = "async" and pins 17 and 1')
    if not chip.wake_port(node):
        fields.refuse(value, place, "a node on the edge, which can wait for its pin")
    return node


def _with_tiles(chip: Chip, value: object, place: str) -> Chip:
    if not isinstance(value, list):
        fields.refuse(value, place, "a list of tiles, each written as [[tiles]]")
    wired: set[tuple[int, str]] = set()

    def read_port(item: object, at: str) -> tuple[int, str]:
        node, port = chip.read_outward_port(item, at, "tile")
        if port == chip.wake_port(node):
            raise Fault(f"{at}: node {node} waits for its pin on `{port}`; take it out of [nodes] first")
        if node == chip.serial:
            raise Fault(f"{at}: node {node} is the serial node, which runs no part of a program")
        if (node, port) in wired:
            raise Fault(f"{at}: `{port}` of node {node} is wired twice")
        wired.add((node, port))
        return node, port

    tiles = tuple(read_tile(item, f"{place}[{index}]", read_port) for index, item in enumerate(value))
    if (claims := sum(tile.queue * (tile.scratchpad + tile.accumulators) for tile in tiles)) > MAX_CLAIMS:
        raise Fault(
            f"{place}: queue * (scratchpad + accumulators) is {claims:,}; the limit is {MAX_CLAIMS:,}"
        )
    return replace(chip, tiles=tiles)


def _read_timing(value: object, place: str) -> Timing:
    times: dict[str, Any] = {}
    for key, item in fields.table(value, place, optional=asdict(Timing())).items():
        if key == "fetch":
            times[key] = fields.integers(item, f"{place}.fetch", MAX_PS, 4)
            if len(times[key]) != 4:
                fields.refuse(item, f"{place}.fetch", "four times, one for each slot")
        else:
            times[key] = fields.integer(item, f"{place}.{key}", 1, MAX_PS)
    return Timing(**times)


def _read_power(value: object, place: str) -> Power:
    table = fields.table(value, place, optional=asdict(Power()))
    return Power(**{key: fields.number(item, f"{place}.{key}", 0, 1_000_000) for key, item in table.items()})


def _read_role(value: object, place: str) -> Role:
    table = fields.table(value, place, optional=asdict(Role()))
    pins = fields.integers(table.get("pins", []), f"{place}.pins", max(PINS), len(PINS))
    if not set(pins) <= set(PINS):
        fields.refuse(list(pins), f"{place}.pins", f"pins among {list(PINS)}")
    if not isinstance(table.get("analog", False), bool):
        fields.refuse(table["analog"], f"{place}.analog", "true or false")
    for key, kinds in ("boot", ("async", "sync", "spi", "serdes")), ("bus", ("data", "address")):
        if key in table:
            fields.choice(table[key], f"{place}.{key}", kinds)
    sees = fields.integer(table["sees"], f"{place}.sees", 0, MAX_SIDE * 100 - 1) if "sees" in table else None
    return Role(pins, table.get("analog", False), table.get("boot"), table.get("bus"), sees)

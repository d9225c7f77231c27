// The chip: its cores, the routes between them, the streams and the tiles. Row 0 is at the bottom.

const PITCH = 58;
const CELL = 44;
const TILE_DEPTH = 66;
const TILE_GAP = 40;
const SIDES = { east: [1, 0], west: [-1, 0], north: [0, -1], south: [0, 1] };
const ARROW_KEYS = { ArrowRight: SIDES.east, ArrowLeft: SIDES.west, ArrowUp: SIDES.north, ArrowDown: SIDES.south };
const ROLES = { work: "work", executor: "exec", relay: "relay", memory: "mem", code: "code" }; // by first word

const centre = (node) => [(node % 100) * PITCH, (build.chip.rows - 1 - Math.floor(node / 100)) * PITCH];
const step = ([x, y], [dx, dy], distance) => [x + dx * distance, y + dy * distance];
const roleWord = (core) => core.role.split(" ")[0];
const roleColour = (core) => (roleWord(core) in ROLES ? roleWord(core) : "other");
const box = (kind, width, height, radius = 6) =>
  svg("rect", { class: kind, x: -width / 2, y: -height / 2, width, height, rx: radius });
const at = ([x, y]) => `translate(${x} ${y})`;

// Each scale gives a core's colour and label, a tile's, and the legend.
function colourScales() {
  const plainTile = (index) => {
    const { rows, columns, ports } = build.tiles[index];
    return ports.some((port) => port.used) ? ["other", `${rows} \u00d7 ${columns}`] : ["idle", "unused"];
  };
  const timed = (ns) => [heat(ns / run.end_ns), percent(ns / run.end_ns)];
  const most = (figure) => Math.max(0, ...[...Object.values(run.cores), ...run.tiles].map((part) => part[figure]));
  const spent = (pj) => [heat(pj / most("pj")), energy(pj).replace(" ", "")];
  const critical = (ns) => (ns ? [heat(ns / most("critical_ns")), percent(ns / run.path_ns)] : ["idle", ""]);
  const roleKeys = new Map(build.cores.map((core) => [core.role.split(" of ")[0], roleColour(core)]));
  return {
    Role: {
      core: (core) => [roleColour(core), ROLES[roleWord(core)] ?? roleWord(core).slice(0, 6)],
      tile: plainTile,
      legend: () => [...roleKeys].sort().map(([role, colour]) => legendKey(swatch(colour), role)),
    },
    Fill: {
      core: (core) => [heat(core.words.length / build.chip.ram), String(core.words.length)],
      tile: plainTile,
      legend: () => legendKey("0", ramp(), `${build.chip.ram} words`),
    },
    Time: run && {
      core: (core) => timed(run.cores[core.node].running_ns),
      tile: (index) => timed(Math.max(0, ...run.tiles[index].units.map((unit) => unit.running_ns))),
      legend: () => legendKey("0", ramp(), "100% of the run spent running"),
    },
    "Critical path": run && {
      core: (core) => critical(run.cores[core.node].critical_ns),
      tile: (index) => critical(run.tiles[index].critical_ns),
      legend: () => legendKey("0", ramp(), `${percent(most("critical_ns") / run.path_ns)} of the critical path`),
    },
    Energy: run && {
      core: (core) => spent(run.cores[core.node].pj),
      tile: (index) => spent(run.tiles[index].pj),
      legend: () => legendKey("0", ramp(), `${energy(most("pj"))}, modelled`),
    },
  };
}

// Something that can be selected. `paint` gives it a colour and a label.
function mapOption(id, name, description, position, [width, height], choose, extras = []) {
  const value = svg("text", { class: "value", y: 8 });
  const face = svg("g", {}, box("box", width, height), svg("text", { class: "name", y: -6 }, name), value, extras);
  const element = svg(
    "g",
    { id, role: "option", "aria-selected": "false", transform: at(position), onclick: choose },
    [svg("title", {}, description), box("ring", width + 5, height + 5, 8), face],
  );
  const paint = ([colour, label]) => {
    face.setAttribute("class", colour);
    value.textContent = label;
  };
  return { element, position, choose, paint };
}

function coreOption(core) {
  const bar = (kind, share) => svg("rect", { class: kind, x: -17, y: 14, width: 34 * share, height: 3 });
  const description = `Core ${nodeName(core.node)}: ${core.role}, ${count(core.words.length, "word")}`;
  const bars = [bar("room", 1), bar("used", core.words.length / build.chip.ram)];
  const choose = () => selectCore(core.node);
  return mapOption(`core-${core.node}`, nodeName(core.node), description, centre(core.node), [CELL, CELL], choose, bars);
}

// A tile lies beside its first port, and spans its other ports on that side.
function tileOption(tile, index) {
  const side = SIDES[tile.ports[0].side];
  const beside = tile.ports.filter((port) => SIDES[port.side] === side);
  const points = beside.map((port) => step(centre(port.node), side, CELL / 2 + TILE_GAP + TILE_DEPTH / 2));
  const spans = [0, 1].map((axis) => points.map((point) => point[axis])).map((all) => [Math.min(...all), Math.max(...all)]);
  const size = spans.map(([low, high], axis) => (side[axis] ? TILE_DEPTH : high - low + CELL));
  const position = spans.map(([low, high]) => (low + high) / 2);
  return mapOption(`tile-${index}`, tile.name, `Matrix ${tile.name}`, position, size, () => select({ tile: index }));
}

function tilePort(port, number) {
  const [[x1, y1], [x, y], [x2, y2]] = [0, 0.5, 1].map((part) => step(centre(port.node), SIDES[port.side], CELL / 2 + part * TILE_GAP));
  const name = svg("text", { class: "port-name", x: x + (x1 === x2 ? 14 : 0), y: y - 4 }, number ? `port ${number}` : "cmd");
  return [svg("line", { class: port.used ? "port" : "port idle", x1, y1, x2, y2 }), name];
}

// An arrow in the gap between two cells. It keeps to its right, so that one can come the other way.
function arrow(kind, position, [dx, dy]) {
  const turn = (Math.atan2(dy, dx) * 180) / Math.PI;
  return svg("path", { class: kind, d: "M-7 5.5h6v-3.5l7.5 5l-7.5 5v-3.5h-6z", transform: `${at(position)} rotate(${turn})` });
}

function routeArrow(route) {
  const [from, to] = [centre(route.from), centre(route.to)];
  const way = [Math.sign(to[0] - from[0]), Math.sign(to[1] - from[1])];
  return arrow("route", step(from, way, PITCH / 2), way);
}

function streamMark({ name, node, side }) {
  const outward = SIDES[side];
  const way = name === "in" ? outward.map((part) => -part) : outward;
  const gap = step(centre(node), outward, PITCH / 2 + 1);
  const [x, y] = outward[0] ? step(step(gap, outward, 20), [0, way[0]], 7) : step(gap, [-way[1], 0], 25);
  return [arrow("stream", gap, way), svg("text", { class: "stream", x, y: y + 4 }, name)];
}

function unusedNodes() {
  const nodes = [];
  for (let row = 0; row < build.chip.rows; row++) {
    for (let node = row * 100; node < row * 100 + build.chip.columns; node++) if (!cores.has(node)) nodes.push(node);
  }
  const cell = (node) => [box("", CELL, CELL), svg("text", { y: 4 }, nodeName(node))];
  return nodes.map((node) => svg("g", { class: "unused", "aria-hidden": "true", transform: at(centre(node)) }, cell(node)));
}

// The nearest option in a direction. One straight ahead is preferred to one off to the side.
function nextOption(options, from, [dx, dy]) {
  const distance = ({ position: [x, y] }) => {
    const [across, down] = [x - from.position[0], y - from.position[1]];
    const ahead = across * dx + down * dy;
    return ahead > 0 ? ahead + 3 * Math.abs(across * dy + down * dx) : Infinity;
  };
  return options.reduce((best, option) => (distance(option) < distance(best) ? option : best), from);
}

function drawScales(coreOptions, tileOptions) {
  const scales = colourScales();
  const apply = (name) => {
    for (const [node, option] of coreOptions) option.paint(scales[name].core(cores.get(node)));
    tileOptions.forEach((option, index) => option.paint(scales[name].tile(index)));
    const fillKey = legendKey(html("span", { class: "fill-key" }), `words used, of ${build.chip.ram}`);
    refill("map-legend", scales[name].legend(), fillKey, legendKey("\u2794 messages to a neighbour"));
  };
  const first = run ? "Time" : "Role";
  for (const [name, scale] of Object.entries(scales)) {
    const radio = html("input", { type: "radio", name: "scale", onchange: () => apply(name) });
    Object.assign(radio, { checked: name === first, disabled: !scale });
    byId("scales").append(html("label", scale ? {} : { title: "Needs a run" }, radio, name));
  }
  apply(first);
}

function drawMap() {
  const coreOptions = new Map(build.cores.map((core) => [core.node, coreOption(core)]));
  const tileOptions = build.tiles.map(tileOption);
  const options = [...coreOptions.values(), ...tileOptions];
  const arrows = build.routes.map(routeArrow);
  const ports = build.tiles.flatMap((tile) => tile.ports.flatMap(tilePort));
  const map = refill("map", unusedNodes(), ports, options.map((option) => option.element), arrows, build.streams.map(streamMark));
  drawScales(coreOptions, tileOptions);

  // The size is worked out here, since a page in a hidden frame cannot measure what it has drawn.
  const margin = (side) => {
    const has = (ends) => ends.some((end) => end.side === side);
    if (has(build.tiles.flatMap((tile) => tile.ports))) return CELL / 2 + TILE_GAP + TILE_DEPTH + 12;
    return CELL / 2 + (has(build.streams) ? (SIDES[side][0] ? 46 : 20) : SIDES[side][0] ? 14 : 6);
  };
  const width = margin("west") + (build.chip.columns - 1) * PITCH + margin("east");
  const height = margin("north") + (build.chip.rows - 1) * PITCH + margin("south");
  map.setAttribute("viewBox", `${-margin("west")} ${-margin("north")} ${width} ${height}`);
  Object.assign(map.style, { minWidth: `${0.62 * width}px`, maxWidth: `${1.2 * width}px`, minHeight: `${0.62 * height}px` });

  const chosenOption = () => coreOptions.get(selection.core) ?? tileOptions[selection.tile];
  map.addEventListener("keydown", (event) => {
    if (!ARROW_KEYS[event.key] || !options.length) return;
    event.preventDefault();
    const start = coreOptions.get(lines[selection.line]?.cores[0]) ?? options[0];
    (chosenOption() ? nextOption(options, chosenOption(), ARROW_KEYS[event.key]) : start).choose();
  });
  followers.push(({ core, line }) => {
    for (const [node, option] of coreOptions) option.element.classList.toggle("related", cores.get(node).lines.includes(line));
    build.routes.forEach((route, index) => {
      const related = line === undefined ? route.from === core || route.to === core : route.lines.includes(line);
      arrows[index].classList.toggle("related", related);
    });
    map.classList.toggle("dimmed", line !== undefined);
    announce(map, chosenOption()?.element);
    if (chosenOption()) reveal(map.parentElement, chosenOption().element);
  });
}

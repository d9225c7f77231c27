// The facts about what is selected, and those about the whole build.

const MOST_RANKED = 8;

// Takes [name, value] pairs, and skips any that is missing or has no value.
function facts(...pairs) {
  const given = pairs.filter((pair) => pair && pair[1]);
  return html("dl", { class: "facts" }, given.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

const titled = (title, rows) => rows.length > 0 && [html("h3", {}, title), facts(...rows)];
const ofRun = (ns) => `${duration(ns)}, ${percent(ns / run.end_ns)} of the run`;
const ofPath = (ns) => `${percent(ns / run.path_ns)} of the critical path`;
const ofEnergy = (pj) => `${energy(pj)}, ${percent(pj / run.pj)} of all`;
const waitRows = (waits) => waits.map(([whom, ns]) => [duration(ns), whom]);

function routeRows(node, near, far) {
  const carried = ({ values, lines: madeBy }) => {
    const numbers = madeBy.map((line) => link(String(lines[line].number), () => select({ line })));
    const from = numbers.length > 0 && html("span", { class: "links" }, numbers.length > 1 ? "lines" : "line", numbers);
    return [values.join(", "), from || (!values.length && "words")];
  };
  return build.routes.filter((route) => route[near] === node).map((route) => [coreLink(route[far]), carried(route)]);
}

function coreDetails(core) {
  const ran = run?.cores[core.node];
  const streams = build.streams.filter((stream) => stream.node === core.node).map((stream) => `${stream.name}put`);
  return [
    facts(
      ["Role", core.role],
      ["Words", `${core.words.length} of ${build.chip.ram}`],
      ["Holds", core.arrays.join(", ")],
      ["Stream", streams.join(" and ")],
      ran && ["Running", ofRun(ran.running_ns)],
      ran && ["Waiting", ofRun(ran.waiting_ns)],
      ran && ["Critical", ofPath(ran.critical_ns)],
      ran && ["Energy", ofEnergy(ran.pj)],
      ran && ["Opcodes", whole(ran.opcodes)],
    ),
    ran && titled("Waits", waitRows(ran.waits)),
    titled("Receives from", routeRows(core.node, "to", "from")),
    titled("Sends to", routeRows(core.node, "from", "to")),
    titled("Starts with", core.start.map(([register, value]) => [register, html("code", {}, value)])),
  ];
}

function lineDetails(line) {
  const ran = run?.lines[line];
  const nests = build.nests.filter((nest) => nest.line === line);
  return [
    facts(
      ["Words", whole(lines[line].words)],
      ran && ["Running", `${duration(ran.running_ns)}, ${percent(ran.running_ns / run.running_ns)} of all cores' running`],
      ran && ["Waiting", `${duration(ran.waiting_ns)}, summed over cores`],
    ),
    html("h3", {}, count(lines[line].cores.length, "core")),
    html("div", { class: "links" }, lines[line].cores.map(coreLink)),
    ran && titled("Waits", waitRows(ran.waits)),
    nests.map((nest) => [html("h3", {}, "Loop nest"), html("pre", {}, nest.text)]),
  ];
}

function tileDetails(index) {
  const [tile, ran] = [build.tiles[index], run?.tiles[index]];
  const port = ({ node, used }, number) => [
    number ? `port ${number}` : "commands",
    used ? ["core ", coreLink(node), ran && `, ${count(ran.words[number], "word")}`] : `node ${nodeName(node)}, unused`,
  ];
  return [
    facts(...tile.facts, ran && ["Critical", ofPath(ran.critical_ns)], ran && ["Energy", ofEnergy(ran.pj)]),
    ran && titled("Running", ran.units.map((unit) => [unit.name, ofRun(unit.running_ns)])),
    titled("Ports", tile.ports.map(port)),
  ];
}

function drawDetails() {
  const show = (heading, content) => {
    refill("details-heading", heading);
    refill("details", content).scrollTop = 0;
  };
  followers.push(({ core, line, tile }) => {
    if (core !== undefined) show(`Core ${nodeName(core)}`, coreDetails(cores.get(core)));
    else if (line !== undefined) show(lineName(line), lineDetails(line));
    else if (tile !== undefined) show(`Matrix ${build.tiles[tile].name}`, tileDetails(tile));
    else show("Details", html("p", { class: "hint" }, "Nothing is selected."));
  });
}

// Time in code that no line asked for, such as a memory's, is listed under the role of its cores.
function rankedLines() {
  const weight = (line) => (run ? (run.lines[line]?.running_ns ?? 0) : lines[line].words);
  const written = [...lines.keys()].filter(weight).map((line) => ({ line, weight: weight(line) }));
  const added = (run?.added ?? []).map(([role, ns]) => ({ role, weight: ns }));
  const ranked = [...written, ...added].sort((one, other) => other.weight - one.weight).slice(0, MOST_RANKED);
  const rows = ranked.map(({ line, role, weight }) => [
    barred("bar", run ? percent(weight / run.running_ns) : whole(weight), weight / ranked[0].weight),
    role ? html("span", {}, role) : lineLink(line),
    role ? html("span", { class: "muted" }, "code that the compiler adds") : html("code", {}, lines[line].text.trim()),
  ]);
  return rows.length > 0 && html("div", { class: "ranked" }, rows);
}

function drawOverview() {
  const panel = (title, content) =>
    content && html("section", {}, html("div", { class: "heading" }, html("h2", {}, title)), html("div", { class: "pane" }, content));
  refill("overview", [
    panel(run ? "Lines by running time" : "Lines by words", rankedLines()),
    panel("Build", html("pre", {}, build.summary)),
    panel("Loop nests", build.nests.length > 0 && build.nests.map((nest) => html("pre", {}, nest.text))),
  ]);
}

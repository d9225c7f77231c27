// The source and the assembly, side by side.

const LONGEST_UNFOLDED = 60; // lines in a row without code
const AROUND_A_FOLD = 5;
const UNFOLDED_AT_ONCE = 2000;
const TOKENS =
  /(\/\/.*|\/\*.*?\*\/)|"(?:[^"\\]|\\.)*"|(#\w+|\b(?:if|else|for|while|do|switch|case|default|break|continue|return|const|static|extern|sizeof|void|bool|char|short|int|long|signed|unsigned|typedef|enum|\w+_t)\b)/g;

function highlighted(text) {
  const parts = [];
  let done = 0;
  for (const { 0: token, 1: comment, 2: keyword, index } of text.matchAll(TOKENS)) {
    if (!comment && !keyword) continue;
    parts.push(text.slice(done, index), html("span", { class: comment ? "comment" : "keyword" }, token));
    done = index + token.length;
  }
  return html("span", { class: "text" }, parts, text.slice(done));
}

const hottestLine = run && Math.max(0, ...Object.values(run.lines).map((line) => line.running_ns));
const largestLine = lines.reduce((most, line) => Math.max(most, line.words), 0);

// Beside a line stands its share of all running time, or before a run its words.
function lineWeight(line) {
  if (!run) return barred("share", lines[line].words && whole(lines[line].words), lines[line].words / largestLine);
  const ns = run.lines[line]?.running_ns ?? 0;
  return barred("share", ns && percent(ns / run.running_ns), ns / hottestLine);
}

function sourceRow(line) {
  const option = { id: `line-${line}`, role: "option", "aria-selected": "false", onclick: () => select({ line }) };
  const number = html("span", { class: "number" }, String(lines[line].number));
  const attributes = { class: "row", ...(isSelectable(line) ? option : {}) };
  return html("div", attributes, number, lineWeight(line), highlighted(lines[line].text));
}

const sourceRows = (start, end) => Array.from({ length: end - start }, (_, offset) => sourceRow(start + offset));

// Long stretches without code, such as tables, are made only on request, so that a huge source opens quickly.
function fold(start, end) {
  const next = Math.min(start + UNFOLDED_AT_ONCE, end);
  const onclick = () => button.replaceWith(...sourceRows(start, next), ...(next < end ? [fold(next, end)] : []));
  const button = html("button", { type: "button", class: "link fold", onclick }, `${count(end - start, "more line")}`);
  return button;
}

function fileRows(start, end) {
  const rows = [];
  for (let from = start, line = start; line <= end; line++) {
    if (line < end && !isSelectable(line)) continue;
    if (line - from <= LONGEST_UNFOLDED) rows.push(sourceRows(from, line));
    else rows.push(sourceRows(from, from + AROUND_A_FOLD), fold(from + AROUND_A_FOLD, line - AROUND_A_FOLD), sourceRows(line - AROUND_A_FOLD, line));
    if (line < end) rows.push(sourceRow(line));
    from = line + 1;
  }
  return rows;
}

// The line on which a core spends the most time, or else the most words.
function mainLine(core) {
  const weights = new Map(core.lines.map((line) => [line, 0]));
  core.words.forEach(([, line], address) => {
    if (line !== null) weights.set(line, weights.get(line) + 1 + (run?.cores[core.node].words[address] ?? 0));
  });
  return [...weights].sort((one, other) => other[1] - one[1])[0]?.[0];
}

function drawSource() {
  let end = 0;
  const files = build.files.map((file) => {
    const heading = html("div", { class: "file" }, file.name);
    return html("div", { role: "group", "aria-label": file.name }, heading, fileRows(end, (end += file.lines.length)));
  });
  const pane = refill("source", html("div", { class: "rows" }, files));
  pane.style.setProperty("--digits", String(lines.length).length);
  refill("source-note", run ? "with each line's share of all running time" : "with each line's words");
  const withCode = [...lines.keys()].filter(isSelectable);
  const shownLine = ({ core, line }) => line ?? (core === undefined ? undefined : mainLine(cores.get(core)));

  pane.addEventListener("keydown", (event) => {
    const now = withCode.indexOf(selection.line);
    const start = Math.max(withCode.indexOf(shownLine(selection)), 0);
    const moves = { ArrowDown: now < 0 ? start : now + 1, ArrowUp: now < 0 ? start : now - 1, Home: 0, End: withCode.length - 1 };
    if (withCode[moves[event.key]] === undefined) return;
    event.preventDefault();
    select({ line: withCode[moves[event.key]] });
  });
  followers.push((chosen) => {
    for (const row of pane.querySelectorAll(".related")) row.classList.remove("related");
    for (const line of cores.get(chosen.core)?.lines ?? []) byId(`line-${line}`).classList.add("related");
    announce(pane, byId(`line-${chosen.line}`));
    if (shownLine(chosen) !== undefined) reveal(pane, byId(`line-${shownLine(chosen)}`));
  });
}

function wordRow(core, address, withOrigin) {
  const [spelling, line] = core.words[address];
  const text = build.spellings[spelling];
  const ns = run?.cores[core.node].words[address] ?? 0;
  const kind = line === core.words[address - 1]?.[1] ? "origin repeated" : "origin";
  const origin = () => html("span", { class: kind, title: lineName(line) }, `${lines[line].number}: ${lines[line].text.trim()}`);
  const row = html("div", { class: "row" }, [
    html("span", { class: "number" }, address.toString(16).padStart(2, "0")),
    run && barred("share", ns && percent(ns / run.end_ns), ns / run.end_ns),
    html("span", { class: "opcodes" }, text),
    withOrigin && line !== null && origin(),
  ]);
  row.classList.toggle("data", text.startsWith(","));
  if (line !== null) {
    row.classList.add("sourced");
    row.classList.toggle("chosen", withOrigin && line === selection.line);
    row.addEventListener("click", () => select({ core: core.node, line }));
  }
  return row;
}

function coreAssembly(core) {
  const heading = html("div", { class: "file" }, `core ${nodeName(core.node)}: ${core.role}`);
  return [heading, core.words.map((_, address) => wordRow(core, address, true))];
}

function lineAssembly(line) {
  if (!lines[line].cores.length) return html("p", { class: "hint" }, "No core has code from this line itself.");
  return lines[line].cores.map((node) => {
    const core = cores.get(node);
    const rows = [...core.words.keys()].filter((address) => core.words[address][1] === line).map((address) => wordRow(core, address, false));
    const heading = html("div", { class: "file" }, "core ", coreLink(node), `: ${core.role}`);
    return html("div", {}, heading, rows.length ? rows : html("div", { class: "row comment" }, "     only within words of other lines"));
  });
}

function tileAssembly() {
  const rows = (build.tile_listing || "The program does not use the tile.").split("\n");
  return html("div", { class: "rows", style: "width: max-content" }, rows.map((text) => html("div", { class: "row" }, " ", highlighted(text))));
}

function drawAssembly() {
  followers.push(({ core, line, tile }) => {
    const pane = byId("assembly");
    refill("assembly-note", tile === undefined ? run && "with the share of the run in each word" : "the tile's commands");
    if (core !== undefined) refill("assembly", coreAssembly(cores.get(core)));
    else if (line !== undefined) refill("assembly", lineAssembly(line));
    else if (tile !== undefined) refill("assembly", tileAssembly());
    else refill("assembly", html("p", { class: "hint" }, "Select a core or a source line."));
    const marked = [...pane.querySelectorAll(".chosen")];
    if (marked.some((row) => isInView(pane, row))) return;
    pane.scrollTop = 0;
    const times = run?.cores[core]?.words ?? [];
    const first = marked[0] ?? pane.querySelectorAll(".row")[times.indexOf(Math.max(...times))];
    if (first) reveal(pane, first);
  });
}

// What the panels share. The scripts of this folder are joined into one module, in the order that page.py gives.
// The user's text reaches the page only as text nodes: nothing here builds markup from strings.

const byId = (id) => document.getElementById(id);
const { build, run } = JSON.parse(byId("data").textContent);
const HEAT_LEVELS = 8;

// A line is known by its index in this list, which runs through all the files.
const lines = build.files.flatMap((file) =>
  file.lines.map((text, row) => ({ file: file.name, number: row + 1, text, cores: [], words: 0 })),
);
const cores = new Map(build.cores.map((core) => [core.node, core]));
for (const core of build.cores) {
  for (const line of core.lines) lines[line].cores.push(core.node);
  for (const [, line] of core.words) if (line !== null) lines[line].words += 1;
}
const nestLines = new Set(build.nests.map((nest) => nest.line));
const isSelectable = (line) => lines[line].cores.length > 0 || nestLines.has(line);

// The selection has at most one of `core` and `tile`, and may have a `line`.
let selection = {};
const followers = [];

function select(chosen) {
  selection = chosen;
  for (const follow of followers) follow(chosen);
}

// The selected line stays selected if the core has a part in it.
function selectCore(node) {
  select(cores.get(node).lines.includes(selection.line) ? { core: node, line: selection.line } : { core: node });
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(byId("map").namespaceURI, tag), attributes, children);

function refill(id, ...children) {
  byId(id).replaceChildren();
  return fill(byId(id), {}, children);
}

const link = (text, onclick) => html("button", { type: "button", class: "link", onclick }, text);
const coreLink = (node) => link(nodeName(node), () => selectCore(node));
const lineLink = (line) => link(lineName(line), () => select({ line }));
const swatch = (colour) => html("span", { class: `swatch ${colour}` });
const legendKey = (...parts) => html("span", {}, parts);
const ramp = () => html("span", { class: "ramp" }, Array.from({ length: HEAT_LEVELS }, (_, level) => swatch(`heat${level}`)));
const heat = (share) => `heat${Math.min(Math.floor(share * HEAT_LEVELS) || 0, HEAT_LEVELS - 1)}`;

const nodeName = (node) => String(node).padStart(3, "0");
const lineName = (line) => `${lines[line].file}:${lines[line].number}`;
const whole = (number) => number.toLocaleString("en-US");
const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share) || 0}%`);
const duration = (ns) => scaled(ns, ["ns", "\u00b5s", "ms", "s"]);
const energy = (pj) => scaled(pj, ["pJ", "nJ", "\u00b5J", "mJ", "J"]);

function scaled(amount, units) {
  const rounded = Number(amount.toPrecision(3));
  return rounded < 1000 || units.length === 1 ? `${rounded} ${units[0]}` : scaled(amount / 1000, units.slice(1));
}

// A figure over a bar, which is `length` of the full width.
const barred = (kind, text, length) => html("span", { class: kind, style: `--share: ${100 * length || 0}%` }, text);

function isInView(pane, element) {
  const outer = pane.getBoundingClientRect();
  const inner = element.getBoundingClientRect();
  return inner.top >= outer.top + 18 && inner.bottom <= outer.bottom; // a heading covers the top
}

// Scrolls only the pane, and only if needed. `scrollIntoView` would move the whole page too.
function reveal(pane, element) {
  const outer = pane.getBoundingClientRect();
  const inner = element.getBoundingClientRect();
  if (!isInView(pane, element)) pane.scrollTop += inner.top - outer.top - outer.height / 3;
  if (inner.width < outer.width / 2 && (inner.left < outer.left || inner.right > outer.right)) {
    pane.scrollLeft += inner.left - outer.left - outer.width / 2;
  }
}

// Tells assistive technology which option of a list is selected, if any is.
function announce(list, option) {
  list.querySelector('[aria-selected="true"]')?.setAttribute("aria-selected", "false");
  option?.setAttribute("aria-selected", "true");
  list.setAttribute("aria-activedescendant", option?.id ?? "");
}

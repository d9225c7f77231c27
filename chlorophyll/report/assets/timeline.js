// A track for each core and each unit of a tile. A track's text has a character for each step of the run:
// a level of heat, "w" for a step spent waiting, or "." once there is nothing more to do.

const MOST_NAMES = 30;
const trackColour = (character) => (character === "w" ? "waiting" : `heat${character}`);

function trackPicture(steps) {
  const outlines = new Map();
  for (const { 0: same, 1: character, index } of steps.matchAll(/([^.])\1*/g)) {
    outlines.set(character, `${outlines.get(character) ?? ""}M${index} 0h${same.length}v1H${index}z`);
  }
  const paths = [...outlines].map(([character, d]) => svg("path", { class: trackColour(character), d }));
  return svg("svg", { viewBox: `0 0 ${run.end_ns / run.step_ns} 1`, preserveAspectRatio: "none", "aria-hidden": "true" }, paths);
}

function track(kind, label, name, steps, onclick) {
  const picture = trackPicture(steps);
  const onpointermove = (event) => {
    const { left, width } = picture.getBoundingClientRect();
    const ns = (Math.max(event.clientX - left, 0) / width) * run.end_ns;
    const character = steps[Math.floor(ns / run.step_ns)] ?? ".";
    const running = `runs ${percent(character / HEAT_LEVELS)} to ${percent((Number(character) + 1) / HEAT_LEVELS)}`;
    byId("pointer").textContent = `${name} at ${duration(ns)}: ${{ w: "waits", ".": "finished" }[character] ?? running}`;
  };
  return html("div", { class: `track ${kind}`, onclick, onpointermove }, html("span", {}, label), picture);
}

// Round times, four at most. None is so near the end that its label would be cut off.
function ticks() {
  const power = 10 ** Math.floor(Math.log10(run.end_ns / 4));
  const apart = power * [1, 2, 5, 10].find((factor) => run.end_ns / (factor * power) <= 4.5);
  const times = [0, 1, 2, 3].map((index) => index * apart).filter((ns) => ns < 0.87 * run.end_ns);
  return times.map((ns) => html("span", { style: `left: ${(100 * ns) / run.end_ns}%` }, ns ? duration(ns) : "0"));
}

function drawTimeline() {
  const namesApart = Math.ceil(run.order.length / MOST_NAMES);
  const coreTracks = run.order.map((node) =>
    track("", nodeName(node), `core ${nodeName(node)}`, run.cores[node].steps, () => selectCore(node)),
  );
  const tileTracks = run.tiles.map(({ units }, tile) =>
    units.map((unit) => track("unit", unit.name, `${build.tiles[tile].name} ${unit.name}`, unit.steps, () => select({ tile }))),
  );
  const timeline = refill("timeline", tileTracks, coreTracks);
  timeline.classList.toggle("dense", namesApart > 2);
  timeline.addEventListener("pointerleave", () => refill("pointer"));
  refill("axis", run.end_ns > 0 && ticks());
  refill("timeline-legend", [
    legendKey(swatch("waiting"), "waiting"),
    legendKey(ramp(), "running, up to 100%"),
    legendKey(swatch("finished"), "finished"),
  ]);
  for (const id of ["no-run", "timeline", "axis", "timeline-legend"]) byId(id).hidden = id === "no-run";

  followers.push(({ core, line, tile }) => {
    const named = run.order.indexOf(core); // there is room for only some names, and the selected core's is one
    run.order.forEach((node, row) => {
      coreTracks[row].classList.toggle("unnamed", (row - Math.max(named, 0)) % namesApart !== 0);
      coreTracks[row].classList.toggle("chosen", node === core);
      coreTracks[row].classList.toggle("related", cores.get(node).lines.includes(line));
    });
    tileTracks.forEach((tracks, index) => tracks.forEach((unit) => unit.classList.toggle("related", index === tile)));
  });
}

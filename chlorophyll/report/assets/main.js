// The header, and the start of the page.

function drawHeader() {
  const figure = (value, name) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  const words = build.cores.reduce((sum, core) => sum + core.words.length, 0);
  refill("subtitle", `${build.chip.name}, built for ${build.goal}`);
  refill("figures", [
    figure(`${cores.size} of ${build.chip.rows * build.chip.columns}`, "cores"),
    figure(whole(words), "words"),
    run && [
      figure(whole(run.outputs), "words of output"),
      run.outputs ? figure(duration(run.ns), "to the last output") : figure(duration(run.end_ns), "to the end"),
      figure(energy(run.pj), "energy, modelled"),
    ],
  ]);
  for (const id of ["fault", "bottleneck"]) refill(id, run?.[id]).hidden = !run?.[id];
}

function switchTheme() {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

// The page opens on the core with most of the critical path, or before a run on the one with the most lines.
function firstSelection() {
  const weight = (core) => (run ? run.cores[core.node].critical_ns : core.lines.length);
  return { core: [...build.cores].sort((one, other) => weight(other) - weight(one))[0]?.node };
}

drawHeader();
drawMap();
if (run) drawTimeline();
drawSource();
drawAssembly();
drawDetails();
drawOverview();
select(firstSelection());
byId("theme").addEventListener("click", switchTheme);
document.addEventListener("keydown", (event) => event.key === "Escape" && select({}));

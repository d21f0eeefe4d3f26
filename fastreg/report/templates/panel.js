// A panel's charts share one row of controls: a switch for each line, and the baseline.

function lineSwitch(line, shown, redraw) {
  const button = element("button", { type: "button", style: `--colour: ${line.colour}`, title: line.name }, line.label);
  button.setAttribute("aria-pressed", shown.has(line.name));
  button.onclick = () => {
    if (!shown.delete(line.name)) shown.add(line.name);
    button.setAttribute("aria-pressed", shown.has(line.name));
    redraw();
  };
  return button;
}

function bringToLife(panel) {
  const figures = [...panel.querySelectorAll("figure[data-chart]")].map(figure => {
    const holder = element("div");
    figure.querySelector("img")?.remove();
    figure.prepend(holder);
    return { holder, chart: JSON.parse(figure.dataset.chart) };
  });
  if (!figures.length) return;

  const every = figures.flatMap(({ chart }) => chart.lines);
  const lines = [...new Map(every.map(line => [line.name, line])).values()];
  const shown = new Set(figures[0].chart.lines.filter(line => line.shown).map(line => line.name));
  const options = lines.map(line => new Option(line.name, line.name));
  const baseline = element("select", { onchange: redraw }, new Option("nothing", ""), ...options);

  function redraw() {
    if (!panel.clientWidth) return; // hidden
    for (const { holder, chart } of figures) drawChart(holder, chart, shown, baseline.value || null);
  }

  if (lines.length > 1) {
    const controls = element("div", { className: "controls" }, ...lines.map(line => lineSwitch(line, shown, redraw)));
    if (figures[0].chart.measure === "time") controls.append(element("label", {}, "Relative to", baseline));
    panel.prepend(controls);
  }
  let width = panel.clientWidth;
  new ResizeObserver(() => {
    if (width !== panel.clientWidth) requestAnimationFrame(redraw);
    width = panel.clientWidth;
  }).observe(panel);
  redraw();
}

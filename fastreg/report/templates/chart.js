// Redraws one of charts.py's charts at its figure's width, with the lines and the baseline that a reader chose.
"use strict";

const WRONG_BELOW = 6;
const LABEL_HEIGHT = 14;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shape(parent, tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return parent.appendChild(made);
}

const rounded = value => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const clipped = (text, width) =>
  text.length <= width ? text : `${text.slice(0, width / 2)}…${text.slice(1 - Math.ceil(width / 2))}`;

const FORMATS = {
  time(seconds) {
    const units = [["s", 1], ["ms", 1e-3], ["µs", 1e-6], ["ns", 1e-9]];
    const [unit, size] = units.find(([, size]) => seconds >= 0.9995 * size) ?? units.at(-1);
    return `${rounded(seconds / size)} ${unit}`;
  },
  ratio(value) {
    if (value < 0.1) return `${Number(value.toPrecision(2))}×`;
    const decimals = value < 2 ? 2 : value < 10 ? 1 : 0;
    return `${value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals })}×`;
  },
  digits: value => String(Math.floor(value * 10 + 1e-6) / 10),
  count(value) {
    const notation = value < 1e9 ? "compact" : "scientific";
    return value.toLocaleString("en", { notation }).replace("K", "k").replace("E", "e");
  },
};

// A scale maps values to pixels, and offers round values for ticks.
function linearScale(low, high, start, end, ticks) {
  return { place: value => start + ((value - low) / (high - low || 1)) * (end - start), ticks };
}

function logScale(values, padding, start, end, maxTicks) {
  const logs = values.map(Math.log10);
  const margin = Math.max(padding * (Math.max(...logs) - Math.min(...logs)), padding);
  const [low, high] = [Math.min(...logs) - margin, Math.max(...logs) + margin];
  const powers = [];
  for (let power = Math.floor(low); power <= high; power++) powers.push(power);
  const within = leads =>
    powers.flatMap(power => leads.map(lead => lead * 10 ** power)).filter(tick => tick >= 10 ** low && tick <= 10 ** high);
  const stepsOf = step => Array.from({ length: Math.round(9 / step) }, (_, index) => 1 + index * step);
  const choices = [stepsOf(0.1), stepsOf(0.25), stepsOf(1), [1, 2, 5], [1, 3], [1]].map(within);
  const ticks = choices.find(choice => choice.length <= maxTicks) ?? thinned(choices.at(-1), maxTicks);
  const { place } = linearScale(low, high, start, end);
  return { place: value => place(Math.log10(value)), ticks, pixelsPerDecade: Math.abs(end - start) / (high - low) };
}

function thinned(values, maxCount) {
  const stride = Math.ceil(values.length / maxCount);
  return values.filter((_, index) => (values.length - 1 - index) % stride === 0);
}

// The lines to draw. Against a baseline, a line keeps the sizes at which the baseline was timed too.
function chosenLines(chart, shown, baseline) {
  const base = new Map(baseline?.points.map(([x, y]) => [x, y]));
  return chart.lines
    .filter(line => shown.has(line.name) || line === baseline)
    .map(line => {
      const kept = line.points.filter(([x]) => !baseline || base.has(x));
      const points = kept.map(([x, y, low, high, wrong]) => {
        const unit = base.get(x) ?? 1;
        return { x, y: y / unit, low: low / unit, high: high / unit, wrong };
      });
      return { ...line, points, exponent: baseline ? null : line.exponent };
    })
    .filter(line => line.points.length);
}

function makeScales(chart, lines, box) {
  const xs = chart.lines.flatMap(line => line.points.map(([x]) => x));
  const ys = lines.flatMap(line => line.points.flatMap(point => [point.low, point.y, point.high]));
  const steps = [...chart.steps.keys()];
  const room = Math.max((box.right - box.left) / (steps.length ? 115 : 48), 2);
  const x = steps.length
    ? linearScale(-0.25, steps.length - 1, box.left, box.right, thinned(steps, room))
    : logScale(xs, 0.01, box.left, box.right, room);
  const measured = [...new Set(xs)];
  if (chart.measure === "time" && !steps.length && measured.length <= Math.min(5, room)) x.ticks = measured;
  const y = chart.measure === "digits"
    ? linearScale(-0.5, 15.8, box.bottom, box.top, [0, 3, 6, 9, 12, 15])
    : logScale(ys.length ? ys : [1], 0.05, box.bottom, box.top, 8);
  return { x, y };
}

function drawAxes(svg, chart, { x, y }, box, format) {
  if (chart.measure === "digits") {
    const top = y.place(WRONG_BELOW);
    const band = { x: box.left, y: top, width: box.right - box.left, height: box.bottom - top };
    shape(svg, "rect", { ...band, fill: "var(--warning)", opacity: 0.06 });
    shape(svg, "text", { x: box.left + 6, y: box.bottom - 14, fill: "var(--warning)" }, "wrong");
  }
  for (const tick of y.ticks) {
    const at = y.place(tick);
    shape(svg, "line", { class: "grid", x1: box.left, x2: box.right, y1: at, y2: at });
    shape(svg, "text", { class: "axis", x: box.left - 6, y: at + 4, "text-anchor": "end" }, format(tick));
  }
  for (const tick of x.ticks) {
    const at = x.place(tick);
    const text = chart.steps.length ? clipped(chart.steps[tick], 16) : FORMATS.count(tick);
    shape(svg, "line", { class: "grid", x1: at, x2: at, y1: box.top, y2: box.bottom });
    shape(svg, "text", { class: "axis", x: at, y: box.bottom + 15, "text-anchor": "middle" }, text);
  }
  const middle = (box.left + box.right) / 2;
  shape(svg, "text", { class: "axis", x: middle, y: box.bottom + 31, "text-anchor": "middle" }, chart.x_label);
}

// A fan of reference slopes in the lower right corner, which rising lines leave empty.
function drawGuides(svg, chart, { x, y }, box) {
  const width = 0.18 * (box.right - box.left);
  const [x1, y1] = [box.right - width - 18, box.bottom - 10];
  for (const [text, power] of Object.entries(chart.guides)) {
    const slope = (power * y.pixelsPerDecade) / x.pixelsPerDecade;
    const run = Math.min(width, (0.22 * (box.bottom - box.top)) / slope);
    if (run < 10) continue; // times that barely grow make every guide upright
    shape(svg, "line", { class: "guide", x1, y1, x2: x1 + run, y2: y1 - run * slope });
    shape(svg, "text", { class: "axis", x: x1 + run + 3, y: y1 - run * slope }, text);
  }
}

function drawLine(svg, line, { x, y }) {
  const group = shape(svg, "g", { class: "line", "data-name": line.name, fill: line.colour });
  const path = key => line.points.map(point => `${x.place(point.x)},${y.place(point[key])}`);
  shape(group, "polygon", { points: [...path("low"), ...path("high").reverse()].join(" "), opacity: 0.12 });
  const stroke = { stroke: line.colour, "stroke-width": 2, "stroke-dasharray": line.dashed ? "6 3" : "none" };
  shape(group, "polyline", { points: path("y").join(" "), fill: "none", "stroke-linejoin": "round", ...stroke });
  for (const point of line.points) {
    const [cx, cy] = [x.place(point.x), y.place(point.y)];
    if (point.wrong) {
      shape(group, "path", { d: `M${cx - 4},${cy - 4}l8,8m0,-8l-8,8`, stroke: "var(--warning)", "stroke-width": 2 });
    } else {
      shape(group, "circle", { cx, cy, r: 2.5 });
    }
  }
}

function makeLabel(svg, chart, line, maxLength, withExponent) {
  const label = shape(svg, "text", { class: "label", fill: line.colour }, clipped(line.label, maxLength));
  if (withExponent && line.exponent !== null) {
    shape(label, "tspan", { class: "exponent", dx: 5 }, chart.symbol);
    shape(label, "tspan", { class: "exponent", dy: -4, "font-size": "80%" }, line.exponent.toFixed(2));
  }
  return { line, label, width: label.getComputedTextLength() };
}

// Each name stands at the end of its line, lifted where it would cover the one below.
function placeLabels(svg, labels, { x, y }, box) {
  for (const each of labels) {
    const end = each.line.points.at(-1);
    Object.assign(each, { x: x.place(end.x) + 7, y: y.place(end.y) + 4 });
  }
  const beside = (one, other) => one.x < other.x + other.width && other.x < one.x + one.width;
  labels.sort((one, other) => other.y - one.y);
  labels.forEach((each, index) => {
    const below = labels.slice(0, index).filter(other => beside(each, other));
    each.y = Math.min(each.y, ...below.map(other => other.y - LABEL_HEIGHT));
  });
  // Those lifted off the top come back down, and push the others before them.
  labels.reverse().forEach((each, index) => {
    const above = labels.slice(0, index).filter(other => beside(each, other));
    each.y = Math.max(each.y, box.top + 4, ...above.map(other => other.y + LABEL_HEIGHT));
    each.label.setAttribute("x", each.x);
    each.label.setAttribute("y", each.y);
    svg.append(each.label);
  });
}

function addTooltip(holder, svg, chart, lines, { x }, box, format) {
  const cursor = shape(svg, "line", { class: "guide", y1: box.top, y2: box.bottom, visibility: "hidden" });
  const tooltip = holder.appendChild(element("div", { className: "tooltip", hidden: true }));
  const xs = lines.flatMap(line => line.points.map(point => point.x));
  svg.onpointermove = svg.onpointerdown = event => {
    const pointer = event.clientX - svg.getBoundingClientRect().left;
    const distance = value => Math.abs(x.place(value) - pointer);
    const nearest = xs.reduce((best, value) => (distance(value) < distance(best) ? value : best));
    const rows = lines
      .flatMap(line => line.points.filter(point => point.x === nearest).map(point => ({ line, ...point })))
      .sort((one, other) => other.y - one.y)
      .map(({ line, y, wrong }) => {
        const name = element("td", { style: `color: ${line.colour}` }, clipped(line.label, 34));
        return element("tr", {}, name, element("td", {}, format(y) + (wrong ? ", wrong" : "")));
      });
    const title = chart.steps[nearest] ?? `${chart.x_label} = ${nearest.toLocaleString("en")}`;
    tooltip.replaceChildren(element("table", {}, element("caption", {}, title), ...rows));
    tooltip.hidden = false;
    const at = x.place(nearest);
    const left = at > tooltip.offsetWidth + 12 ? at - tooltip.offsetWidth - 12 : at + 12;
    tooltip.style.left = `${Math.max(Math.min(left, holder.clientWidth - tooltip.offsetWidth), 0)}px`;
    for (const [name, value] of [["x1", at], ["x2", at], ["visibility", "visible"]]) cursor.setAttribute(name, value);
  };
  svg.onpointerleave = event => {
    if (event.pointerType === "touch") return; // a finger leaves as soon as it lifts
    tooltip.hidden = true;
    cursor.setAttribute("visibility", "hidden");
  };
}

function drawChart(holder, chart, shown, baselineName) {
  const baseline = chart.lines.find(line => line.name === baselineName);
  const lines = chosenLines(chart, shown, baseline);
  const format = FORMATS[baseline ? "ratio" : chart.measure];
  const title = baseline ? `${chart.title}, relative to ${baseline.name}` : chart.title;
  holder.replaceChildren(element("h3", {}, title));

  const width = holder.clientWidth;
  const narrow = width < 480;
  const height = Math.max(narrow ? 290 : 390, LABEL_HEIGHT * lines.length + 50);
  const svg = shape(holder, "svg", { width, height, role: "img", "aria-label": title });
  const labels = lines.map(line => makeLabel(svg, chart, line, narrow ? 16 : Math.floor(width / 28), !narrow));
  const right = width - 10 - Math.max(30, ...labels.map(label => label.width));
  const box = { left: narrow ? 44 : 56, right, top: 12, bottom: height - 38 };
  const scales = makeScales(chart, lines, box);

  drawAxes(svg, chart, scales, box, baseline ? tick => `${rounded(tick)}×` : format);
  if (!lines.length) return;
  if (!baseline) drawGuides(svg, chart, scales, box);
  for (const line of [...lines].reverse()) drawLine(svg, line, scales);
  placeLabels(svg, labels, scales, box);
  addTooltip(holder, svg, chart, lines, scales, box, format);
}

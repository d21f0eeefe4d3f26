// Shows the view, the contest and the answer that the reader picks. Every answer is already on the page.

const pickers = document.getElementById("pickers");
const { problem: problemPicker, size: sizePicker, variant: variantPicker, digits: digitsPicker } = pickers.elements;
const all = (root, selector) => [...root.querySelectorAll(selector)];
const prepared = new WeakSet();
const featured = new Map();
let contest;

// Only what is looked at gets prepared, which keeps a large report quick.
function once(node, prepare) {
  if (prepared.has(node)) return;
  prepared.add(node);
  prepare(node);
}

function contestsOf(view) {
  const place = each => Number(each.id.split("-")[1]);
  return all(view, ".contest").sort((one, other) => place(one) - place(other));
}

function fill(picker, values, chosen, unnamed) {
  const options = [...new Set(values)].map(value => new Option(value || unnamed, value, false, value === chosen));
  picker.replaceChildren(...options);
  picker.parentElement.hidden = !values.some(Boolean);
}

function enrichRanking(table) {
  for (const bar of all(table, "[data-samples]")) {
    bar.append(...bar.dataset.samples.split(" ").map(at => element("i", { style: `left: ${at}%` })));
    bar.title = "Each tick is a sample, and the dark line spans the quartiles";
  }
  for (const link of all(table, "th a")) {
    const description = document.querySelector(link.hash).parentElement.querySelector("summary span").textContent;
    link.title = description;
    link.after(element("small", {}, description));
  }
}

function rank(table, digits) {
  const rows = all(table, "tbody tr");
  const isShort = row => Number(row.dataset.digits) < digits;
  rows.sort((one, other) => isShort(one) - isShort(other) || one.dataset.time - other.dataset.time);
  for (const row of rows) {
    row.classList.toggle("short", isShort(row));
    row.querySelector(".ratio").textContent = FORMATS.ratio(row.dataset.time / rows[0].dataset.time);
  }
  table.tBodies[0].append(...rows);
}

function showContest(chosen) {
  contest = chosen;
  const view = contest.closest(".view");
  const contests = contestsOf(view);
  const { variant, size } = contest.dataset;
  for (const each of contests) each.hidden = each !== contest;

  problemPicker.value = view.id;
  fill(variantPicker, contests.map(each => each.dataset.variant), variant, "generated");
  const alike = contests.filter(each => each.dataset.variant === variant);
  fill(sizePicker, alike.map(each => each.dataset.size), size, "none");
  digitsPicker.parentElement.hidden = !contest.querySelector(".digits");

  for (const answer of all(contest, ".answer")) {
    answer.hidden = !answer.dataset.needs.split(" ").includes(digitsPicker.value);
  }
  for (const table of all(contest, ".ranking")) {
    once(table, enrichRanking);
    rank(table, Number(digitsPicker.value));
  }
  const growth = all(view, ".growth");
  const matching = growth.find(panel => panel.dataset.variant === variant) ?? growth[0];
  for (const panel of growth) panel.hidden = panel !== matching;
  for (const panel of all(view, ".panel")) if (panel.offsetParent) once(panel, bringToLife);
  document.getElementById("ranking-tab").hash = contest.id;
}

// The address names a view, a contest or a contender's source.
function follow() {
  const target = document.getElementById(location.hash.slice(1));
  const view = target?.closest(".view") ?? document.querySelector(".view");
  const isProblem = view.matches(".problem");
  for (const each of all(document, ".view")) each.classList.toggle("current", each === view);
  pickers.hidden = !isProblem;
  if (isProblem) {
    const source = target?.closest(".contender");
    const kept = source && view.contains(contest) ? contest : featured.get(view);
    showContest(target?.closest(".contest") ?? kept);
    if (source) {
      source.open = true;
      target.scrollIntoView();
    }
  }
  for (const tab of all(document, "nav a")) {
    const isCurrent = isProblem ? tab.id === "ranking-tab" : tab.hash === `#${view.id}`;
    tab.ariaCurrent = isCurrent ? "page" : null;
  }
}

// Another kind of data keeps the size where it can, and otherwise takes its largest.
function pickedContest() {
  const view = document.getElementById(problemPicker.value);
  if (!view.contains(contest)) return featured.get(view);
  const alike = contestsOf(view).filter(each => each.dataset.variant === variantPicker.value);
  const fallback = alike.includes(featured.get(view)) ? featured.get(view) : alike.at(-1);
  return alike.find(each => each.dataset.size === sizePicker.value) ?? fallback;
}

document.documentElement.classList.add("scripted");
for (const view of all(document, ".problem")) {
  featured.set(view, view.querySelector(".contest"));
  const others = view.querySelector(".others");
  others?.replaceWith(...all(others, ".contest"));
}
pickers.onchange = () => {
  history.replaceState(null, "", `#${pickedContest().id}`);
  follow();
};
addEventListener("hashchange", () => {
  scrollTo(0, 0);
  follow();
});
follow();

// One filter for the whole page: it picks results, and each section shows what is left of its own.
const CONTROLS = ["search", "place", "runtime", "show"];
const SHOW = {
  "": () => true,
  changed: (mark) => mark.change,
  failing: (mark) => ["regressed", "changed", "known", "error"].includes(mark.verdict),
  skipped: (mark) => mark.verdict === "skipped",
  emulated: (mark) => mark.emulated,
  read: (mark) => mark.read,
};
const VERDICT_WORDS = { pass: "pass", known: "known", fixed: "fixed", changed: "changed", regressed: "unexpected", error: "error", skipped: "not run" };
const topics = data.topics.map(([key, words]) => ({ key, text: `${key} ${words}`.toLowerCase() }));
const targetKey = ({ place, runtime }) => `${place}\n${runtime}`;

function currentFilter() {
  const [search, place, runtime, show] = CONTROLS.map((id) => byId(id).value);
  // A pasted address may lead to a comment on its issue.
  const bare = (word) => (word.includes("://") ? word.replace(/\/?([#?].*)?$/, "") : word);
  const typed = search.toLowerCase().split(/[\s,]+|==/).filter(Boolean).map(bare);
  // "1.22" stands for each of its patch releases.
  const names = (word, version) => word.includes(".") && `${version}.`.startsWith(`${word.replace(/^v/, "").replace(/\.$/, "")}.`);
  const releases = typed.filter((word) => columns.some((column) => names(word, column.version)));
  const words = typed.filter((word) => !releases.includes(word));
  const release = (version = "") => !releases.length || releases.some((word) => names(word, version));
  return {
    place, runtime, show, words, release,
    byRelease: releases.length > 0,
    active: Boolean(typed.length || place || runtime || show),
    wanted: SHOW[show],
    lacking: (text, among = words) => among.filter((word) => !text.toLowerCase().includes(word)),
    target: (target) => (!place || target.place === place) && (!runtime || target.runtime === runtime) && release(target.version),
  };
}

// The results that the filter leaves: rows for the matrix, and what the other sections need to know of them.
function pick(filter) {
  const found = { rows: [], positions: new Set(), issues: new Set(), strips: new Set(), targets: new Set(), counts: {}, inReach: {} };
  const add = (counts, key) => { counts[key] = (counts[key] ?? 0) + 1; };
  const inView = columns.map(filter.target), keys = columns.map(targetKey);
  for (const [name, folder, topic, flat] of data.rows) {
    const lacking = filter.words.length ? filter.lacking(`${name} ${topics[topic].text}`) : [], cells = [];
    for (let at = 0; at < flat.length; at += 3) {
      const column = flat[at], mark = marks[flat[at + 1]], position = flat[at + 2];
      if (!inView[column] || (mark.role === EARLIER && !filter.byRelease)) continue;
      const ownText = () => `${keys[column]} ${mark.word} ${(mark.change && detailsOf(position)?.filter((_, at) => at % 2).join(" ")) || ""}`;
      if (lacking.length && filter.lacking(ownText(), lacking).length) continue;
      add(found.inReach, mark.verdict);
      if (mark.role === SHOWN || filter.byRelease) cells.push({ column, mark, position });
      if (!filter.active || !filter.wanted(mark)) continue;
      found.positions.add(position);
      found.issues.add(topics[topic].key);
      found.strips.add(`${topics[topic].key}\n${keys[column]}`);
      found.targets.add(keys[column]);
      add(found.counts, mark.verdict);
      if (mark.change) add(found.counts, mark.change);
    }
    if (cells.some((cell) => filter.wanted(cell.mark))) found.rows.push({ name, folder, cells });
  }
  return found;
}

// "None is failing" means little if none ran, so this also says what the results are instead.
function describe(filter, { positions, counts, inReach }) {
  const tally = (of) => Object.entries(VERDICT_WORDS).filter(([verdict]) => of[verdict]).map(([verdict, word]) => `${number(of[verdict])} ${word}`).join(", ");
  if (!tally(inReach)) return "No result matches the filter.";
  if (!filter.show) return `${counted(positions.size, "result")}: ${tally(counts)}.`;
  const ran = Object.keys(inReach).some((verdict) => verdict !== "skipped"), choice = byId("show").selectedOptions[0].text;
  if (!ran && !positions.size) return `Nothing ran here, so nothing is known: ${tally(inReach)}.`;
  const total = Object.values(inReach).reduce((sum, count) => sum + count);
  return `${choice}: ${positions.size ? number(positions.size) : "none"} of ${counted(total, "result")} (${tally(inReach)}).`;
}

// Shows `text` in place of what the page was written with, or that again if there is none.
function retell(node, text) {
  node.dataset.written ??= node.textContent;
  node.textContent = text ?? node.dataset.written;
}

// An issue's status and tally are those of the device and the runtime that are chosen.
function drawView(issue, filter) {
  if (!Object.hasOwn(data.views, issue.dataset.issue)) return;
  const views = data.views[issue.dataset.issue].map((view) => view.map((list) => list.map((word) => data.words[word])));
  const [, [verdict, sign, status, tally], remarks, reasons] = views.find(([choices]) => choices.includes(targetKey(filter))) ?? views[0];
  const span = (className, ...children) => element("span", { className }, ...children);
  issue.querySelector(".status").replaceChildren(span(`mark ${verdict}`, element("b", { ariaHidden: "true" }, sign), ` ${status}`));
  issue.querySelector(".view").replaceChildren(...remarks.map((remark) => span("tag", remark)), span("aside", tally));
  issue.querySelector(".reasons").replaceChildren(...reasons.map((reason) => element("p", { className: "reason" }, reason)));
}

function filterLists(filter, found) {
  const hide = (node, kept) => { node.hidden = filter.active && !kept; };
  for (const node of all("[data-count]")) retell(node, filter.active ? number(found.counts[node.dataset.count] ?? 0) : null);
  for (const node of all("[data-position]")) hide(node, found.positions.has(Number(node.dataset.position)));
  for (const change of all(".change")) hide(change, change.querySelector(".step:not([hidden])"));
  for (const block of all("[data-kind]")) {
    const count = found.counts[block.dataset.kind] ?? 0, unlisted = count - all(".step:not([hidden])", block).length;
    hide(block, count);
    Object.assign(block.querySelector(".unlisted"), { hidden: unlisted <= 0, textContent: `${number(unlisted)} not listed here, but in the matrix` });
  }
  for (const row of all(".target")) hide(row, found.targets.has(targetKey(row.dataset)));
  for (const issue of all(".issue")) {
    hide(issue, found.issues.has(issue.dataset.issue));
    drawView(issue, filter);
    for (const strip of all(".strip", issue)) hide(strip, found.strips.has(`${issue.dataset.issue}\n${targetKey(strip.dataset)}`));
  }
  for (const stretch of all("[data-releases]")) {
    const releases = stretch.dataset.releases.split(" ").filter(filter.release);
    stretch.parentNode.hidden = !releases.length;
    retell(stretch, filter.byRelease ? releases.join(", ") : null);
  }
}

// Operator coverage and conformance sum up many cases in a cell, so they are filtered by their own headings and marks.
function filterTables(filter) {
  const markIn = (cell) => {
    const classes = cell.querySelector(".mark")?.classList;
    const verdict = filter.show === "skipped" && "skipped" in cell.dataset ? "skipped" : classes?.[1];
    return classes && { verdict, emulated: classes.contains("emulated") };
  };
  for (const table of all("table[data-about]")) {
    for (const heading of all("thead [data-place]", table)) heading.hidden = !filter.target(heading.dataset);
    const headings = all("thead tr:last-child [data-place]", table);
    for (const row of table.tBodies[0].rows) {
      const cells = [...row.cells].slice(-headings.length);
      cells.forEach((cell, at) => { cell.hidden = headings[at].hidden; });
      const matches = (cell, at) => !cell.hidden && markIn(cell) && filter.wanted(markIn(cell))
        && !filter.lacking(`${table.dataset.about} ${row.cells[0].textContent} ${targetKey(headings[at].dataset)}`).length;
      row.hidden = filter.active && !cells.some(matches);
    }
  }
  for (const row of all("#projections tbody tr")) {
    for (const time of all("[data-place]", row)) time.hidden = !filter.target(time.dataset);
    row.hidden = Boolean(filter.show) || filter.lacking(row.textContent).length > 0 || !row.querySelector("[data-place]:not([hidden])");
  }
  for (const holder of all(".scroll:has(> table[data-about], .target), [data-group]")) {
    holder.hidden = filter.active && !holder.querySelector("tbody tr:not([hidden])");
    if (holder.matches("details") && (filter.words.length || filter.show)) holder.open = true;
  }
}

function applyFilter() {
  const filter = currentFilter(), found = pick(filter), said = filter.active ? describe(filter, found) : "";
  drawMatrix(found.rows);
  filterLists(filter, found);
  filterTables(filter);
  for (const node of all("[data-unfiltered]")) node.hidden = filter.active;
  for (const node of all("[data-filtered]")) node.hidden = !filter.active;
  for (const section of all("section:not(#matrix)")) {
    const items = all("[data-kind], .issue, .accuracy, .timing, tbody tr", section);
    section.querySelector(".unmatched").hidden = !filter.active || !items.length || items.some((item) => !item.hidden);
  }
  document.body.classList.toggle("by-release", filter.byRelease);
  Object.assign(byId("matches"), { hidden: !filter.active, value: said });
  byId("shown").value = found.rows.length ? `${counted(found.rows.length, "case")}, the most urgent first` : said;
}

// Each entry of the browser's history keeps its own choices.
const remember = () => history.replaceState(CONTROLS.map((id) => byId(id).value), "");

function recall() {
  history.state?.forEach((value, at) => {
    const control = byId(CONTROLS[at]);
    control.value = value;
    if (control.selectedIndex < 0) control.selectedIndex = 0;  // the report has been written again since
  });
  applyFilter();
}

for (const facet of ["place", "runtime"]) {
  for (const value of [...new Set(columns.map((column) => column[facet]))].sort()) byId(facet).append(new Option(value, value));
}
document.addEventListener("input", () => { applyFilter(); remember(); });
addEventListener("popstate", () => (history.state ? recall() : remember()));
recall();
remember();

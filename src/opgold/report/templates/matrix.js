// The matrix, and the dialog behind each of its cells.
const FIRST_ROWS = 12, MORE_ROWS = 200, FOLDERS = 15;
const VERBATIM = ["Mismatch", "Message", "Was", "Log", "Rerun"];

function drawMatrix(rows) {
  const folders = new Map();
  for (const row of rows) {
    if (!folders.has(row.folder)) folders.set(row.folder, []);
    folders.get(row.folder).push(row);
  }
  byId("folders").replaceChildren();
  addInSteps(byId("folders"), byId("folders"), [...folders], FOLDERS, FOLDERS, ([folder, rows]) => drawFolder(data.folders[folder], rows));
}

// Draws the first items, with a button in `holder` that draws more. Returns the first that it drew.
function addInSteps(parent, holder, items, first, step, draw) {
  const drawn = items.slice(0, first).map(draw), rest = items.slice(first);
  parent.append(...drawn);
  if (rest.length) {
    const button = element("button", {}, rest.length > step ? `Show ${step} more of ${number(rest.length)}` : `Show ${rest.length} more`);
    button.onclick = () => {
      button.remove();
      addInSteps(parent, holder, rest, step, step, draw).querySelector("td button").focus();
    };
    holder.append(button);
  }
  return drawn[0];
}

function drawFolder(folder, rows) {
  const used = [...new Set(rows.flatMap((row) => row.cells.map((cell) => cell.column)))].sort((a, b) => a - b);
  const headings = used.map((column) => {
    const { place, runtime, version, emulated } = columns[column];
    const lines = [(version || "not available") + (emulated ? ", emulated" : ""), place];
    return element("th", { scope: "col" }, runtime, ...lines.map((line) => element("small", {}, line)));
  });
  const body = element("tbody");
  const table = element("table", { className: "grid" }, element("thead", {}, element("tr", {}, element("th", {}, "Case"), ...headings)), body);
  const heading = element("h3", {}, folder || "Other cases", " ", element("small", {}, counted(rows.length, "case")));
  const block = element("div", { className: "folder" }, heading, element("div", { className: "card scroll", tabIndex: 0 }, table));
  addInSteps(body, block, rows, FIRST_ROWS, MORE_ROWS, ({ name, cells }) => {
    const short = folder && name.startsWith(`${folder}/`) ? name.slice(folder.length + 1) : name;
    const drawn = used.map((column) => element("td", {}, ...cells.filter((cell) => cell.column === column).map((cell) => drawCell(name, cell))));
    return element("tr", {}, element("th", { scope: "row" }, short), ...drawn);
  });
  return block;
}

function drawCell(name, { column, mark, position }) {
  const { place, runtime, version } = columns[column];
  const badge = element(
    "span", { className: `mark ${mark.verdict}${mark.emulated ? " emulated" : ""}` },
    element("b", { ariaHidden: "true" }, mark.sign), `\u00a0${mark.word}`,
    mark.emulated && element("i", {}, " emulated"), mark.read && " ", mark.read && element("i", { className: "read" }, "read"),
  );
  const button = element("button", {}, badge, mark.change && element("span", { title: mark.change, ariaLabel: mark.change }, " Δ"));
  Object.assign(button.dataset, { detail: position, case: name, target: `${runtime} ${version} on ${place}${mark.emulated ? ", emulated" : ""}` });
  return button;
}

function showDetail({ detail, reason, case: name, target }) {
  const parts = reason ? ["Reason", reason] : detailsOf(detail) ?? ["Details", document.querySelector("dialog").dataset.leftOut];
  const list = document.querySelector("dialog dl");
  list.replaceChildren();
  for (let at = 0; at < parts.length; at += 2) {
    const heading = parts[at], text = VERBATIM.includes(heading) ? element("pre", {}, parts[at + 1]) : parts[at + 1];
    list.append(element("dt", {}, heading), element("dd", {}, text, heading === "Rerun" && copyButton(text)));
  }
  byId("detail-case").textContent = name;
  byId("detail-target").textContent = target;
  document.querySelector("dialog").showModal();
}

function copyButton(source) {
  const button = element("button", {}, "Copy");
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {  // a page served without HTTPS has no clipboard
      getSelection().selectAllChildren(source);
    }
  };
  return button;
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button[data-case]");
  if (button) showDetail(button.dataset);
});


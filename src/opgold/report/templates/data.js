"use strict";
// Text from the results enters the page through textContent only. matrix.py writes the data.
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const data = JSON.parse(byId("data").textContent);
const columns = data.columns.map(([place, runtime, version, emulated]) => ({ place, runtime, version, emulated }));
const marks = data.marks.map(([verdict, sign, word, emulated, read, change, role]) => ({ verdict, sign, word, emulated, read, change, role }));
const SHOWN = 0, EARLIER = 2;  // of a mark's roles
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

// Headings and texts, in turn. A text may be stored in pieces.
const detailsOf = (position) => data.details[position]?.map((pieces) => [pieces].flat().map((piece) => data.texts[piece]).join(""));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}


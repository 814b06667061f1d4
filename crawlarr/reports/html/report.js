"use strict";
// A site's text only ever becomes text nodes. Only what is on screen is in the DOM.
const byId = (id) => document.getElementById(id);
const siteOrigin = byId("data").dataset.origin;
const rows = JSON.parse(byId("data").textContent); // URL, status, title, type, clicks, inlinks
const number = (value) => value.toLocaleString("en");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function link(row, text) {
  const made = element("a", "", text);
  const url = row[0].startsWith("/") ? siteOrigin + row[0] : row[0];
  if (/^https?:\/\//.test(url)) made.href = url;
  return made;
}

function tone(status) {
  if (status >= 200 && status < 400) return status < 300 ? "good" : "";
  return status === 404 || status === 410 ? "bad" : "warn";
}

function setUpTable() {
  const PAGE = 50;
  const headers = [...document.querySelectorAll("th")];
  let sorted = rows, matching = rows, first = 0;

  function draw() {
    const shown = matching.slice(first, first + PAGE);
    document.querySelector("tbody").replaceChildren(...shown.map((row) => element("tr", "",
      element("td", "", link(row, row[0])),
      element("td", tone(row[1]), row[1] ?? "none"),
      ...row.slice(2).map((value) => element("td", "", value ?? "")))));
    byId("shown").textContent = shown.length
      ? `${number(first + 1)} to ${number(first + shown.length)} of ${number(matching.length)}`
      : "Nothing matches";
    byId("previous").disabled = first === 0;
    byId("next").disabled = first + PAGE >= matching.length;
  }

  function search() {
    const words = byId("search").value.toLowerCase().replaceAll(siteOrigin, "").split(/\s+/).filter(Boolean);
    matching = !words.length ? sorted : sorted.filter((row) => {
      row.text ??= row.slice(0, 4).join(" ").toLowerCase();
      return words.every((word) => row.text.includes(word));
    });
    first = 0;
    draw();
  }

  headers.forEach((header, column) => header.addEventListener("click", () => {
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of headers) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    sorted = [...rows].sort((one, other) => {
      const a = one[column] ?? Infinity, b = other[column] ?? Infinity;
      return a < b ? -sign : a > b ? sign : 0;
    });
    search();
  }));
  byId("search").addEventListener("input", search);
  byId("previous").addEventListener("click", () => { first -= PAGE; draw(); });
  byId("next").addEventListener("click", () => { first += PAGE; draw(); });
  draw();
}

// Group rows by the next part of their URL, from `start` on. Folders come first.
function branches(members, start) {
  const groups = new Map();
  for (const row of members) {
    const url = row[0], query = url.indexOf("?");
    const slash = url.indexOf("/", start || (url.startsWith("/") ? 0 : "https://".length));
    const isFolder = slash >= 0 && (query < 0 || slash < query);
    const name = url.slice(start, isFolder ? slash + 1 : undefined);
    if (!groups.has(name)) groups.set(name, { name, isFolder, members: [] });
    groups.get(name).members.push(row);
  }
  const all = [...groups.values()];
  return [...all.filter((group) => group.isFolder), ...all.filter((group) => !group.isFolder)];
}

function fillTree(list, groups, start) {
  const STEP = list.children.length ? 500 : 20;
  for (const { name, isFolder, members } of groups.slice(0, STEP)) {
    if (!isFolder) {
      const [row] = members;
      const note = tone(row[1]) === "good" ? row[2] : row[1] ?? row[2];
      list.append(element("li", "", link(row, name || "(this folder's page)"), " ", element("bdi", "quiet", note)));
      continue;
    }
    const inside = element("ul");
    const folder = element("details", "",
      element("summary", "", name, " ", element("span", "quiet", number(members.length))), inside);
    const end = start + name.length;
    folder.addEventListener("toggle", () => fillTree(inside, branches(members, end), end), { once: true });
    folder.open = groups.length === 1;
    list.append(element("li", "", folder));
  }
  if (groups.length > STEP) {
    const more = element("li", "", element("button", "", `${number(groups.length - STEP)} more`));
    more.firstChild.addEventListener("click", () => {
      const last = more.previousSibling;
      more.remove();
      fillTree(list, groups.slice(STEP), start);
      last.nextSibling.querySelector("a, summary").focus();
    });
    list.append(more);
  }
}

setUpTable();
fillTree(byId("tree"), branches(rows, 0), 0);

// Data reaches the page only as text nodes and attribute values, never as markup.
"use strict";

const { database, tables } = JSON.parse(document.getElementById("data").textContent);
const byName = new Map(tables.map((table) => [table.name, table]));
const ROW = 24, INDENT = 18, CHARACTER = 7.9, LONGEST_LABEL = 34, ARC_ROOM = 70;
const MORE_PATHS = { no: [], maybe: ["and maybe more"], yes: ["and more"] };

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const diagram = document.getElementById("diagram");
const svg = (tag, attributes, ...children) => fill(document.createElementNS(diagram.namespaceURI, tag), attributes, children);
const counted = (count, word) => `${count.toLocaleString("en")} ${word}${count === 1 ? "" : "s"}`;
const linkTo = (table) => html("a", { href: `#t${table.number}` }, table.name);
const listed = (items, separator) => items.flatMap((item, position) => (position ? [separator, item] : [item]));

function percent(part, whole) {
  const rounded = whole ? Math.round((100 * part) / whole) : 0;
  if (rounded === 0 && part > 0) return "<1%";
  return rounded === 100 && part < whole ? ">99%" : `${rounded}%`;
}

function columnRow(table, column) {
  const bar = html("span", { class: "bar" });
  bar.style.setProperty("--fill", `${table.rows ? (100 * column.filled) / table.rows : 0}%`);
  const examples = column.examples.join(", ");
  column.searched = [column.name, column.path, ...table.paths.map((path) => `${path}.${column.key}`)].join("\n").toLowerCase();
  column.row = html("tr", {},
    html("td", { title: column.path ?? "" }, html("code", {}, column.name)),
    html("td", { class: "faint" }, column.type || "any"),
    html("td", {}, bar, percent(column.filled, table.rows)),
    html("td", { class: "faint", title: examples }, examples));
  return column.row;
}

function copyable(query) {
  const text = html("pre", {}, query);
  const button = html("button", { type: "button" }, "Copy");
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(text);
    // Without permission for the clipboard, the text is at least selected.
    button.textContent = await navigator.clipboard?.writeText(query).then(() => "Copied", () => null) ?? "Selected";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  return html("div", { class: "query" }, text, button);
}

function section(table) {
  const children = tables.filter((other) => other.parents.includes(table));
  const line = (label, items) => (items.length ? [html("p", {}, html("span", { class: "faint" }, `${label} `), ...listed(items, ", "))] : []);
  const headings = ["Column", "Type", "Filled", "Examples"].map((heading) => html("th", {}, heading));
  const columns = table.fields.length
    ? html("table", {}, html("tr", {}, ...headings), ...table.fields.map((column) => columnRow(table, column)))
    : html("p", { class: "faint" }, "No scalar fields: its rows only link others.");
  return html("section", { id: `t${table.number}` },
    html("h2", {}, table.name, html("span", { class: "faint" }, counted(table.rows, "row"))),
    ...line("From", table.parent === null ? [] : [...table.paths.map((path) => html("code", {}, path)), ...MORE_PATHS[table.more_paths]]),
    ...line("Parents", table.parents.map(linkTo)),
    ...line("Children", children.map(linkTo)),
    columns,
    ...(table.join_to_root === null ? [] : [copyable(table.join_to_root)]));
}

function drawDiagram() {
  const x = (table) => 8 + INDENT * table.depth;
  const y = (table) => ROW * table.number + ROW / 2;
  const label = (table) => (table.name.length > LONGEST_LABEL ? `${table.name.slice(0, LONGEST_LABEL - 1)}…` : table.name);
  const width = Math.max(150, ...tables.map((table) => x(table) + 24 + CHARACTER * (label(table).length + table.rows.toLocaleString("en").length)));
  const links = [];
  for (const table of tables) {
    const isMany = table.joins.some((join) => join.is_many) || table.joins.length === 0;
    table.node = svg("a", { href: `#t${table.number}` },
      svg("title", {}, table.name),
      svg("rect", { x: x(table) + 7, y: y(table) - ROW / 2, width: width - x(table) - 7, height: ROW, rx: 4 }),
      svg("circle", { cx: x(table), cy: y(table), r: 4, class: isMany ? "many" : "" }),
      svg("text", { x: x(table) + 11, y: y(table) + 4 }, label(table)),
      svg("text", { x: width - 4, y: y(table) + 4, class: "count" }, table.rows.toLocaleString("en")));
    for (const parent of table.parents) {
      const bulge = width + Math.min(1.3 * ARC_ROOM - 6, 18 + 3 * Math.abs(table.number - parent.number));
      const [from, to] = parent === table ? [y(table) - 6, y(table) + 6] : [y(parent), y(table)];
      const path = parent.name === table.parent
        ? svg("path", { d: `M${x(parent)} ${y(parent) + 4}V${y(table)}H${x(table) - 4}` })
        : svg("path", { class: "arc", d: `M${width} ${from}C${bulge} ${from} ${bulge} ${to} ${width} ${to}` });
      links.push({ path, ends: [parent, table] });
    }
    table.node.addEventListener("mouseenter", () => light(table));
    table.node.addEventListener("mouseleave", showChosen);
  }
  const hasArcs = links.some(({ path }) => path.classList.contains("arc"));
  fill(diagram, { width: width + (hasArcs ? ARC_ROOM : 0), height: ROW * tables.length }, [...links.map(({ path }) => path), ...tables.map((table) => table.node)]);
  return links;
}

function light(table) {
  for (const { path, ends } of links) path.classList.toggle("lit", ends.includes(table));
}

function showChosen() {
  const chosen = tables.find((table) => location.hash === `#t${table.number}`);
  for (const table of tables) table.node.classList.toggle("chosen", table === chosen);
  light(chosen);
  return chosen;
}

function search() {
  const wanted = searchBox.value.trim().toLowerCase();
  let [tableCount, columnCount] = [0, 0];
  for (const table of tables) {
    const isNamed = table.name.toLowerCase().includes(wanted);
    const matches = table.fields.filter((column) => isNamed || (wanted.includes(".") ? column.searched : column.name.toLowerCase()).includes(wanted));
    for (const column of table.fields) column.row.hidden = true;
    for (const column of matches) column.row.hidden = false;
    table.section.hidden = !isNamed && matches.length === 0;
    table.node.classList.toggle("unmatched", table.section.hidden);
    tableCount += !table.section.hidden;
    columnCount += matches.length;
  }
  document.getElementById("summary").textContent = `${counted(tableCount, "table")}, ${counted(columnCount, "column")}${wanted ? " found" : ""}`;
}

tables.forEach((table, number) => {
  table.number = number;
  table.depth = table.parent === null ? 0 : byName.get(table.parent).depth + 1;
  // An empty table has no joins, but still hangs in the tree.
  const parentNames = table.joins.length || table.parent === null ? table.joins.map((join) => join.parent) : [table.parent];
  table.parents = parentNames.map((name) => byName.get(name));
  table.fields = table.columns.filter((column) => column.key !== null || ["__key__", "__spill__"].includes(column.name));
});
document.title = `${database}: schema`;
document.getElementById("title").textContent = database;
document.getElementById("tables").append(...tables.map((table) => (table.section = section(table))));
const links = drawDiagram();
const searchBox = document.getElementById("search");
searchBox.addEventListener("input", search);
addEventListener("hashchange", () => {
  const chosen = showChosen();
  if (chosen?.section.hidden) {
    searchBox.value = "";
    search();
  }
  chosen?.section.scrollIntoView();
  chosen?.node.scrollIntoView({ block: "nearest" });
});
search();
showChosen()?.section.scrollIntoView();

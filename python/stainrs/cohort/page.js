// Sorts, filters and pages the table. It only moves rows, and never writes markup.
const PAGE = 100;
const [search, kind, count, previous, next, files, list] =
  ["search", "kind", "count", "previous", "next", "files", "list"].map((id) => document.getElementById(id));
const body = files.tBodies[0];
const headers = [...files.tHead.rows[0].cells];
const rows = [...body.rows].map((element) => ({
  element,
  name: element.querySelector(".name").textContent.normalize().toLowerCase(),
  kinds: element.dataset.kinds.split(","),
}));
const byText = new Intl.Collator(undefined, { numeric: true }).compare;
let first = 0;

function show() {
  const words = search.value.normalize().toLowerCase().split(/\s+/);
  const matches = rows.filter(
    (row) => words.every((word) => row.name.includes(word)) && (!kind.value || row.kinds.includes(kind.value)),
  );
  const shown = matches.slice(first, first + PAGE);
  body.replaceChildren(...shown.map((row) => row.element));
  const [from, to, total] = [first + 1, first + shown.length, matches.length].map((n) => n.toLocaleString("en"));
  count.value = shown.length ? `${from} to ${to} of ${total}` : "No file matches";
  previous.disabled = first === 0;
  next.disabled = first + PAGE >= matches.length;
}

function sortBy(header) {
  const isText = header.dataset.order === "text";
  const ascending = header.ariaSort ? header.ariaSort === "descending" : isText;
  for (const other of headers) other.ariaSort = null;
  header.ariaSort = ascending ? "ascending" : "descending";
  for (const row of rows) {
    row.key = isText ? row.name : parseFloat(row.element.cells[header.cellIndex].dataset.value);
  }
  const sign = ascending ? 1 : -1;
  // What could not be estimated comes last, either way.
  rows.sort((a, b) => (isText ? sign * byText(a.key, b.key) : isNaN(a.key) - isNaN(b.key) || sign * (a.key - b.key) || 0));
}

function goTo(row) {
  first = row;
  show();
  if (list.getBoundingClientRect().top < 0) list.scrollIntoView();
}

for (const header of headers) {
  header.querySelector("button")?.addEventListener("click", () => {
    sortBy(header);
    goTo(0);
  });
}
search.addEventListener("input", () => goTo(0));
kind.addEventListener("change", () => goTo(0));
previous.addEventListener("click", () => goTo(first - PAGE));
next.addEventListener("click", () => goTo(first + PAGE));
show();
body.className = "paged";

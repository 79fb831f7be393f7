"use strict";

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const numeric = heading.classList.contains("figure");
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
  for (const other of heading.parentNode.children) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
  const order = (rowA, rowB) => {
    const [a, b] = [rowA, rowB].map((row) => row.cells[heading.cellIndex]);
    const sign = descending ? -1 : 1;
    if (!numeric) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    const blanksLast = !a.dataset.value - !b.dataset.value;
    return blanksLast || sign * (a.dataset.value - b.dataset.value) || 0;
  };
  body.append(...[...body.rows].sort(order));
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children.filter(Boolean)); // Strings become text nodes, never markup.
  return made;
}

function listMisses({ columns, listed }) {
  const PAGE = 20;
  const form = document.getElementById("filters");
  const more = document.getElementById("more");
  const misses = Array.from({ length: listed }, (_, row) =>
    Object.fromEntries(
      Object.entries(columns).map(([name, { values, places }]) => [name, values[places[row]] ?? ""]),
    ),
  );
  const menus = [...form.querySelectorAll("select")];
  for (const menu of menus) {
    const values = columns[menu.name].values.filter(Boolean);
    menu.append(...values.map((value) => new Option(value, value)));
    menu.hidden = values.length < 2;
  }

  const small = (...parts) => element("small", parts.filter(Boolean).join(" · "));
  const row = (miss) =>
    element(
      "tr",
      element("td", miss.question, small(miss.answer && `Answer: ${miss.answer}`),
        small(`${miss.conversation_id}/${miss.question_id}`, miss.category)),
      element("td", miss.text, small(miss.turn_id, miss.speaker)),
      element("td", miss.first, small(miss.first_source)),
      element("td", element("b", miss.pipeline), element("div", miss.stage),
        small(miss.rank && `rank ${miss.rank}`, miss.step && `by ${miss.step}`)),
    );

  let shown = PAGE;
  function show() {
    const words = form.elements.words.value.toLowerCase().split(/[\s/]+/);
    const kept = misses.filter((miss) => {
      if (menus.some((menu) => menu.value && menu.value !== miss[menu.name])) return false;
      const text = Object.values(miss).join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    });
    document.querySelector("#miss-list tbody").replaceChildren(...kept.slice(0, shown).map(row));
    form.elements.count.value = `${kept.length.toLocaleString("en")} of ${listed.toLocaleString("en")}`;
    more.hidden = kept.length <= shown;
  }
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => { shown = PAGE; show(); });
  more.addEventListener("click", () => { shown += 5 * PAGE; show(); });
  show();
}

for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
const missData = document.getElementById("miss-data");
if (missData) listMisses(JSON.parse(missData.textContent));

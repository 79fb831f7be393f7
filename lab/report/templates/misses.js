const PAGE = 20;
const LONG_TEXT = 320;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children.filter(Boolean)); // Strings become text nodes, never markup.
  return made;
}

// A word with a digit, such as an id, must match whole: "q1" does not find "q10".
function wordPattern(word) {
  const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(/\d/.test(word) ? `(?<![a-z0-9])${literal}(?![a-z0-9])` : literal, "i");
}

function listMisses({ columns, listed }) {
  const form = document.getElementById("filters");
  const more = document.getElementById("more");
  const table = document.getElementById("miss-list");
  const headings = [...table.tHead.rows[0].cells];
  const menus = [...form.querySelectorAll("select")];
  const fields = [form.elements.words, ...menus];
  const misses = Array.from({ length: listed }, (_, row) =>
    Object.fromEntries(
      Object.entries(columns).map(([name, { values, places }]) => [name, values[places[row]] ?? ""]),
    ),
  );
  const searched = Object.keys(columns).filter((name) => name !== "rank" && name !== "first_source");
  const rightToLeft = new Set(
    Object.values(columns).flatMap(({ values, rtl }) => rtl.map((place) => values[place])),
  );
  for (const menu of menus) {
    const values = columns[menu.name].values.filter(Boolean);
    menu.append(...values.map((value) => new Option(value, value)));
    menu.hidden = values.length < 2;
  }
  table.classList.toggle("undated", !columns.time.values.some(Boolean));

  function directed(tag, text, shown = text) {
    return Object.assign(element(tag, shown), { dir: rightToLeft.has(text) ? "rtl" : "ltr" });
  }

  // A long text opens where the filter matches it, and unfolds on a click.
  function said(text, patterns) {
    if (text.length <= LONG_TEXT) return directed("p", text);
    const match = Math.max(0, ...patterns.map((pattern) => text.search(pattern)));
    const start = match < LONG_TEXT - 40 ? 0 : match - 80;
    const end = start + LONG_TEXT;
    const part = (start ? "…" : "") + text.slice(start, end) + (end < text.length ? "…" : "");
    return element("details", element("summary", directed("p", text, part)), directed("p", text));
  }

  function small(...parts) {
    const shown = [...new Set(parts.filter(Boolean))].map((part) => directed("bdi", part));
    return element("small", ...shown.flatMap((part) => [" · ", part]).slice(1));
  }

  function row(miss, patterns) {
    const cells = [
      [said(miss.question, patterns), miss.answer && element("small", "Answer: ", directed("bdi", miss.answer)),
        small(columns.dataset.values.length > 1 && miss.dataset, `${miss.conversation_id}/${miss.question_id}`, miss.category)],
      [said(miss.text, patterns), small(miss.turn_id, miss.speaker, miss.role)],
      [miss.time],
      [said(miss.first, patterns), small(miss.first_source, miss.first_speaker, miss.first_role, miss.first_time)],
      [directed("b", miss.pipeline), element("div", miss.stage), small(miss.step && `by ${miss.step}`)],
      [miss.rank || "–"],
    ].map((parts) => element("td", ...parts));
    cells.forEach((cell, place) => (cell.dataset.heading = headings[place].textContent));
    return element("tr", ...cells);
  }

  // The filters and the order are kept in the history, so that Back brings them back together.
  const view = { shown: PAGE, field: "", descending: false, values: [], ...history.state };
  fields.forEach((field, place) => (field.value = view.values[place] ?? ""));
  const collator = new Intl.Collator("en", { numeric: true });

  function order(missA, missB) {
    const [a, b] = [missA[view.field], missB[view.field]];
    return !a - !b || (view.descending ? -1 : 1) * collator.compare(a, b); // Blanks stay last.
  }

  function show(changes) {
    Object.assign(view, changes, { values: fields.map((field) => field.value) });
    const patterns = form.elements.words.value.split(/[\s/]+/).filter(Boolean).map(wordPattern);
    const kept = misses.filter(
      (miss) =>
        menus.every((menu) => !menu.value || menu.value === miss[menu.name]) &&
        patterns.every((pattern) => searched.some((name) => pattern.test(miss[name]))),
    );
    if (view.field) kept.sort(order);
    for (const heading of headings) {
      const way = view.descending ? "descending" : "ascending";
      heading.ariaSort = heading.dataset.field === view.field ? way : null;
    }
    table.tBodies[0].replaceChildren(...kept.slice(0, view.shown).map((miss) => row(miss, patterns)));
    form.elements.count.value = `${kept.length.toLocaleString("en")} of ${listed.toLocaleString("en")}`;
    more.hidden = kept.length <= view.shown;
    history.replaceState(view, "");
  }

  for (const heading of headings) {
    const { field } = heading.dataset;
    heading.addEventListener("click", () =>
      show({ field, descending: view.field === field && !view.descending }),
    );
  }
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => show({ shown: PAGE }));
  more.addEventListener("click", () => show({ shown: view.shown + 5 * PAGE }));
  window.addEventListener("hashchange", () => show());
  show();
}

listMisses(JSON.parse(document.getElementById("miss-data").textContent));

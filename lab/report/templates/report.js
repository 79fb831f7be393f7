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

for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => sortBy(heading));
}

// Many browsers hide the scroll bar, which would leave no sign of the columns beyond the edge.
const widths = new ResizeObserver((entries) => {
  for (const { target } of entries) target.dataset.wide = target.scrollWidth > target.clientWidth + 1;
});
document.querySelectorAll(".scroll").forEach((box) => widths.observe(box));

// A table that is wider than the page becomes a list of cards, so that no column is out of sight.
function fitTables() {
  for (const table of document.querySelectorAll("table:has(thead)")) {
    const titles = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
    table.classList.remove("cards");
    if (table.scrollWidth <= table.clientWidth + 1 || !titles[0]) continue;
    table.classList.add("cards");
    for (const cell of table.querySelectorAll("td")) cell.dataset.title = titles[cell.cellIndex];
  }
}

for (const event of ["load", "resize"]) window.addEventListener(event, fitTables);
document.addEventListener("toggle", fitTables, true);
window.addEventListener("beforeprint", () => {
  for (const part of document.querySelectorAll("details")) part.open = true;
  fitTables();
});

// The fields hold the point. The sliders and the picture only write to them, and follow them.
const data = JSON.parse(document.getElementById("slider-data").textContent);

function shown(formula, point) {
  if (typeof formula === "string") return formula.replace("oo", "∞");
  if (!formula.rate) {
    const found = value(formula, point);
    if (found[1] === 0n) return "undefined";
    const exact = written(found);
    if (exact.length > 13) return `≈ ${decimal(found)}`;
    return exact.includes("/") ? `${exact} ≈ ${decimal(found)}` : exact;
  }
  return ["-∞", null, "∞"][sign(value(formula.rate, point)) + 1] ?? shown(formula.finite, point);
}

function element(parent, tag, text = "") {
  const made = parent.appendChild(document.createElement(tag));
  made.textContent = text;
  return made;
}

// The sign of x less an end of an interval.
function beyond(x, end) {
  if (!end.root) return sign(minus(x, fraction(end.at)));
  const [low, high] = [end.low, end.high].map(fraction);
  if (sign(minus(x, low)) <= 0) return -1;
  if (sign(minus(x, high)) >= 0) return 1;
  return sign(value(end.root, [x])) === sign(value(end.root, [high])) ? 1 : -1;
}

function contains(piece, point) {
  if (!piece.ends) return piece.alternatives.some((tests) => holds(tests, point));
  return piece.ends.every((end, side) => !end || beyond(point[0], end) * (1 - 2 * side) >= (end.closed ? 0 : 1));
}

const pieceAt = (point) => data.pieces.findIndex((piece) => contains(piece, point));

// A piece that holds just beside a point, which may lie on a boundary that no piece includes.
function pieceBeside(point) {
  for (const way of [1n, -1n]) {
    const near = point.map((x, i) => add(x, [way * BigInt(i + 1) ** 3n, 10n ** 40n]));
    if (holds(data.domain, near) && pieceAt(near) >= 0) return pieceAt(near);
  }
  return -1;
}

const controls = data.parameters.map((parameter) => {
  const [low, high, first, last] = ["low", "high", "first", "last"].map((key) => fraction(parameter[key]));
  const row = element(document.getElementById("sliders"), "div");
  const field = Object.assign(element(element(row, "label", `${parameter.name} = `), "input"), {
    type: "text", value: parameter.usual, autocomplete: "off", spellcheck: false,
  });
  const slider = Object.assign(element(row, "input"), { type: "range", min: 0, max: data.steps, autocomplete: "off" });
  slider.setAttribute("aria-label", parameter.name);
  const share = (x) => Number(decimal(over(minus(x, low), minus(high, low))));
  function moveTo(position) {
    const x = add(low, times(minus(high, low), [BigInt(Math.round(position)), BigInt(data.steps)]));
    field.value = written(sign(minus(x, first)) < 0 ? first : sign(minus(x, last)) > 0 ? last : x);
  }
  field.addEventListener("input", update);
  slider.addEventListener("input", () => { moveTo(Number(slider.value)); update(); });
  return { name: parameter.name, field, slider, share, moveTo };
});

const figure = document.querySelector("#explorer figure");
const marker = figure && Object.assign(element(figure, "div"), { id: "marker" });
const [left, bottom, width, height] = figure?.dataset.frame.split(" ").map(Number) ?? [];

figure?.addEventListener("click", (event) => {
  const box = figure.getBoundingClientRect();
  const shares = [
    ((event.clientX - box.left) / box.width - left) / width,
    ((box.bottom - event.clientY) / box.height - bottom) / height,
  ];
  if (shares.some((share) => share < 0 || share > 1)) return;
  controls.forEach(({ moveTo }, i) => moveTo(shares[i] * data.steps));
  update();
});

function mark(shares) {
  marker.hidden = !shares || shares.some((share) => share < 0 || share > 1);
  if (marker.hidden) return;
  const [x, y] = shares;
  marker.className = y === undefined ? "line" : "dot";
  marker.style.left = `${100 * (left + width * x)}%`;
  marker.style.bottom = `${100 * (bottom + height * (y ?? 0))}%`;
  if (y === undefined) marker.style.height = `${100 * height}%`;
}

function update() {
  const output = document.getElementById("slider-output");
  const point = controls.map(({ field }) => typed(field.value));
  output.replaceChildren();
  controls.forEach(({ field, slider, share }, i) => {
    field.setAttribute("aria-invalid", !point[i]);
    if (!point[i]) return;
    slider.value = share(point[i]) * data.steps;
    slider.setAttribute("aria-valuetext", written(point[i]));
  });
  const unread = point.indexOf(null);
  if (marker) mark(unread < 0 && controls.map(({ share }, i) => share(point[i])));
  if (unread >= 0) return element(output, "p", `Give ${controls[unread].name} a number, such as 1/6 or 0.25.`);
  if (!holds(data.domain, point)) return element(output, "p", "This point is outside the domain.");
  const inside = pieceAt(point);
  const index = inside < 0 ? pieceBeside(point) : inside;
  if (index < 0) return element(output, "p", "No piece is proved to hold at this point.");
  const piece = data.pieces[index];
  const name = `Piece ${index + 1} of ${data.pieces.length}`;
  const beside = `This point lies on a boundary, where the answer may jump. ${name} holds beside it, with these limits.`;
  element(output, "p", inside < 0 ? beside : `${name}.`);
  if (data.grids.length) {
    const grid = Object.assign(element(output, "div"), { className: "arrows" });
    grid.style.gridTemplateColumns = `repeat(${data.grids[index][0].length}, auto)`;
    data.grids[index].flat().forEach((text) => element(grid, "span", text));
  }
  const columns = [
    ["state", data.states],
    ["action", piece.actions],
    [piece.bias ? "gain" : "value", piece.values.map((formula) => shown(formula, point))],
    ["bias", piece.bias?.map((formula) => shown(formula, point))],
  ].filter(([, cells]) => cells);
  const table = element(output, "table");
  const head = element(table, "tr");
  columns.forEach(([title]) => element(head, "th", title));
  data.states.forEach((_, state) => {
    const row = element(table, "tr");
    columns.forEach(([, cells]) => element(row, "td", cells[state]));
  });
  if (data.hidden) element(output, "p", `${data.hidden} more states are not shown; --all-rows shows them.`);
}

window.addEventListener("pageshow", update);
update();

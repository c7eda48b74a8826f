// Evaluates the pieces in exact fractions, [numerator, positive denominator], and rounds last.
"use strict";
const data = JSON.parse(document.getElementById("slider-data").textContent);

const fraction = (text) => { const [p, q = "1"] = text.split("/"); return [BigInt(p), BigInt(q)]; };
const add = ([a, b], [c, d]) => (b === d ? [a + c, b] : [a * d + c * b, b * d]);
const times = ([a, b], [c, d]) => [a * c, b * d];
const over = ([a, b], [c, d]) => (c < 0n ? [-a * d, -b * c] : [a * d, b * c]);
const sign = ([a]) => (a > 0n) - (a < 0n);

function polynomial(terms, point) {
  const degrees = point.map((_, i) => terms.reduce((most, [, powers]) => Math.max(most, powers[i]), 0));
  let sum = [0n, 1n];
  for (const [coefficient, powers] of terms) {
    const scaled = point.map(([p, q], i) => p ** BigInt(powers[i]) * q ** BigInt(degrees[i] - powers[i]));
    sum = add(sum, times(fraction(coefficient), [scaled.reduce((a, b) => a * b), 1n]));
  }
  return times(sum, [1n, point.reduce((all, [, q], i) => all * q ** BigInt(degrees[i]), 1n)]);
}

const value = ([top, bottom], point) => over(polynomial(top, point), polynomial(bottom, point));

function holds(tests, point) {
  return tests.every(([formula, relation]) => {
    const found = sign(value(formula, point));
    return relation === "!=" ? found !== 0 : found >= (relation === ">" ? 1 : 0);
  });
}

function decimal([p, q]) {
  const shift = 12 - p.toString().length + q.toString().length;
  const digits = shift >= 0 ? (p * 10n ** BigInt(shift)) / q : p / (q * 10n ** BigInt(-shift));
  return String(Number(Number(`${digits}e${-shift}`).toPrecision(6)));
}

function shown(formula, point) {
  if (typeof formula === "string") return formula.replace("oo", "∞");
  if (!formula.rate) return `≈ ${decimal(value(formula, point))}`;
  return ["-∞", null, "∞"][sign(value(formula.rate, point)) + 1] ?? shown(formula.finite, point);
}

function element(parent, tag, text = "") {
  const made = parent.appendChild(document.createElement(tag));
  made.textContent = text;
  return made;
}

const controls = data.parameters.map((parameter) => {
  const label = element(document.getElementById("sliders"), "label");
  const caption = element(label, "span");
  const input = Object.assign(element(label, "input"), { type: "range", min: 0, max: data.steps });
  input.value = data.steps / 2;
  input.addEventListener("input", update);
  return { parameter, caption, input };
});

function update() {
  const positions = controls.map(({ input }) => Number(input.value));
  const point = controls.map(({ parameter, caption }, i) => {
    const share = [BigInt(positions[i]), BigInt(data.steps)];
    const rest = [share[1] - share[0], share[1]];
    const x = add(times(fraction(parameter.low), rest), times(fraction(parameter.high), share));
    caption.textContent = `${parameter.name} ≈ ${decimal(x)}`;
    return x;
  });
  const output = document.getElementById("slider-output");
  output.replaceChildren();
  if (!holds(data.domain, point)) return element(output, "p", "This point is outside the domain.");
  const index = data.pieces.findIndex((piece) => piece.positions
    ? piece.positions[0] <= positions[0] && positions[0] < piece.positions[1]
    : piece.alternatives.some((tests) => holds(tests, point)));
  if (index < 0) return element(output, "p", "No piece is proved to hold at this point.");
  const piece = data.pieces[index];
  element(output, "p", `Piece ${index + 1} of ${data.pieces.length}. The decimals are approximate.`);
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
}

update();

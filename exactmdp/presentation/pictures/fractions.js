// Exact fractions, as [numerator, positive denominator]. Rounding comes last.
"use strict";
const fraction = (text) => { const [p, q = "1"] = text.split("/"); return [BigInt(p), BigInt(q)]; };
const add = ([a, b], [c, d]) => (b === d ? [a + c, b] : [a * d + c * b, b * d]);
const times = ([a, b], [c, d]) => [a * c, b * d];
const over = ([a, b], [c, d]) => (c < 0n ? [-a * d, -b * c] : [a * d, b * c]);
const minus = (x, [c, d]) => add(x, [-c, d]);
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

const gcd = (a, b) => { while (b) [a, b] = [b, a % b]; return a < 0n ? -a : a; };

function written([p, q]) {
  const common = gcd(p, q);
  return q === common ? `${p / common}` : `${p / common}/${q / common}`;
}

// A whole number, a decimal, a percentage or a quotient of two of them; otherwise null.
function typed(text) {
  const parts = text.trim().replace("−", "-").split("/").map((part) => {
    const match = /^\s*([-+]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([-+]?\d{1,3}))?\s*(%?)\s*$/i.exec(part);
    if (!match) return null;
    const [, mark, whole, rest = "", power = "0", percent] = match;
    const shift = Number(power) - rest.length - 2 * percent.length;
    const digits = BigInt(`${whole}${rest}`) * (mark === "-" ? -1n : 1n);
    return shift < 0 ? [digits, 10n ** BigInt(-shift)] : [digits * 10n ** BigInt(shift), 1n];
  });
  if (parts.length > 2 || parts.includes(null) || parts[1]?.[0] === 0n) return null;
  return parts.length === 2 ? over(...parts) : parts[0];
}


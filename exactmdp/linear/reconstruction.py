"""Rational reconstruction: the denominator of a fraction, from enough of its binary digits.

A fraction p/q within 1/(2q²) of a number is a convergent of that number's continued fraction
(Legendre), so Euclid's algorithm on the digits finds it.
"""

from flint import fmpz, fmpz_mat

_MARGIN = 24
_PLAIN_BITS = 160


def denominator_of(digits: fmpz, precision: int) -> fmpz | None:
    """The q for which digits / 2**precision is closer than chance to some p / q, if any."""
    modulus = fmpz(1) << precision
    steps = _euclid(modulus, digits % modulus, precision // 2)
    candidate = abs(steps[1, 1])
    return candidate if 0 < candidate.bit_length() <= precision // 2 - _MARGIN else None


def _euclid(a: fmpz, b: fmpz, stop: int) -> fmpz_mat:
    """The matrix of Euclid's steps on a >= b that bring b down to `stop` bits.

    The leading bits decide most quotients, so they are found by recursion on those alone.
    """
    total = fmpz_mat([[1, 0], [0, 1]])
    while b.bit_length() > stop:
        size, gap = a.bit_length(), b.bit_length() - stop
        if gap <= _PLAIN_BITS or size - b.bit_length() > 32:
            steps = _plain_steps(int(a), int(b), max(stop, b.bit_length() - _PLAIN_BITS))
        else:
            gain = min(gap - 64, size // 4)
            dropped = max(0, size - 2 * gain - 64)
            steps = _euclid(a >> dropped, b >> dropped, size - dropped - gain)
        rows = [(steps[i, 0] * a + steps[i, 1] * b, steps[i, 0], steps[i, 1]) for i in (0, 1)]
        # The last quotient from leading bits can be off by one, which spoils sign and order.
        (a, *first), (b, *second) = sorted(
            (row if row[0] >= 0 else tuple(-x for x in row) for row in rows), reverse=True
        )
        total = fmpz_mat([first, second]) * total
    return total


def _plain_steps(a: int, b: int, stop: int) -> fmpz_mat:
    p, q, r, s = 1, 0, 0, 1
    while b >> stop:
        whole, rest = divmod(a, b)
        a, b, p, q, r, s = b, rest, r, s, p - whole * r, q - whole * s
    return fmpz_mat([[p, q], [r, s]])

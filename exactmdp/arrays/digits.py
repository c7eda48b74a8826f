"""A vector's entries as proved decimals or as floats, from exact values only where need be."""

from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from exactmdp.algebra import constants
from exactmdp.algebra.rationals import simplest_between
from exactmdp.algebra.simplification import simplified
from exactmdp.algebra.text import decimals
from exactmdp.algebra.text.printing import is_readable, short_text
from exactmdp.arrays import vectors
from exactmdp.arrays.balls import Balls, quietly
from exactmdp.arrays.comparisons import FIRST_FINER_BITS, finer_precisions, proved_signs, signs
from exactmdp.arrays.deferred import Deferred, exactly, recipe_in
from exactmdp.arrays.denominators import OverDenominator, divided
from exactmdp.arrays.recipes import ALL, FLOAT, Recipe, Unreduced
from exactmdp.arrays.types import Floats, Indices, Mask, Vector

COARSEST_FLOATS = 1e-10
"""For a model of very many floats: the most that a float may be off, as a part of the largest."""
_SHORT_BITS, _BITS_TO_TELL_FROM_ONE = 4000, 100_000
_SAMPLES, _SAMPLE_BITS = 50, 56


def as_vector(values: Vector | OverDenominator) -> Vector:
    """Long numerators over a denominator are deferred, as enclosures spare them their gcds."""
    if not isinstance(values, OverDenominator):
        return values
    if values.denominator == 1 or not vectors.is_numeric(values.numerators):
        return divided(values.numerators, values.denominator)
    return Deferred(Unreduced(values))


@quietly
def _is_tight(balls: Balls, error: float) -> Mask:
    """Where the radius is under that part of the midpoint, or the entry is exactly 0."""
    return (balls.radius < error * np.abs(balls.mid)) | ~balls.live


def _tight_balls(recipe: Recipe, places: Indices, bits: int) -> Iterator[tuple[Indices, Vector]]:
    """Those of the places that get that many correct bits before exact values are cheaper."""
    for precision in finer_precisions(recipe, max(FIRST_FINER_BITS, bits + 20)):
        if len(places) and (precision == FIRST_FINER_BITS or 8 * precision < recipe.length):
            balls = recipe.at(ALL if len(places) == recipe.size else places, precision)
            tight = np.array([ball.rel_accuracy_bits() >= bits for ball in balls.tolist()])
            yield places[tight], balls[tight]
            places = places[~tight]


def to_decimals(values: Vector | OverDenominator, digits: int) -> Vector:
    """For numbers and infinities: decimals that are within one unit of their last digit.

    A unit is more than 10^-digits of the midpoint. The radius takes up under 0.45 of one, and
    rounding the midpoint at most a half.
    """
    if (recipe := recipe_in(values := as_vector(values))) is None:
        return vectors.mapped(lambda value: decimals.to_decimal(value, digits), values)
    result, pending = vectors.filled(len(values)), ~vectors.infinite(values)

    def take_floats(places: Indices, balls: Balls) -> None:
        tight = _is_tight(balls, 0.45 * 10.0**-digits)
        texts = (f"{mid:.{digits - 1}e}" if mid else 0 for mid in balls.mid[tight].tolist())
        result[places[tight]], pending[places[tight]] = vectors.vector(map(Decimal, texts)), False

    take_floats(places := np.flatnonzero(pending), recipe.at(places, FLOAT))
    for places, balls in _tight_balls(recipe, np.flatnonzero(pending), decimals.bits_for(digits)):
        take_floats(places, Balls.of_arbs(balls))  # which is quicker, where floats hold the digits
        for place, ball in zip(places[pending[places]], balls[pending[places]]):
            result[place], pending[place] = (
                decimals.nearest(constants.midpoint(ball), digits),
                False,
            )
    if len(ones := np.flatnonzero((result == 1) | (result == -1))):
        find = proved_signs if recipe.is_costly or recipe.length > _BITS_TO_TELL_FROM_ONE else signs
        for place in ones[find(np.abs(values[ones]) - 1) == -1]:
            result[place] = decimals.short_of_one(result[place], digits)
    if len(rest := np.flatnonzero(pending | vectors.infinite(values))):
        result[rest] = to_decimals(exactly(values[rest]), digits)
    return result


def to_floats(values: Vector | OverDenominator) -> Floats:
    """For numbers and infinities: the nearest floats, or a neighbour where two are nearly as near.

    See `COARSEST_FLOATS` for a model of very many floats.
    """
    if (recipe := recipe_in(values := as_vector(values))) is None:
        return vectors.floats(values)
    balls, markers = recipe.at(ALL, FLOAT), recipe.infinities
    result = balls.mid + (0 if markers is None else markers)
    if recipe.is_costly and balls.radius.max() < COARSEST_FLOATS * np.abs(balls.mid).max():
        return np.asarray(result)
    pending = balls.live
    for places, tight in _tight_balls(recipe, np.flatnonzero(pending), FLOAT + 7):
        result[places], pending[places] = [*map(float, tight.tolist())], False
    if len(rest := np.flatnonzero(pending)):
        result[rest] = vectors.floats(exactly(values[rest]))
    return np.asarray(result)


def exact_if_short(values: Vector) -> Vector:
    """The exact entries where these cost little or seem to be short, and otherwise `values`."""
    if (recipe := recipe_in(values)) is None or recipe.is_costly:
        return values
    if recipe.length <= _SHORT_BITS or (not recipe.is_long and _seem_short(recipe)):
        return recipe.exact
    return values


def _seem_short(recipe: Recipe) -> bool:
    """Whether some entries lie nearer to short fractions than chance would have them."""
    places, found = np.unique(np.linspace(0, recipe.size - 1, _SAMPLES, dtype=np.intp)), False
    for ball in recipe.at(places, FIRST_FINER_BITS).tolist():
        if ball.contains(0):
            continue
        if ball.rel_accuracy_bits() < _SAMPLE_BITS + 16:
            return False
        centre, radius = constants.midpoint(ball), constants.midpoint(ball.rad())
        guess = simplest_between(centre - radius, centre + radius) if radius else centre
        if guess.p.bit_length() + guess.q.bit_length() > _SAMPLE_BITS:
            return False
        found = True
    return found


def proved_ceiling(values: Vector) -> str | None:
    """For a model of very many floats: a short decimal that no entry exceeds.

    `None` for any other, whose greatest entry is cheap to find; or if that is 0 or infinite.
    """
    if not (recipe := recipe_in(values)) or not recipe.is_costly or recipe.infinities is not None:
        return None
    ceiling = 1.006 * recipe.at(ALL, FLOAT).magnitude.max()  # so that rounding cannot lower it
    return f"{ceiling:.3g}" if 0 < ceiling < np.inf else None


def brief_text(values: Vector) -> str:
    """The only entry of a vector, for a `repr`."""
    if not recipe_in(values := exact_if_short(values)) and is_readable(simplified(values[0])):
        return short_text(values[0])
    return rough_text(to_decimals(values, decimals.READABLE_DIGITS)[0])


def rough_text(number: Decimal) -> str:
    """Marked as a decimal, unless it is 0 or infinite, which only an exact value gives."""
    return "~" * (number.is_finite() and number != 0) + decimals.text_of(number)

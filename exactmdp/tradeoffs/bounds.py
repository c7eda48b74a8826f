"""Bounds on rewards, as users write them."""

import re
from difflib import get_close_matches
from typing import Any, NamedTuple

from exactmdp.algebra.constants import parameters_in
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import Symbols, read_comparisons, read_scalar
from exactmdp.algebra.text.parsing import Comparison
from exactmdp.algebra.text.printing import exact_text
from exactmdp.errors import ExactMDPError, located, quoted, unknown_name
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import checked_substitution
from exactmdp.model.parameters import one_or_many
from exactmdp.model.rewards import reward_terms


class Bound(NamedTuple):
    """One side of a condition: `sign` times the quantity is at least `sign` times the level."""

    text: str
    """The whole condition; the two sides of an equation share it."""
    quantity: str
    model: Definition
    """With the quantity as its reward."""
    sign: int
    level: Scalar


def read_bounds(conditions: Any, model: Definition, symbols: Symbols) -> list[Bound]:
    bounds: list[Bound] = []
    for condition in one_or_many(conditions):
        with located(f"the bound {quoted(condition)}"):
            links = _links(condition, symbols)
            for link in links:
                own = _bounds(link, model)
                if isinstance(condition, str) and len(links) == 1:
                    own = [bound._replace(text=condition.strip()) for bound in own]
                bounds += own if all(other.text != own[0].text for other in bounds) else []
    return bounds


def _links(condition: Any, symbols: Symbols) -> list[Comparison]:
    sides = re.split(r"(?<![<>!=])==?", condition) if isinstance(condition, str) else ()
    if getattr(condition, "is_Equality", False):
        sides = condition.args
    if len(sides) == 2:
        return [(read_scalar(sides[0], symbols), "=", read_scalar(sides[1], symbols))]
    return read_comparisons(condition, symbols)


def _bounds(link: Comparison, model: Definition) -> list[Bound]:
    left, relation, right = link
    if relation not in ("<=", ">=", "="):
        raise ExactMDPError("write <=, >= or =; under a strict bound there may be no best policy")
    rewards = model.all_rewards
    if not reward_terms(left, rewards)[0]:
        left, relation, right = right, relation.translate(str.maketrans("<>", "><")), left
    terms, rest = reward_terms(left - right, rewards)
    if not terms:
        names = parameters_in([link[0]]) or parameters_in([link[2]]) or [""]
        raise ExactMDPError(unknown_name("reward", names[0], rewards))
    for name in set(parameters_in([rest])).difference(model.all_parameters, model.fixed):
        if get_close_matches(name, rewards, cutoff=0.85):  # more likely a slip than a budget
            raise ExactMDPError(unknown_name("reward", name, rewards))
    quantity, level = exact_text(left - right - rest), checked_substitution(-rest, model.fixed)
    text, own = f"{quantity} {relation} {exact_text(-rest)}", model.with_reward(left - right - rest)
    directions = {">=": [1], "<=": [-1], "=": [1, -1]}[relation]
    return [Bound(text, quantity, own, direction, level) for direction in directions]

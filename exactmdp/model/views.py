"""Read-only mappings from states that convert each value when it is first read."""

import math
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
lazy import sympy

from exactmdp.algebra.text.decimals import READABLE_DIGITS, checked_digits
from exactmdp.algebra.text.inputs import Symbols
from exactmdp.algebra.text.printing import shortened
from exactmdp.algebra.text.symbolic import to_matrix, to_sympy
from exactmdp.arrays import vectors
from exactmdp.arrays.deferred import recipe_in
from exactmdp.arrays.denominators import OverDenominator, for_output
from exactmdp.arrays.digits import as_vector, exact_if_short, rough_text, to_decimals, to_floats
from exactmdp.arrays.types import Vector
from exactmdp.errors import ExactMDPError, UnknownNameError, quoted
from exactmdp.model.definition import Definition
from exactmdp.progress import time_limit as limited
from exactmdp.typing import Action, State
lazy from exactmdp.model.state_matrices import StateMatrix

SHOWN_STATES = 12
_NOT_NUMBERS = (
    "only numbers make decimals or an array of floats; set the parameters with .at(), or give "
    "numpy dtype=object"
)


class StateMap[T](Mapping[State, T]):
    def __init__(self, definition: Definition, at_index: Callable[[int], T]) -> None:
        self._definition, self._at_index = definition, at_index
        self._read = dict[int, T]()

    def __getitem__(self, state: Any) -> T:
        try:
            index = self._definition.index(state)
        except ExactMDPError as error:
            raise UnknownNameError(str(error)) from None
        if index not in self._read:
            self._read[index] = self._at_index(index)
        return self._read[index]

    def __contains__(self, state: object) -> bool:
        return self._definition.lookup(state) is not None

    def __iter__(self) -> Iterator[Any]:
        return iter(self._definition.states)

    def __len__(self) -> int:
        return self._definition.kernel.size

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if dtype is not None and np.dtype(dtype) == object:
            return vectors.vector(self.values())
        if not all(getattr(value, "is_number", False) for value in self.values()):
            raise ExactMDPError(_NOT_NUMBERS)
        return np.array(vectors.vector(self.values()), dtype=dtype or float)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (list(self.items()),)

    def _texts(self, count: int) -> list[str]:
        """Of the first few values."""
        return [shortened(quoted(self[state], 10_000)) for state in islice(self, count)]

    def __repr__(self) -> str:
        pairs = [f"{state!r}: {text}" for state, text in zip(self, self._texts(SHOWN_STATES))]
        more = [f"... {len(self):,} states"] * (len(self) > SHOWN_STATES)
        return "{" + ", ".join(pairs + more) + "}"


class _Numeric[T](StateMap[T]):
    def __init__(
        self,
        definition: Definition,
        at_index: Callable[[int], T],
        numbers: Vector | OverDenominator | None,
    ) -> None:
        """`numbers` has the same values before they are converted, unless they come in pieces."""
        super().__init__(definition, at_index)
        self._given = numbers

    @cached_property
    def _numbers(self) -> Vector:
        if self._given is None or vectors.has_parameters(numbers := as_vector(self._given)):
            raise ExactMDPError(_NOT_NUMBERS)
        return numbers

    def _rough(self, count: int) -> list[str] | None:
        """Decimals of the first few numbers, if their exact values are long and not yet found."""
        if not recipe_in(self._given) or not recipe_in(exact_if_short(self._numbers)):
            return None
        return [*map(rough_text, to_decimals(self._numbers[:count], READABLE_DIGITS))]


class StateValues(_Numeric["sympy.Expr"]):
    """A read-only mapping from each state to an exact value, which is found when it is first read.

    `numpy.asarray` gives floats in the order of the states, and with `dtype=object` the exact
    values. Like `decimals`, the floats come from proved bounds, and need no exact value.

    Examples
    --------
    >>> import exactmdp as em
    >>> import numpy
    >>> values = em.solve(em.examples.weather(), em.Discounted("1/2")).values
    >>> values["dry"], numpy.asarray(values).tolist()
    (7/4, [1.75, 0.5])
    """

    def decimals(self, digits: int, *, time_limit: float | None = None) -> dict[State, Decimal]:
        """Give each value as a decimal that is proved to within one unit of its last digit.

        Parameters
        ----------
        digits : int
            How many significant digits.
        time_limit : float, optional
            In seconds.

        Returns
        -------
        dict
            A decimal is 0 only if the value is. One just below 1 is rounded down to 0.99...9.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.solve(em.examples.repair(), em.Discounted("9/10")).values.decimals(4)
        {'good': Decimal('21.74'), 'belt': Decimal('17.74'), 'engine': Decimal('9.565')}
        """
        with limited(time_limit):
            return dict(zip(self, to_decimals(self._numbers, checked_digits(digits)).tolist()))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if dtype is not None and np.dtype(dtype) == object:
            return super().__array__(dtype)
        return np.asarray(to_floats(self._numbers), dtype=dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        if recipe_in(self._given):  # pickling must not cost the exact values
            return state_values, (self._definition, self._given, {})
        return super().__reduce__()

    def _texts(self, count: int) -> list[str]:
        return self._rough(count) or super()._texts(count)


class ActionValues(_Numeric[Mapping[Action, "sympy.Expr"]]):
    """A read-only mapping of exact values, read as `q[state][action]` or as `q[state, action]`.

    `numpy.asarray` gives a row for each state and a column for each action, with `nan` where a
    state lacks it.

    Examples
    --------
    >>> import exactmdp as em
    >>> q = em.solve(em.examples.repair(), em.Discounted("9/10")).q
    >>> q["belt"], q["belt", "wait"]
    ({'wait': 408/23, 'repair': 289/23}, 408/23)
    """

    def __init__(
        self,
        definition: Definition,
        at_choice: Callable[[int], Any],
        numbers: Vector | None,
        with_terminal: bool = False,
    ) -> None:
        self._with_terminal = with_terminal
        super().__init__(definition, lambda state: self._row(state, at_choice), numbers)

    def _row(self, state: int, at_choice: Callable[[int], Any]) -> dict[Action, Any]:
        model = self._definition
        if self._with_terminal and model.terminal[state]:
            return {None: at_choice(model.kernel.choice_starts[state])}
        return {a: at_choice(choice) for a, choice in model.choices_by_action(state).items()}

    def decimals(
        self, digits: int, *, time_limit: float | None = None
    ) -> dict[State, dict[Action, Decimal]]:
        """Give each value as a decimal that is proved to within one unit of its last digit.

        Parameters
        ----------
        digits, time_limit
            As for `StateValues.decimals`.

        Returns
        -------
        dict
            By state and action.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.solve(em.examples.repair(), em.Discounted("9/10")).q.decimals(4)["belt"]
        {'wait': Decimal('17.74'), 'repair': Decimal('12.57')}
        """
        with limited(time_limit):
            found = to_decimals(self._numbers, checked_digits(digits))
        return {state: self._row(index, found.__getitem__) for index, state in enumerate(self)}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        model, actions = self._definition, self._definition.all_actions
        if dtype is not None and np.dtype(dtype) == object:
            rows = [[row.get(action, math.nan) for action in actions] for row in self.values()]
            return np.array(rows, dtype=object)
        table = np.full((len(self), len(actions) + 1), math.nan, dtype=dtype)
        columns = {action: column for column, action in enumerate(actions)}
        places = [columns.get(action, -1) for action in model.actions.tolist()]
        table[model.kernel.owners, places] = to_floats(self._numbers)
        table[model.terminal] = math.nan
        return table[:, :-1].copy()

    def __reduce__(self) -> tuple[Any, ...]:
        if recipe_in(self._given):
            return action_values, (self._definition, self._given, self._with_terminal)
        return super().__reduce__()

    def __getitem__(self, key: Any) -> Any:
        if key not in self and isinstance(key, tuple) and len(key) == 2:
            return super().__getitem__(key[0])[key[1]]
        return super().__getitem__(key)

    def _texts(self, count: int) -> list[str]:
        count = min(count, len(self))
        if (texts := self._rough(self._definition.kernel.choice_starts[count])) is None:
            return super()._texts(count)
        rows = (self._row(state, texts.__getitem__).items() for state in range(count))
        return ["{" + ", ".join(f"{a!r}: {text}" for a, text in row) + "}" for row in rows]


def state_values(
    definition: Definition, values: Vector | OverDenominator, symbols: Symbols
) -> StateValues:
    return StateValues(definition, lambda s: to_sympy(for_output(values, s), symbols), values)


def action_values(
    definition: Definition, values: Vector, with_terminal: bool = False
) -> ActionValues:
    return ActionValues(
        definition, lambda c: to_sympy(for_output(values, c), {}), values, with_terminal
    )


type Picks = Mapping[State, Mapping[Action, Mapping[State, sympy.Expr]]]


def transition_view(model: Definition) -> Picks:
    """The probabilities by state, action and next state."""

    def row(choice: int) -> dict[State, sympy.Expr]:
        own = model.kernel.transitions.row(choice)
        return {model.states[t]: to_sympy(p, model.symbols) for t, p in own.items()}

    return StateMap(model, lambda s: {a: row(c) for a, c in model.choices_by_action(s).items()})


def state_matrix(
    model: Definition, table: Vector, rows: Any = None, columns: Any = None
) -> sympy.ImmutableMatrix:
    """`rows` and `columns` are indices of states; by default all of them."""
    names = (tuple(model.states) if own is None else model.named(own) for own in (rows, columns))
    return StateMatrix.named(to_matrix(table, model.symbols), *names)

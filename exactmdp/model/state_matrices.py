"""sympy matrices that can also be read by the names of states. Importing this loads sympy."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import sympy

from exactmdp.errors import UnknownNameError, unknown_name


class StateMatrix(sympy.ImmutableDenseMatrix):  # type: ignore[misc]
    """`matrix["dry", "wet"]` is an entry. Integers are positions, as in any sympy matrix.

    `matrix.by_state[row][column]` takes any names. `subs` and `evalf` keep them.
    """

    _names: tuple[Sequence[Any], Sequence[Any]] = ((), ())

    @classmethod
    def named(cls, plain: Any, rows: Sequence[Any], columns: Sequence[Any]) -> StateMatrix:
        result = cls(*plain.shape, plain.flat())
        result._names = rows, columns
        return result

    @property
    def by_state(self) -> dict[Any, dict[Any, Any]]:
        rows, columns = self._names
        return {name: dict(zip(columns, row)) for name, row in zip(rows, self.tolist())}

    def subs(self, *given: Any, **options: Any) -> StateMatrix:
        return self.named(super().subs(*given, **options), *self._names)

    def evalf(self, *given: Any, **options: Any) -> StateMatrix:
        return self.named(super().evalf(*given, **options), *self._names)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple) and len(key) == 2:
            key = tuple(map(_place, key, self._names))
        return super().__getitem__(key)


def _place(key: Any, names: Sequence[Any]) -> Any:
    if isinstance(key, Integral | slice | list | range | sympy.Basic):
        return key
    if key in names:
        return names.index(key)
    if isinstance(key, str) and not names:
        raise UnknownNameError("a matrix that is computed from another has no names of states")
    if isinstance(key, str):
        raise UnknownNameError(unknown_name("state", key, names))
    return key

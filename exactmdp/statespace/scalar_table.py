"""Scalars as codes into a table, since a large model has few different ones."""

from collections.abc import Callable, Hashable

import numpy as np

from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.scalars import Scalar, hash_key
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.key_sets import from_integers, to_integers
from exactmdp.arrays.types import Indices, Vector
from exactmdp.statespace.terms import Frame, Term, as_scalars

_FEWEST_GROUPED = 400


class ScalarTable:
    """Each distinct scalar once. Code 0 is zero and code 1 is one."""

    def __init__(self) -> None:
        self.values: list[Scalar] = [ZERO, ONE]
        self._codes: dict[Hashable, int] = {hash_key(ZERO): 0, hash_key(ONE): 1}
        self._constants: dict[Term, int] = {}
        self._by_setting: dict[Term, dict[int, int]] = {}

    def code(self, value: Scalar) -> int:
        code = self._codes.setdefault(hash_key(value), len(self.values))
        if code == len(self.values):
            self.values.append(value)
        return code

    def constant(self, term: Term) -> int:
        if term not in self._constants:
            self._constants[term] = self.code(as_scalars(term.constant)[0])
        return self._constants[term]

    def codes(self, term: Term, frame: Frame) -> Indices:
        if term.is_constant:
            return np.full(len(frame), self.constant(term))
        if len(frame) < _FEWEST_GROUPED:
            settings, places = frame.keys & term.mask(frame), np.arange(len(frame))
        else:
            settings, places = term.settings(frame)
        known, labels = self._by_setting.setdefault(term, {}), to_integers(settings)
        if new := [*set(labels).difference(known)]:
            values = as_scalars(term.compute(Frame(from_integers(new, settings.shape[1]))))
            known.update(zip(new, map(self.code, np.broadcast_to(values, len(new)))))
        return np.fromiter(map(known.__getitem__, labels), dtype=np.intp)[places]

    def combined(
        self, operation: Callable[[Scalar, Scalar], Scalar], first: Indices, second: Indices
    ) -> Indices:
        width = len(self.values)
        used, places = indexing.ranked(first * width + second)
        results = (
            self.code(operation(self.values[p // width], self.values[p % width]))
            for p in used.tolist()
        )
        return np.asarray(np.fromiter(results, dtype=np.intp)[places])

    def decoded(self, codes: Indices) -> Vector:
        return vectors.vector(self.values)[codes]

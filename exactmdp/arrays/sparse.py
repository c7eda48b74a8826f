"""A sparse matrix of scalars, in compressed rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array

from exactmdp.algebra.constants import is_number
from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import graphs, indexing, vectors
from exactmdp.arrays.deferred import Deferred, deferred, exactly, recipe_for, recipe_in
from exactmdp.arrays.recipes import Product, row_sums
from exactmdp.arrays.types import Indices, Mask, Vector

_FEWEST_SHARED = 500


@dataclass(frozen=True, eq=False)
class Sparse:
    """Row `i` has `entries[starts[i]:starts[i + 1]]`. A column may repeat; its entries add up."""

    starts: Indices
    columns: Indices
    entries: Vector
    width: int
    row_sum: Scalar | None = None
    """What every row is known to add up to. It only makes enclosures tighter."""

    @classmethod
    def from_triples(
        cls, rows: Indices, columns: Indices, entries: Vector, shape: tuple[int, int]
    ) -> Sparse:
        order, starts = indexing.grouped(rows, shape[0])
        return cls(starts, columns[order], entries[order], shape[1])

    @classmethod
    def from_dicts(cls, rows: list[dict[int, Any]], width: int) -> Sparse:
        return cls(
            indexing.starts_of([len(row) for row in rows]),
            np.fromiter((column for row in rows for column in row), dtype=np.intp),
            vectors.vector(entry for row in rows for entry in row.values()),
            width,
        )

    @classmethod
    def from_dense(cls, table: Vector) -> Sparse:
        rows, columns = np.nonzero(vectors.nonzero(table))
        return cls.from_triples(rows, columns, table[rows, columns], (len(table), table.shape[1]))

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def rows(self) -> Indices:
        """The row of each entry."""
        return indexing.owners(self.starts)

    @cached_property
    def components(self) -> Indices:
        """For a square matrix: each row's strongly connected block, numbered from the last."""
        return graphs.strong_components(self.height, self.rows, self.columns)

    def with_entries(self, entries: Vector) -> Sparse:
        return Sparse(self.starts, self.columns, entries, self.width)

    def scaled(self, factor: Scalar) -> Sparse:
        if factor == ONE:
            return self
        if not factor:
            return self.keeping(np.zeros(len(self.columns), dtype=bool))
        if recipe_in(self.entries) and is_number(factor):
            row_sum = None if self.row_sum is None else self.row_sum * factor
            return Sparse(self.starts, self.columns, self.entries * factor, self.width, row_sum)
        return self.with_entries(vectors.mapped(lambda entry: entry * factor, self.entries))

    def exactly(self) -> Sparse:
        """With its entries computed, if they were deferred."""
        return self.with_entries(exactly(self.entries)) if recipe_in(self.entries) else self

    def take(self, rows: Indices) -> Sparse:
        items, starts = indexing.gather(self.starts, rows)
        return Sparse(starts, self.columns[items], self.entries[items], self.width, self.row_sum)

    def keeping(self, kept: Mask) -> Sparse:
        """Only the marked entries."""
        starts = indexing.starts_of(kept)[self.starts]
        return Sparse(starts, self.columns[kept], self.entries[kept], self.width)

    def within(self, members: Indices) -> Sparse:
        """The square part on the rows and columns `members`, which must ascend."""
        return self.take(members).on(members)

    def on(self, columns: Indices) -> Sparse:
        """The part in these columns, which must ascend."""
        if 8 * len(columns) > self.width:
            places = (vectors.marked(self.width, columns).cumsum() - 1)[self.columns]
        else:
            places = np.searchsorted(columns, self.columns)
        inside = columns.take(places, mode="clip") == self.columns
        return Sparse(self.starts, places, self.entries, len(columns)).keeping(inside)

    def transposed(self) -> Sparse:
        return Sparse.from_triples(self.columns, self.rows, self.entries, (self.width, self.height))

    def row_sums(self, terms: Vector) -> Vector:
        """Add up, row by row, one term for each entry."""
        if recipe_in(terms):
            column = Sparse(self.starts, np.zeros_like(self.columns), terms, 1)
            return column.dot(deferred(vectors.filled(1, ONE)))
        return row_sums(self.starts, terms)

    def dot(self, values: Vector) -> Vector:
        """The product with a vector, or with a dense matrix. It is deferred if the vector is."""
        if recipe_in(values) and not vectors.has_parameters(self.entries):
            factors = recipe_for(self.entries), recipe_for(values)
            return Deferred(Product(self.starts, self.columns, *factors, self.row_sum))
        entries, values = exactly(self.entries), exactly(values)
        entries = entries if values.ndim == 1 else entries[:, None]
        return self.row_sums(entries * values[self.columns])

    def added_to(self, constants: Vector, values: Vector) -> Vector:
        """`constants` plus the product with `values`, at no cost for the empty rows."""
        if recipe_in(values):
            return constants + self.dot(values) if len(self.columns) else constants
        result, touched = constants.copy(), np.flatnonzero(np.diff(self.starts))
        rows, firsts = self.take(touched), touched
        kinds: Indices | slice = slice(None)
        if len(touched) >= _FEWEST_SHARED and values.ndim == 1 and not recipe_in(rows.entries):
            # Equal sums are then one object, which later steps deal with once.
            places, kinds = rows.alike(values, [constants[touched]])
            rows, firsts = rows.take(places), touched[places]
        result[touched] = (constants[firsts] + rows.dot(values))[kinds]
        return result

    def alike(self, values: Vector, others: list[Vector]) -> tuple[Indices, Indices]:
        """Group the rows that sum the same terms: each group's first row, and each row's group.

        Rows of a kind have the very same entries, meet the very same `values` in their columns, and
        have the very same objects in `others`, which have one for each row.
        """
        by_entry = [vectors.addresses(self.entries), vectors.addresses(values)[self.columns]]
        by_row = [np.diff(self.starts), *map(vectors.addresses, others)]
        places = np.arange(len(self.columns)) - self.starts[self.rows]
        sums = indexing.starts_of(indexing.hashed([places, *by_entry]))[self.starts]
        firsts, kinds = indexing.distinct_rows([indexing.hashed([np.diff(sums), *by_row])])
        leaders = firsts[kinds]
        same = all(np.array_equal(column[leaders], column) for column in by_row)
        twins = self.starts[leaders][self.rows] + places
        if same and all(np.array_equal(column[twins], column) for column in by_entry):
            return firsts, kinds
        return np.arange(self.height), np.arange(self.height)

    def row(self, index: int) -> dict[int, Scalar]:
        return self.take(np.array([index])).dicts()[0]

    def dicts(self) -> list[dict[int, Any]]:
        """Each row as a mapping from column to entry."""
        result: list[dict[int, Any]] = [{} for _ in range(self.height)]
        for index, column, entry in zip(
            self.rows.tolist(), self.columns.tolist(), self.entries.tolist()
        ):
            row = result[index]
            row[column] = row[column] + entry if column in row else entry
        return result

    def dense(self) -> Vector:
        result = vectors.filled((self.height, self.width))
        np.add.at(result, (self.rows, self.columns), exactly(self.entries))
        return result

    def to_scipy(self, data: Any = None) -> Any:
        """A scipy matrix of the entries as floats, or of `data` in their places."""
        data = vectors.floats(self.entries) if data is None else data
        shape = self.height, self.width
        result = csr_array((data, self.columns, self.starts), shape=shape, copy=True)
        result.sum_duplicates()
        return result

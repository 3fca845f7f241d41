"""A formal context."""

import sys
from collections.abc import Hashable, Iterable
from html import escape
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from boaflow.contexts.crosses import dense_crosses, from_sets, is_of_sets, sparse_rows
from boaflow.contexts.names import Names, names_at, positions_of
from boaflow.contexts.reduction import distinct_sets, irreducible_sets
from boaflow.contexts.scaling.summary import ScaledColumn
from boaflow.contexts.sets import Sets, common_items, restricted, sets_from_table, sets_holding, taken, transposed
from flowcore.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

MOST_CELLS = 100_000_000
_MOST_SHOWN = 25


def check_cells(shape: tuple[int, int], what: str) -> None:
    """The limit of all that needs the dense table: the models, and the formats that spell out every cell."""
    rows, columns = shape
    if rows * columns > MOST_CELLS:
        raise UserError(f"{what} has {rows:,} x {columns:,} cells, over the limit of {MOST_CELLS:,}; take a part of it")


def _names(given: Iterable[Hashable] | None, count: int, kind: str) -> list[Any]:
    names = list(range(count) if given is None else given)
    if len(names) != count:
        raise UserError(f"the table has {count} {kind}, but {len(names)} names were given for them")
    return names


class Context:
    """Objects by attributes, from a 2-D array, a DataFrame or a scipy sparse matrix of 0 and 1, or from a dict or a
    list of each object's set of attributes.

    Names come from `objects` and `attributes`, or the table's own, or are the positions.
    Only the crosses are stored: `rows` holds each object's attributes, by position.
    `scaling` says what `scale` made of each column, and is empty for any other context.

    >>> Context([[1, 0], [1, 1]], ["duck", "swan"], ["swims", "white"])
    <Context of 2 objects, 2 attributes and 3 crosses>
    """

    def __init__(
        self, table: Any, objects: Iterable[Hashable] | None = None, attributes: Iterable[Hashable] | None = None
    ) -> None:
        self.scaling: list[ScaledColumn] = []
        if is_of_sets(table):
            self.rows, keys, self.attributes = from_sets(table, attributes)
            self.objects = _names(keys if objects is None else objects, len(keys), "objects")
            return
        if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
            objects = table.index if objects is None else objects
            attributes = table.columns if attributes is None else attributes
            if table.shape[1] and all(
                isinstance(dtype, pandas.SparseDtype) and not dtype.fill_value for dtype in table.dtypes
            ):
                table = table.sparse.to_coo()
        elif attributes is None and hasattr(table, "schema"):  # Arrow's and Polars' tables
            attributes = list(getattr(table, "column_names", table.schema))
        if hasattr(table, "tocoo"):
            self.rows = sparse_rows(table)
        else:
            table = dense_crosses(table)
            self.rows = sets_from_table(table)
        self.objects = _names(objects, table.shape[0], "objects")
        self.attributes = _names(attributes, table.shape[1], "attributes")

    @classmethod
    def from_rows(cls, rows: Sets, objects: list[Any], attributes: list[Any]) -> Self:
        context = cls.__new__(cls)
        context.rows, context.objects, context.attributes, context.scaling = rows, objects, attributes, []
        return context

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.objects), len(self.attributes)

    @property
    def crosses(self) -> int:
        return len(self.rows.items)

    def object_positions(self, names: Names) -> np.ndarray:
        """In rising order. A name that several objects share stands for them all."""
        return positions_of(names, self.objects, "object")

    def attribute_positions(self, names: Names) -> np.ndarray:
        """In rising order. A name that several attributes share stands for them all."""
        return positions_of(names, self.attributes, "attribute")

    def _extent(self, attributes: np.ndarray) -> np.ndarray:
        return sets_holding(self.rows, attributes, len(self.attributes))

    def _intent(self, objects: np.ndarray) -> np.ndarray:
        return common_items(self.rows, objects, len(self.attributes))

    def extent(self, attributes: Names) -> tuple[Any, ...]:
        """The objects that have all of these attributes."""
        return names_at(self._extent(self.attribute_positions(attributes)), self.objects)

    def intent(self, objects: Names) -> tuple[Any, ...]:
        """The attributes that all of these objects have."""
        return names_at(self._intent(self.object_positions(objects)), self.attributes)

    def closure(self, attributes: Names) -> tuple[Any, ...]:
        """The attributes of every object that has all of these."""
        return names_at(self._intent(self._extent(self.attribute_positions(attributes))), self.attributes)

    def object_closure(self, objects: Names) -> tuple[Any, ...]:
        """The objects that have all that these have in common."""
        return names_at(self._extent(self._intent(self.object_positions(objects))), self.objects)

    def _columns(self) -> Sets:
        return transposed(self.rows, len(self.attributes))

    def transpose(self) -> Self:
        """The dual context, in which objects and attributes change places."""
        return self.from_rows(self._columns(), list(self.attributes), list(self.objects))

    def _part(self, objects: np.ndarray, attributes: np.ndarray) -> Self:
        rows = restricted(taken(self.rows, objects), attributes, len(self.attributes))
        return self.from_rows(rows, list(names_at(objects, self.objects)), list(names_at(attributes, self.attributes)))

    def subcontext(self, objects: Names | None = None, attributes: Names | None = None) -> Self:
        """Only these objects and attributes, in the context's order. None keeps them all."""
        return self._part(
            np.arange(len(self.objects)) if objects is None else self.object_positions(objects),
            np.arange(len(self.attributes)) if attributes is None else self.attribute_positions(attributes),
        )

    def clarified(self) -> Self:
        """With only the first of equal rows, and of equal columns. The lattice keeps its structure."""
        return self._part(distinct_sets(self.rows), distinct_sets(self._columns()))

    def reduced(self) -> Self:
        """Clarified, and without any row or column that is an intersection of others.

        This is the smallest context whose lattice has the same structure.
        """
        clarified = self.clarified()
        height, width = clarified.shape
        return clarified._part(irreducible_sets(clarified.rows, width), irreducible_sets(clarified._columns(), height))

    def to_array(self) -> np.ndarray:
        """The dense boolean table."""
        check_cells(self.shape, "the context, as a dense table,")
        table = np.zeros(self.shape, bool)
        table[np.repeat(np.arange(len(table)), self.rows.sizes), self.rows.items] = True
        return table

    def to_sparse(self) -> Any:
        """The table as a new `scipy.sparse.csr_array` of single-precision ones."""
        import scipy.sparse

        ones = np.ones(self.crosses, np.float32)
        return scipy.sparse.csr_array((ones, self.rows.items, self.rows.starts), self.shape, copy=True)

    def to_frame(self) -> pd.DataFrame:
        """The dense boolean table, with the objects as its index."""
        import pandas as pd

        return pd.DataFrame(self.to_array(), self.objects, self.attributes)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Context)
            and (self.objects, self.attributes) == (other.objects, other.attributes)
            and all(map(np.array_equal, self.rows, other.rows, strict=True))
        )

    def __repr__(self) -> str:
        return "<Context of {:,} objects, {:,} attributes and {:,} crosses>".format(*self.shape, self.crosses)

    def _repr_html_(self) -> str:
        """For a notebook: the top left of the cross table."""
        columns = range(min(len(self.attributes), _MOST_SHOWN))
        lines = ["<th></th>" + "".join(f"<th>{escape(str(self.attributes[column]))}</th>" for column in columns)]
        for row, name in enumerate(self.objects[:_MOST_SHOWN]):
            crosses = set(self.rows.items[self.rows.starts[row] : self.rows.starts[row + 1]].tolist())
            cells = "".join(f"<td>{'×' * (column in crosses)}</td>" for column in columns)
            lines.append(f"<th>{escape(str(name))}</th>{cells}")
        rest = f" The first {_MOST_SHOWN} of each are shown." if max(self.shape) > _MOST_SHOWN else ""
        return f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table><p>{repr(self)[1:-1]}.{rest}</p>"


def as_context(context: Any) -> Context:
    return context if isinstance(context, Context) else Context(context)

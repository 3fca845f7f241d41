"""A context's vectors, and which of their coordinates can be compared with which."""

from collections.abc import Hashable
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.names import names_at, positions_of
from boaflow.models.context_vector import context_vector
from boaflow.models.neighbours import Nearest, nearest, nearest_by_cosine
from flowcore.errors import UserError, choices, shown

if TYPE_CHECKING:
    import pandas as pd

KINDS, _PARTS = ("object", "attribute"), ("position", "role")


class Vectors(NamedTuple):
    objects: np.ndarray
    attributes: np.ndarray


class Space(NamedTuple):
    """What two embeddings must share for their vectors to be compared."""

    position_axes: int
    """How many of the first coordinates are positions. The paper's model has none."""
    weights: str
    """A digest of the model's weights. Roles compare if it is the same."""
    axes: str
    """A digest of the vectors that first had these axes. Each placing adds `/` and a digest of its own."""

    def shares_axes(self, other: Space) -> bool:
        """Two placings in one embedding can take the same unused axis for different things."""
        return self.axes.startswith(other.axes) or other.axes.startswith(self.axes)


def _checked(what: str, value: str, known: tuple[str, ...]) -> str:
    if value not in known:
        raise UserError(f"unknown `{what}` {shown(value)}; {choices(str(value), known)}")
    return value


class Embedding:
    """A row of 128 numbers for each object and each attribute of `context`: its position, then its role."""

    # The slots keep all else out of `vars(embedding)`, which stays the two arrays that `Model.decode` takes.
    __slots__ = ("__dict__", "context", "space")

    def __init__(self, objects: np.ndarray, attributes: np.ndarray, context: Context, space: Space) -> None:
        self.objects, self.attributes, self.context, self.space = objects, attributes, context, space

    def __repr__(self) -> str:
        return "<Embedding of {:,} objects and {:,} attributes>".format(*self.context.shape)

    @property
    def positions(self) -> Vectors:
        """Where each line lies in its own context. They compare only with those on the same axes."""
        return Vectors(*(vectors[:, : self.space.position_axes] for vectors in (self.objects, self.attributes)))

    @property
    def roles(self) -> Vectors:
        """What kind of line each is. They compare across all contexts that one model has embedded."""
        return Vectors(*(vectors[:, self.space.position_axes :] for vectors in (self.objects, self.attributes)))

    @property
    def context_vector(self) -> np.ndarray:
        """For the whole context. It compares across all contexts and models, by Euclidean distance."""
        return context_vector(self.context)

    def names(self, kind: str) -> list[Any]:
        return self.context.objects if _checked("kind", kind, KINDS) == "object" else self.context.attributes

    def kinds_of(self, name: Hashable) -> list[str]:
        """Whether a name is an object's, an attribute's or both."""
        positions_of([name], self.context.objects + self.context.attributes, "object or attribute")
        return [kind for kind in KINDS if name in self.names(kind) or str(name) in map(str, self.names(kind))]

    def check_roles_compare(self, other: Embedding) -> None:
        if other.space.weights != self.space.weights:
            raise UserError("the roles of two models cannot be compared; embed both contexts with one model")

    def nearest_lines(
        self, kind: str, lines: np.ndarray, count: int, by: str | None = None, among: Embedding | None = None
    ) -> Nearest:
        """As `neighbours`, for many lines, which are given and found by their numbers."""
        by = ("position" if self.space.position_axes else "role") if by is None else _checked("by", by, _PARTS)
        side, other = KINDS.index(kind), self if among is None else checked_embedding(among, "among")
        left_out = lines if among is None else None
        if by == "role":
            self.check_roles_compare(other)
            return nearest(self.roles[side][lines], other.roles[side], count, left_out)
        if not self.space.position_axes:
            raise UserError("the paper's model gives no positions; compare with by='role'")
        if not self.space.shares_axes(other.space):
            raise UserError(
                "the two embeddings have different axes; make one from the other, as with `like`, or use by='role'"
            )
        return nearest_by_cosine(self.positions[side][lines], other.positions[side], count, left_out)

    def neighbours(
        self,
        name: Hashable,
        count: int = 10,
        *,
        kind: str | None = None,
        by: str | None = None,
        among: Embedding | None = None,
    ) -> pd.DataFrame:
        """The `name` and `distance` of the objects nearest an object, or of the attributes nearest an attribute.

        `by` is "position", for one less the cosine, or "role", for Euclidean distance. `among` is another embedding to
        look in. `kind`, "object" or "attribute", is needed only if the name is both.
        """
        import pandas as pd

        if not isinstance(count, Integral) or count < 1:
            raise UserError(f"count must be a whole number of at least 1, not {shown(count)}")
        if kind is None:
            kind, *others = self.kinds_of(name)
            if others:
                raise UserError(f"{shown(name)} is an object and an attribute; give kind='object' or kind='attribute'")
        line = positions_of([name], self.names(kind), kind)[:1]
        (lines,), (distances,) = self.nearest_lines(kind, line, count, by, among)
        return pd.DataFrame({"name": list(names_at(lines, (among or self).names(kind))), "distance": distances})


def checked_embedding(given: object, parameter: str) -> Embedding:
    if not isinstance(given, Embedding):
        raise UserError(
            f"`{parameter}` is a {type(given).__name__}; give what `model.embed` or `boaflow.load_embedding` returned"
        )
    return given

"""Turn an embedding onto an earlier one's axes, by orthogonal Procrustes (Schönemann, 1966).

One rotation for objects and attributes keeps every distance and product, so the decoder's answers stay.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.names import made_distinct
from boaflow.models.embedding import Embedding, checked_embedding
from boaflow.models.neighbours import cosine_distances, unit_vectors
from flowcore.errors import UserError

_LEAST_WEIGHT = 1e-3


class Shared(NamedTuple):
    """The numbers, in each of two contexts, of the lines that have the same name in both."""

    later: np.ndarray
    earlier: np.ndarray


def _shared(later: Sequence[Any], earlier: Sequence[Any]) -> Shared:
    """Names are compared as text, as a run's folder holds them. Repeats of a name are paired in their order."""
    later_keys, earlier_keys = (made_distinct(list(map(str, names))) for names in (later, earlier))
    line_of = {key: line for line, key in enumerate(earlier_keys)}
    lines = np.array([line_of.get(key, -1) for key in later_keys], np.int64)
    return Shared(np.flatnonzero(lines >= 0), lines[lines >= 0])


def shared_lines(later: Context, earlier: Context) -> tuple[Shared, Shared]:
    """The objects, and the attributes."""
    return _shared(later.objects, earlier.objects), _shared(later.attributes, earlier.attributes)


def required_shared_lines(later: Context, earlier: Context) -> tuple[Shared, Shared]:
    sides = shared_lines(later, earlier)
    if not any(len(side.later) for side in sides):
        raise UserError(
            "the context shares no object's or attribute's name with the earlier embedding; "
            "give them common names, or embed it alone and compare roles"
        )
    return sides


def _object_weights(later: Context, earlier: Context, objects: Shared, attributes: Shared) -> np.ndarray:
    """The squared Jaccard index of each object's two rows. A row's number, used as its name, may now be another's."""
    new = later.to_array()[objects.later][:, attributes.later]
    old = earlier.to_array()[objects.earlier][:, attributes.earlier]
    both, either = (new & old).sum(axis=1), (new | old).sum(axis=1)
    return np.divide(both, either, out=np.ones(len(both)), where=either > 0) ** 2 + _LEAST_WEIGHT


def aligned(later: Embedding, earlier: Embedding) -> Embedding:
    """`later`, turned so that the lines with shared names point as nearly as possible where they did in `earlier`."""
    if later.space.position_axes != checked_embedding(earlier, "like").space.position_axes:
        raise UserError("the earlier embedding comes from another kind of model; embed both contexts with one model")
    if not later.space.position_axes:  # there is nothing to turn, and only one model's vectors are on the same axes
        later.check_roles_compare(earlier)
        return later
    objects, attributes = required_shared_lines(later.context, earlier.context)
    weights = _object_weights(later.context, earlier.context, objects, attributes), np.ones(len(attributes.later))
    # Directions count, not lengths, and the two sides count alike, however many lines each has.
    covariance = sum(
        (unit_vectors(new[side.later]).T * weight) @ unit_vectors(old[side.earlier]) / max(len(weight), 1)
        for new, old, side, weight in zip(
            later.positions, earlier.positions, (objects, attributes), weights, strict=True
        )
    )
    left, _, right = np.linalg.svd(covariance)
    rotation = (left @ right).astype(np.float32)
    turned_objects, turned_attributes = (
        np.hstack([positions @ rotation, roles]) for positions, roles in zip(later.positions, later.roles, strict=True)
    )
    return Embedding(turned_objects, turned_attributes, later.context, later.space._replace(axes=earlier.space.axes))


def distances_moved(later: Embedding, earlier: Embedding) -> list[np.ndarray]:
    """For each side, how far each line of an aligned embedding lies from its earlier self, or NaN if it has none."""
    has_positions, sides = later.space.position_axes > 0, []
    vectors = (one.positions if has_positions else one.roles for one in (later, earlier))
    for new, old, shared in zip(*vectors, shared_lines(later.context, earlier.context), strict=True):
        now, before, moved = new[shared.later], old[shared.earlier], np.full(len(new), np.nan, np.float32)
        moved[shared.later] = cosine_distances(now, before) if has_positions else np.linalg.norm(now - before, axis=1)
        sides.append(moved)
    return sides

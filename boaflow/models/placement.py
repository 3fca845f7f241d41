"""Add objects and attributes to an embedding, on its axes.

A new line's position is the least-squares solution for its crosses, as in the folding-in of latent semantic indexing.
What the axes in use cannot express goes onto unused ones, so that the decoder still finds every cross.
"""

from collections.abc import Callable, Hashable

import numpy as np

from boaflow.contexts.context import Context, check_cells
from boaflow.contexts.names import Names, names_at, positions_of
from boaflow.contexts.sets import Sets, classes_of_equal_sets, joined, sets_from_pairs, sets_from_table
from boaflow.models.alignment import required_shared_lines
from boaflow.models.embedding import Embedding
from boaflow.models.spectrum import spectral_coordinates
from flowcore.digests import digest
from flowcore.errors import UserError, shown

_ROUNDING = 1e-11
"""An eigenvalue of a Gram matrix below this share of the largest is single precision's noise."""
_LEAST_SINGULAR_VALUE = 0.01


def with_line(context: Context, kind: str, name: Hashable, crossed: Names) -> Context:
    """With one more object or attribute, as the last."""
    other = "attribute" if kind == "object" else "object"
    rows = context if kind == "object" else context.transpose()
    if str(name) in map(str, rows.objects):
        raise UserError(f"the embedding has an {kind} {shown(name)} already; give the new one another name")
    items = positions_of(crossed, rows.attributes, other)
    line = sets_from_pairs(np.zeros_like(items), items, 1)
    extended = Context.from_rows(joined([rows.rows, line]), [*rows.objects, name], rows.attributes)
    return extended if kind == "object" else extended.transpose()


def _pairs(rows: Sets) -> tuple[np.ndarray, np.ndarray]:
    return np.repeat(np.arange(len(rows.sizes)), rows.sizes), rows.items


def with_new_lines(earlier: Context, later: Context) -> Context:
    """`earlier`, then the lines that only `later` names. Cells between two earlier lines stay as they were."""
    names, places = [], []
    for old, new, shared in zip(
        (earlier.objects, earlier.attributes),
        (later.objects, later.attributes),
        required_shared_lines(later, earlier),
        strict=True,
    ):
        added, place = np.setdiff1d(np.arange(len(new)), shared.later), np.empty(len(new), np.int64)
        place[shared.later], place[added] = shared.earlier, len(old) + np.arange(len(added))
        names.append([*old, *names_at(added, new)])
        places.append(place)
    given = np.stack([place[lines] for place, lines in zip(places, _pairs(later.rows), strict=True)])
    is_new = (given[0] >= earlier.shape[0]) | (given[1] >= earlier.shape[1])
    rows, columns = np.hstack([np.stack(_pairs(earlier.rows)), given[:, is_new]])
    return Context.from_rows(sets_from_pairs(rows, columns, len(names[0])), *names)


def _line_weights(lines: np.ndarray) -> np.ndarray:
    """One over the number of lines that equal each. The model counts equal lines once."""
    class_of = classes_of_equal_sets(sets_from_table(np.ascontiguousarray(lines)), True)[0]
    return 1 / np.bincount(class_of)[class_of]


def _least_squares(known: np.ndarray, shares: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vectors whose products with `known` are nearest to `lines`, and what they leave unexplained."""
    weighted = known * shares[:, None]
    vectors = lines @ weighted @ np.linalg.pinv(known.T @ weighted, _ROUNDING, hermitian=True)
    return vectors, lines - vectors @ known.T


def _on_unused_axes(residual: np.ndarray, *used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Factors of the residual's rows and columns, at right angles to all `used` vectors, as far as there is room."""
    squares, axes = np.linalg.eigh(sum(vectors.T @ vectors for vectors in used))
    unused = axes[:, squares <= _ROUNDING * squares[-1]].T
    if not (len(unused) and residual.size):
        return np.zeros((len(residual), len(axes))), np.zeros((residual.shape[1], len(axes)))
    rows, columns = spectral_coordinates(residual)
    singular_values = np.linalg.norm(rows, axis=0) * np.linalg.norm(columns, axis=0)
    kept = np.flatnonzero(singular_values > _LEAST_SINGULAR_VALUE)[: len(unused)]
    return rows[:, kept] @ unused[: len(kept)], columns[:, kept] @ unused[: len(kept)]


def placed(
    earlier: Embedding,
    context: Context,
    embed: Callable[[Context], Embedding],
    decoder_scales: Callable[[np.ndarray], np.ndarray],
) -> Embedding:
    """`context` is the earlier one with new lines after its own.

    `decoder_scales` gives the factor by which the decoder multiplies the position of each attribute's vector.
    """
    check_cells(context.shape, "the context, with its new lines,")
    (height, width), table = earlier.context.shape, context.to_array()
    axes = earlier.space.position_axes
    # A new attribute's role depends on the whole context, so only this needs a pass through the network.
    attributes = np.vstack(
        [earlier.attributes, *([embed(context).attributes[width:]] if table.shape[1] > width else [])]
    )
    scales, roles = decoder_scales(attributes)[:, None].astype(float), attributes[:, axes:]
    rows, columns = earlier.positions.objects.astype(float), earlier.positions.attributes * scales[:width]

    new_columns, residual = _least_squares(rows, _line_weights(table[:height, :width]), table[:height, width:].T)
    row_changes, column_changes = _on_unused_axes(residual.T, rows, columns)
    rows, columns = rows + row_changes, np.vstack([columns, new_columns + column_changes])

    shares = _line_weights(table[:height].T)
    new_rows, residual = _least_squares(columns, shares, table[height:])
    row_changes, column_changes = _on_unused_axes(residual, rows, columns)
    rows, columns = np.vstack([rows, new_rows + row_changes]), columns + column_changes

    crossed = table[height:] * shares
    new_roles = crossed @ roles / crossed.sum(axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
    objects = np.hstack([rows, np.vstack([earlier.roles.objects, new_roles])], dtype=np.float32)
    space = earlier.space._replace(axes=f"{earlier.space.axes}/{digest(*context.rows, context.shape)[:8]}")
    return Embedding(objects, np.hstack([columns / scales, roles], dtype=np.float32), context, space)

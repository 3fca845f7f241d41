"""Embed one file. It needs no Ray."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from boaflow.contexts.context import Context, check_cells
from boaflow.contexts.files import read_context
from boaflow.lattice.estimate import estimate_concepts
from boaflow.models.alignment import distances_moved
from boaflow.models.embedding import KINDS, Embedding
from boaflow.models.embedding_files import COMMAND, SIDES, embedding_frames, load_embedding, recorded
from boaflow.models.neighbours import Nearest
from boaflow.models.storage import find_model
from boaflow.pipeline.experiments import write_frames
from boaflow.report.embedding import EmbeddingFindings, embedding_page, nearest_sentences
from boaflow.settings import EmbedSettings
from flowcore.errors import UserError
from flowcore.location import Location, PathLike
from flowcore.outcome import Outcome
from flowcore.parquet import read_parquet
from flowcore.progress import SILENT_SECONDS, progress_bar
from flowcore.record import REPORT
from flowcore.row_blocks import row_blocks
from flowcore.run_folder import open_run

if TYPE_CHECKING:
    from boaflow.models.model import Model

_RESULTS = [REPORT, *(f"{name}.parquet" for name in (*SIDES, "neighbours", "context"))]
_MOST_PAIRS = 10**10
"""Of one kind, compared for the table of neighbours: all pairs of 100,000 lines."""
_PAIRS_PER_STEP = 10**9


def _embedded(model: Model, context: Context, earlier: Embedding | None, place: bool) -> tuple[Embedding, float]:
    """The embedding, and the predicted count of its context."""
    if earlier and place:
        embedding = model.place(earlier, context)
        return embedding, model.predict_concept_count(embedding.context)
    prediction = model.predict(context)
    return prediction.embedding(earlier), prediction.concept_count()


def _principal_plane(embedding: Embedding) -> np.ndarray:
    """Three rows: the vectors' mean, and their first two principal axes."""
    vectors = np.vstack([embedding.objects, embedding.attributes])
    centred = vectors - (centre := vectors.mean(axis=0, dtype=float))
    return np.vstack([centre, np.linalg.eigh(centred.T @ centred)[1][:, [-1, -2]].T])


def _first_neighbours(embedding: Embedding, kind: str, count: int) -> Nearest:
    """Those of as many of the first lines of this kind as the limit allows."""
    size, parts = len(embedding.names(kind)), []
    lines = np.arange(min(size, _MOST_PAIRS // size))
    with progress_bar("find neighbours", len(lines), f"{kind}s", delay=SILENT_SECONDS) as bar:
        for some in row_blocks(lines, _PAIRS_PER_STEP // size):
            parts.append(embedding.nearest_lines(kind, some, count))
            bar.update(len(some))
    return Nearest(*map(np.concatenate, zip(*parts, strict=True)))


def _neighbours_frame(frames: dict[str, pd.DataFrame], neighbours: list[Nearest]) -> pd.DataFrame:
    parts = []
    for kind, side, (lines, distances) in zip(KINDS, SIDES, neighbours, strict=True):
        (line, rank), names = np.indices(lines.shape).reshape(2, -1), frames[side]["name"].array
        found = {"rank": rank + 1, "neighbour": names[lines.ravel()], "distance": distances.ravel()}
        parts.append(pd.DataFrame({"kind": kind, "name": names[line]} | found))
    return pd.concat(parts, ignore_index=True)


def embed(
    file: PathLike | None = None, out: PathLike | None = None, *, config: PathLike | None = None, **options: Any
) -> Outcome:
    """Write named vectors, their neighbours, the concept count and a map. `options` are those of `boaflow embed`."""
    settings = EmbedSettings.load(config, file=file, out=out, **options)
    context = read_context(settings.file, **settings.reading_options)
    check_cells(context.shape, settings.file)
    if 0 in context.shape:
        raise UserError(f"{settings.file}: has no objects or no attributes, so there is nothing to embed")
    like = Location.of(settings.like) if settings.like else None
    earlier, earlier_plane = (load_embedding(like), recorded(like, "map")) if like else (None, None)
    stored = find_model(settings.model)
    model = stored.load()
    with open_run(settings.out, COMMAND, settings, _RESULTS) as run:
        run.check_inputs([Location.of(settings.file), *([like / "objects.parquet"] if like else [])])
        with run.timed("embed"):
            embedding, predicted = _embedded(model, context, earlier, settings.place)
        remarks = [sentence for name in settings.near for sentence in nearest_sentences(embedding, name)]
        with run.timed("find neighbours"):
            neighbours = [_first_neighbours(embedding, kind, settings.neighbours) for kind in KINDS]
        with run.timed("count concepts"):
            counted = estimate_concepts(embedding.context)
        plane = np.array(earlier_plane) if earlier else _principal_plane(embedding)
        run.note(
            predicted_concepts=predicted,
            concepts=counted._asdict(),
            space=embedding.space._asdict(),
            map=plane.tolist(),
        )
        frames = embedding_frames(embedding)
        for side in SIDES:
            frames[side][["x", "y"]] = (getattr(embedding, side) - plane[0]) @ plane[1:].T
            if like and settings.place:  # the map's plane may use the axes that placing has taken
                places = read_parquet(like / f"{side}.parquet", ["x", "y"]).to_pandas()
                frames[side].loc[places.index, ["x", "y"]] = places
        if earlier and not settings.place:
            frames["objects"]["moved"], frames["attributes"]["moved"] = distances_moved(embedding, earlier)
        frames["neighbours"] = _neighbours_frame(frames, neighbours)
        frames["context"] = pd.DataFrame(
            {"name": [Location.of(settings.file).name], "vector": [embedding.context_vector]}
        )
        write_frames(run, frames)
        findings = EmbeddingFindings(embedding, earlier, frames, neighbours, predicted, counted)
        return run.conclude(
            embedding_page(settings, findings, stored, run.seconds), frames, remarks, embedding=embedding
        )

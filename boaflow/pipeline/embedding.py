"""Embed one file. It needs no Ray."""

from typing import Any

import numpy as np
import pandas as pd

from boaflow.contexts.context import check_cells
from boaflow.contexts.files import read_context
from boaflow.lattice.estimate import estimate_concepts
from boaflow.models.storage import find_model
from boaflow.pipeline.experiments import write_frames
from boaflow.report.embedding import embedding_page
from boaflow.settings import EmbedSettings
from flowcore.errors import UserError
from flowcore.location import Location, PathLike
from flowcore.outcome import Outcome
from flowcore.record import REPORT
from flowcore.run_folder import open_run


def embed(
    file: PathLike | None = None, out: PathLike | None = None, *, config: PathLike | None = None, **options: Any
) -> Outcome:
    """Write named vectors, the predicted concept count and a 2-D map. `options` are those of `boaflow embed`."""
    settings = EmbedSettings.load(config, file=file, out=out, **options)
    context = read_context(settings.file, **settings.reading_options)
    check_cells(context.shape, settings.file)
    if 0 in context.shape:
        raise UserError(f"{settings.file}: has no objects or no attributes, so there is nothing to embed")
    stored = find_model(settings.model)
    model = stored.load()
    with open_run(settings.out, "boaflow embed", settings, [REPORT, "objects.parquet", "attributes.parquet"]) as run:
        run.check_inputs([Location.of(settings.file)])
        with run.timed("embed"):
            prediction = model.predict(context)
            embedding, predicted = prediction.embedding(), prediction.concept_count()
        with run.timed("count concepts"):
            counted = estimate_concepts(context)
        run.note(predicted_concepts=predicted, concepts=counted._asdict())
        vectors = np.vstack([embedding.objects, embedding.attributes])
        centred = vectors - vectors.mean(axis=0, dtype=float)
        x, y = (centred @ np.linalg.eigh(centred.T @ centred)[1][:, [-1, -2]]).T
        names = list(map(str, context.objects + context.attributes))
        table = pd.DataFrame({"name": names, "vector": list(vectors), "x": x, "y": y})
        frames = {"objects": table[: context.shape[0]], "attributes": table[context.shape[0] :].reset_index(drop=True)}
        write_frames(run, frames)
        return run.conclude(embedding_page(settings.file, frames, predicted, counted, stored, run.seconds), frames)

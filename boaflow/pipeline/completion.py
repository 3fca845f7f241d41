"""List one file's likeliest missing crosses. It needs no Ray."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from boaflow.contexts.context import Context
from boaflow.contexts.files import read_context
from boaflow.evaluation.hidden_crosses import CompletionTask, can_hide_crosses
from boaflow.models.limits import check_completable, check_predicts
from boaflow.models.storage import find_model
from boaflow.pipeline.experiments import write_frames
from boaflow.report.completion import completion_page
from boaflow.settings import CompleteSettings
from flowcore.errors import UserError
from flowcore.location import Location, PathLike
from flowcore.outcome import Outcome
from flowcore.progress import SILENT_SECONDS, progress_bar
from flowcore.record import REPORT
from flowcore.run_folder import open_run

if TYPE_CHECKING:
    from boaflow.models.missing import ScoredBlock
    from boaflow.models.model import Model

_BLANK = np.dtype([("probability", float), ("object", np.int32), ("attribute", np.int32)])
_CHECKED_CROSSES, _CHECKED_CELLS, _MOST_REPEATS = 10_000, 1_000_000, 20


def _likeliest(parts: list[np.ndarray], count: int) -> np.ndarray:
    blanks = np.concatenate(parts)
    return blanks[np.lexsort((blanks["attribute"], blanks["object"], -blanks["probability"]))[:count]]


def likeliest_blanks(blocks: Iterable[ScoredBlock], count: int) -> np.ndarray:
    """The likeliest first. It holds about twice `count` blanks at most."""
    parts, least = [np.empty(0, _BLANK)], 0.0
    for block in blocks:
        rows, columns = np.nonzero(~block.crosses & (block.probabilities >= least))
        fields = block.probabilities[rows, columns], block.objects[rows], block.attributes[columns]
        parts.append(np.rec.fromarrays(fields, _BLANK))
        if sum(map(len, parts)) > 2 * count:
            parts = [_likeliest(parts, count)]
            least = parts[0]["probability"][-1]
    return _likeliest(parts, count)


def _blocks_with_progress(model: Model, context: Context, share: float) -> Iterator[ScoredBlock]:
    with progress_bar("complete", context.shape[0] * context.shape[1], "cells", SILENT_SECONDS) as bar:
        for block in model.missing_blocks(context, share):
            yield block
            bar.update(block.crosses.size)


def _hidden_cross_scores(model: Model, context: Context) -> pd.DataFrame:
    """The model beside its controls, on this context. A small one needs more repeats."""
    affordable = max(_CHECKED_CELLS // (context.shape[0] * context.shape[1]), 1)
    repeats, rows = min(-(-_CHECKED_CROSSES // context.crosses), _MOST_REPEATS, affordable), []
    with progress_bar("check", repeats, "repeats", SILENT_SECONDS) as bar:
        for repeat in range(repeats):
            rows += CompletionTask(context).measure(model, (0, repeat))
            bar.update()
    return pd.DataFrame(rows)


def complete(
    file: PathLike | None = None, out: PathLike | None = None, *, config: PathLike | None = None, **options: Any
) -> Outcome:
    """Write the blanks that most likely hide a cross. `options` are those of `boaflow complete`."""
    settings = CompleteSettings.load(config, file=file, out=out, **options)
    stored = find_model(settings.model)
    model = stored.load()
    check_predicts(stored.settings, stored.name)
    context = read_context(settings.file, **settings.reading_options)
    check_completable(context.shape, settings.file)
    if not can_hide_crosses(context):
        raise UserError(f"{settings.file}: has no blank or fewer than two crosses, so there is nothing to complete")
    with open_run(settings.out, "boaflow complete", settings, [REPORT, "missing.parquet", "completion.parquet"]) as run:
        run.check_inputs([Location.of(settings.file)])
        with run.timed("complete"):
            blanks = likeliest_blanks(_blocks_with_progress(model, context, settings.share), settings.top)
        names = {"object": context.objects, "attribute": context.attributes}
        columns = {kind: np.array(list(map(str, some)), object)[blanks[kind]] for kind, some in names.items()}
        frames = {"missing": pd.DataFrame(columns | {"probability": blanks["probability"]})}
        with run.timed("check"):
            frames["completion"] = _hidden_cross_scores(model, context)
        write_frames(run, frames)
        return run.conclude(completion_page(settings, context, frames, stored, run.seconds), frames)

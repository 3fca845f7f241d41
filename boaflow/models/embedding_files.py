"""An embedding in the folder of a run of `boaflow embed`. Reading it needs no torch."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from boaflow.contexts.context import Context
from boaflow.contexts.sets import Sets
from boaflow.models.embedding import Embedding, Space
from flowcore.errors import UserError, first_line
from flowcore.location import Location, PathLike
from flowcore.parquet import read_parquet
from flowcore.record import RECORD, finished_result, read_record

if TYPE_CHECKING:
    import pandas as pd

COMMAND = "boaflow embed"
SIDES = ("objects", "attributes")


def embedding_frames(embedding: Embedding) -> dict[str, pd.DataFrame]:
    """Each object's `intent` lists the row numbers of its attributes."""
    import pandas as pd

    context = embedding.context
    frames = {
        side: pd.DataFrame({"name": list(map(str, getattr(context, side))), "vector": list(getattr(embedding, side))})
        for side in SIDES
    }
    frames["objects"]["intent"] = list(map(context.rows.members, range(context.shape[0])))
    return frames


def recorded(folder: Location, fact: str) -> Any:
    """What a finished run noted of its embedding."""
    finished_result(folder, "objects.parquet", COMMAND)
    if fact not in (record := read_record(folder) or {}):
        raise UserError(f"{folder}: its {RECORD} is missing or from an earlier shapeflow; repeat its `{COMMAND}`")
    return record[fact]


def _read(folder: Location, space: Space) -> Embedding:
    tables = [read_parquet(finished_result(folder, f"{side}.parquet", COMMAND)) for side in SIDES]
    objects, attributes = (
        np.array(table["vector"].combine_chunks().flatten(), np.float32).reshape(len(table), -1) for table in tables
    )
    intents = tables[0]["intent"].combine_chunks()
    rows = Sets(np.array(intents.offsets, np.int64), np.array(intents.flatten(), np.int32))
    if objects.shape[1] != attributes.shape[1] or not ((rows.items >= 0) & (rows.items < len(attributes))).all():
        raise ValueError("the objects do not fit the attributes")
    context = Context.from_rows(rows, *(table["name"].to_pylist() for table in tables))
    return Embedding(objects, attributes, context, space)


def load_embedding(folder: PathLike | Location) -> Embedding:
    """The embedding that `boaflow embed` left in a folder. Its names are texts."""
    where = Location.of(folder)
    space = recorded(where, "space")
    try:
        return _read(where, Space(**space))
    except UserError:
        raise
    except (pa.ArrowException, KeyError, TypeError, ValueError) as error:
        raise UserError(f"{where}: its embedding is damaged ({first_line(error)}); repeat its `{COMMAND}`") from error

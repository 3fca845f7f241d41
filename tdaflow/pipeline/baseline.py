"""doc2vec as one Ray task, which keeps a core busy while the others embed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from flowcore.mapping import worker_failures
from flowcore.progress import progress_bar
from flowcore.run_folder import RunFolder
from flowcore.shards import Shards
from tdaflow.evaluation.doc2vec import DIMENSIONS, doc2vec_epochs
from tdaflow.pipeline.clouds import Texts


def _fit(shards: Shards, texts: dict[str, str], epochs: int, seed: int) -> Iterator[None]:
    """Yields after each epoch, for the driver's progress bar."""
    with threadpool_limits(1):
        for latest in doc2vec_epochs(texts.values(), epochs, seed):
            vectors = latest
            yield
    rows = pa.FixedSizeListArray.from_arrays(vectors.ravel(), DIMENSIONS)
    shards.write(pa.table({"key": list(texts), "vector": rows}))


class Baseline:
    """Starts fitting when made; `vectors` waits for it. `close` stops it."""

    def __init__(self, run: RunFolder, texts: Texts, epochs: int, seed: int) -> None:
        # In the order of their keys, so that the order of the input's rows does not matter.
        self._keys = sorted(texts)
        self._shards = run.shards("doc2vec", self._keys, epochs, seed)
        self._epochs = epochs
        self._task: Any = None
        if self._shards.missing(self._keys):
            run.start_ray()
            import ray

            joined = {key: " ".join(texts[key]) for key in self._keys}
            self._task = ray.remote(num_cpus=1)(_fit).remote(self._shards, joined, epochs, seed)

    def close(self) -> None:
        if self._task is not None:
            import ray

            ray.cancel(self._task, force=True)

    def vectors(self, keys: list[str]) -> np.ndarray:
        if self._task is not None:
            import ray

            with worker_failures(), progress_bar("doc2vec", self._epochs, "epochs") as bar:
                for epoch in self._task:
                    ray.get(epoch)
                    bar.update()
            self._task = None
        return self._shards.in_order(keys)["vector"].combine_chunks().flatten().to_numpy().reshape(-1, DIMENSIONS)

import numpy as np
import pandas as pd
import pytest

from flowcore.run_folder import open_run
from tdaflow.pipeline import reading
from tdaflow.pipeline.task import TaskColumns
from tdaflow.settings import StudySettings


@pytest.fixture(scope="session")
def rings():
    """A row for each point of made-up clouds, which are `ring`s or discs, `long` or not, and have a random `coin`."""

    def make(count, seed):
        random, rows = np.random.default_rng(seed), []
        for number in range(count):
            size, is_ring, coin = random.integers(25, 60), number % 2 == 0, random.choice(["heads", "tails"])
            points = np.exp(2j * np.pi * random.random(size)) * (1 if is_ring else np.sqrt(2 * random.random(size)))
            facts = {"id": f"{seed}-{number}", "ring": is_ring, "long": size > 41, "coin": coin}
            rows += [facts | {"vector": [point.real, point.imag], "place": k} for k, point in enumerate(points)]
        return pd.DataFrame(rows)

    return make


@pytest.fixture(scope="session")
def essays(make_essays):
    return make_essays(40)


@pytest.fixture
def read_documents(tmp_path_factory):
    """The first stage alone. With `with_task`, it also returns the labels and the folds."""
    with open_run(tmp_path_factory.mktemp("read"), "test", StudySettings(corpus="", out=""), []) as run:

        def read(corpus, with_task=False, labels=None, **options):
            settings = StudySettings.load(corpus=reading.as_setting(corpus), out="unused", **options)
            files = reading.find_corpus(run, corpus, settings, settings.ratings_per, labels)
            if not with_task:
                return reading.read_documents(run, files, settings, {})
            columns = TaskColumns.of(files, settings)
            described = columns.skip_unfit(reading.read_documents(run, files, settings, columns.wanted))
            return described, columns.task(described, settings.folds, settings.seed)

        yield read

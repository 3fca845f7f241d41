import numpy as np
import pandas as pd
import pytest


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

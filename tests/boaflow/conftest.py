import numpy as np
import pytest


class Definition:
    """Lattice facts by plain intersection of rows."""

    def __init__(self, table, min_support=0):
        self.table = table = np.asarray(table, bool)
        rows = [sum(1 << int(column) for column in np.flatnonzero(row)) for row in table]
        intents = {(1 << table.shape[1]) - 1}
        for row in set(rows):
            intents |= {intent & row for intent in intents}
        pairs = [
            (
                tuple(k for k, row in enumerate(rows) if row & intent == intent),
                tuple(k for k in range(table.shape[1]) if intent >> k & 1),
            )
            for intent in intents
        ]
        self.concepts = sorted(pair for pair in pairs if len(pair[0]) >= min_support)

    @property
    def co_intent(self):
        holds = np.zeros((len(self.concepts), self.table.shape[1]))
        for row, (extent, intent) in zip(holds, self.concepts, strict=True):
            row[list(intent)] = bool(extent)
        both = holds.T @ holds
        either = both.diagonal() + both.diagonal()[:, None]
        return np.divide(2 * both, either, out=np.ones_like(both), where=either > 0)


@pytest.fixture(scope="session")
def definition():
    return Definition


@pytest.fixture(scope="session")
def lopsided():
    """Tables whose rows and columns differ widely in density, as real ones do."""

    def make(objects, attributes, density, seed):
        random = np.random.default_rng(seed)
        probabilities = np.outer(random.lognormal(0, 0.5, objects), random.lognormal(0, 0.8, attributes))
        return random.random((objects, attributes)) < density * probabilities / probabilities.mean()

    return make

"""Ways to draw a boolean table of a given shape and expected density."""

import numpy as np


def independent(random: np.random.Generator, objects: int, attributes: int, density: float) -> np.ndarray:
    return random.random((objects, attributes)) < density


def dirichlet(random: np.random.Generator, objects: int, attributes: int, density: float) -> np.ndarray:
    """Felde and Hanika's scheme: one Dirichlet draw gives the probabilities of each size of row.

    Their base measure is uniform, which makes the mean density a half. Ours is tilted exponentially until
    the mean is `density`, and is theirs at 0.5. The precision is a tenth of the number of sizes.
    """
    shares = np.linspace(0, 1, attributes + 1)
    low, high = -1e4, 1e4
    for _ in range(40):
        tilt = (low + high) / 2
        base = np.exp(tilt * shares - max(tilt, 0))
        low, high = (tilt, high) if base @ shares < density * base.sum() else (low, tilt)
    probabilities = random.dirichlet(np.maximum(0.1 * base / base.mean(), 1e-300))
    sizes = random.choice(attributes + 1, objects, p=probabilities)
    return random.permuted(np.arange(attributes) < sizes[:, None], axis=1)


def _densest(scores: np.ndarray, density: float) -> np.ndarray:
    """Crosses where the scores are highest."""
    ranks = scores.argsort(axis=None).argsort().reshape(scores.shape)
    return ranks >= round((1 - density) * scores.size)


def _propensities(random: np.random.Generator, objects: int, attributes: int) -> np.ndarray:
    """Some lines are far fuller than others. How much so differs between contexts, and between the two sides."""
    rows, columns = (
        2 * random.random() ** 2 * random.choice([random.standard_normal(count), random.exponential(size=count)])
        for count in (objects, attributes)
    )
    return np.add.outer(rows, columns)


def latent(random: np.random.Generator, objects: int, attributes: int, density: float) -> np.ndarray:
    """A few hidden traits explain the cells, up to noise that ranges from none to nearly all."""
    traits = round(np.exp(random.uniform(0, 3)))
    left, right = (random.standard_normal((count, traits)) for count in (objects, attributes))
    if random.random() < 0.5:  # traits that only ever add crosses, as topics and communities do
        left, right = (np.abs(side) ** random.uniform(1, 2) / 1.5 for side in (left, right))
    signal = left @ right.T / np.sqrt(traits)
    noise = np.exp(random.uniform(-3, 1.5)) * random.standard_normal(signal.shape)
    return _densest(signal + _propensities(random, objects, attributes) + noise, density)


def _inherited(random: np.random.Generator, objects: int, columns: int) -> np.ndarray:
    """Normal values in which each row is an earlier one with a few values drawn again."""
    values = random.standard_normal((objects, columns))
    rates = np.exp(random.uniform(-3.5, 0) + random.random() * random.standard_normal(columns))
    kept = random.random(values.shape) > rates
    families = round(objects ** random.random())
    parents = (random.random(objects) * np.minimum(np.arange(objects), families)).astype(int)
    for row in range(1, objects):
        values[row, kept[row]] = values[parents[row], kept[row]]
    return random.permutation(values)


def taxonomy(random: np.random.Generator, objects: int, attributes: int, density: float) -> np.ndarray:
    """Objects descend from one another, and keep most of their attributes."""
    return _densest(_inherited(random, objects, attributes) + _propensities(random, objects, attributes), density)


def scaled(random: np.random.Generator, objects: int, attributes: int, density: float) -> np.ndarray:
    """Related many-valued columns under nominal or ordinal scales, with about 1 / density values each."""
    values = _inherited(random, objects, attributes)
    traits = random.integers(1, 6)
    values += 2 * random.random() * values[:, :traits] @ random.standard_normal((traits, attributes)) / np.sqrt(traits)
    is_ordinal = random.random(attributes) < random.choice([0, 0, 0.3, 1])
    evenness, scales = np.exp(random.uniform(-1, 2)), []
    for column, ordinal in zip(values.T, is_ordinal, strict=True):
        count = 2 + random.poisson(max(1 / max(density, 1 / attributes) - 2, 0))
        cuts = np.quantile(column, random.dirichlet(np.full(count, evenness)).cumsum()[:-1].clip(0, 1))
        level = np.searchsorted(cuts, column)[:, None]
        scales.append(level > np.arange(count - 1) if ordinal else level == np.arange(count))
        if sum(scale.shape[1] for scale in scales) >= attributes:
            break
    return np.hstack(scales)[:, :attributes]

"""Diagrams and images as scikit-learn transformers."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from flowcore.errors import UserError
from tdaflow.topology.images import Bars, Window, persistence_images
from tdaflow.topology.persistence import diagrams


class RipsPersistence(TransformerMixin, BaseEstimator):
    """A list of clouds to a list of `(k, 2)` diagrams of one `degree`. See `diagrams` for the rest."""

    def __init__(self, metric: str = "angular", degree: int = 1, max_points: int | None = None) -> None:
        self.metric = metric
        self.degree = degree
        self.max_points = max_points

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def fit(self, X: Iterable[ArrayLike], y: object = None) -> Self:
        return self

    def transform(self, X: Iterable[ArrayLike]) -> list[np.ndarray]:
        found = []
        for number, cloud in enumerate(X):
            try:
                found.append(diagrams(cloud, self.metric, self.degree, self.max_points)[self.degree])
            except UserError as error:
                raise UserError(f"cloud {number}: {error}") from None
        return found


class PersistenceImage(TransformerMixin, BaseEstimator):
    """A list of diagrams to an `(n, resolution ** 2)` array. `sigma` is a standard deviation.

    `fit` chooses the smallest square that holds every finite bar, and keeps it as `birth_range_`,
    `persistence_range_` and `pixel_size_`. Infinite bars are left out; an empty diagram gives zeros.
    """

    def __init__(self, resolution: int = 30, sigma: float = 0.01) -> None:
        self.resolution = resolution
        self.sigma = sigma

    def fit(self, X: Iterable[ArrayLike], y: object = None) -> Self:
        if not (self.resolution >= 1 and 0 < self.sigma < np.inf):
            raise UserError(f"resolution and sigma must be positive, not {self.resolution} and {self.sigma}")
        self.window_ = window = Window.around(Bars.of(X))
        self.birth_range_ = (window.lowest_birth, window.lowest_birth + window.side)
        self.persistence_range_ = (0.0, window.side)
        self.pixel_size_ = window.side / self.resolution
        return self

    def transform(self, X: Iterable[ArrayLike]) -> np.ndarray:
        check_is_fitted(self)
        return persistence_images(Bars.of(X), self.window_, self.resolution, self.sigma)

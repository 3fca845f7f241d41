"""Classifiers that fit many yes-or-no targets and a whole grid of settings at once.

Each is a function `(train, targets, test, seed, **axes)`. `targets` is boolean, with a column per target,
and each axis is an ascending list. It returns decision values, positive for yes, of shape
`(*map(len, axes), test rows, targets)`, the axes in the order of its grid.
"""

from typing import NamedTuple


class Classifier(NamedTuple):
    title: str
    function: str
    """As `module:function` in this package. It is imported only to be used."""
    grid: dict[str, list[float] | list[int]]
    """Each axis's default values, which are positive. An axis of integers takes only integers."""
    is_slow: bool = False
    """Its trials start first, so that the cores finish together."""
    approximation: str | None = None
    """The function to use past `MOST_EXACT_DOCUMENTS`, if the first would not fit in memory."""
    regression: str | None = None
    """The function for labels that are numbers. It is given standardised numbers as `targets`, and predicts those."""
    title_for_numbers: str | None = None

    def function_for(self, documents: int) -> str:
        is_exact = documents <= MOST_EXACT_DOCUMENTS or not self.approximation
        return f"{__name__}.{self.function if is_exact else self.approximation}"

    @property
    def function_for_numbers(self) -> str | None:
        return self.regression and f"{__name__}.{self.regression}"


MOST_EXACT_DOCUMENTS = 10_000
CLASSIFIERS = {
    "svm": Classifier(
        "SVM",
        "svm:svm",
        {"gamma": [0.5, 1.0, 2.0], "c": [0.3, 1.0, 3.0]},
        approximation="svm:landmark_svm",
        regression="svm:kernel_ridge",
        title_for_numbers="Least-squares SVM",
    ),
    "logistic": Classifier(
        "Logistic regression",
        "logistic:logistic",
        {"c": [0.0003, 0.001, 0.003, 0.01, 0.1, 1.0]},
        regression="logistic:least_squares",
        title_for_numbers="Linear ridge regression",
    ),
    "mlp": Classifier(
        "MLP",
        "mlp:mlp",
        {"hidden": [100], "alpha": [1.0, 10.0, 30.0], "epochs": [5, 10, 20, 40]},
        is_slow=True,
        regression="mlp:mlp",
    ),
}
RIDGE, ALL_BLOCKS = "ridge", "all"
"""The predictor is scored as one more classifier, under these names for itself and its feature set."""
LADDER = "ladder"
"""The name of the verdict's model among the classifiers."""

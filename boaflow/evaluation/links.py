"""Link prediction: which authors will write their first paper together after a given year?"""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from boaflow.contexts.context import Context
from boaflow.contexts.sets import Sets
from boaflow.evaluation.baselines import vectors_with_baselines
from boaflow.evaluation.fca2vec import sentences
from flowcore.errors import UserError
from flowcore.statistics import placements

if TYPE_CHECKING:
    from boaflow.models.model import Model

_EPOCHS, _FOLDS, _MOST_AUTHORS = 200, 5, 5000


def _coauthors(papers: scipy.sparse.csr_array) -> np.ndarray:
    linked = (papers @ papers.T).toarray() > 0
    np.fill_diagonal(linked, False)
    return linked


@lru_cache(maxsize=2)
def _object_vectors(model: "Model", cells: bytes, shape: tuple[int, int]) -> np.ndarray:
    """Every repeat embeds the same context, which takes longer than all the rest."""
    return model.embed(np.frombuffer(cells, bool).reshape(shape).copy()).objects


@dataclass(frozen=True)
class LinkTask:
    """The largest connected group of authors up to a year, and who among them is linked by then and in the end."""

    year: int
    context: Context
    before: np.ndarray
    ever: np.ndarray
    extents: Sets

    @classmethod
    def of(cls, context: Context, years: np.ndarray, year: int, source: str) -> Self:
        if not 0 < context.shape[0] <= _MOST_AUTHORS:
            raise UserError(
                f"{source}: has {context.shape[0]:,} objects, and link prediction takes 1 to {_MOST_AUTHORS:,}"
            )
        papers = scipy.sparse.csr_array(
            (np.ones(context.crosses), context.rows.items, context.rows.starts), context.shape
        )
        components = connected_components(_coauthors(papers[:, years <= year]))[1]
        papers = papers[components == np.bincount(components).argmax()]
        early = papers[:, (years <= year) & (papers.sum(axis=0) > 0)]
        before, ever = _coauthors(early), _coauthors(papers)
        old, new, never = before.sum() // 2, (ever > before).sum() // 2, ((~ever).sum() - len(ever)) // 2
        if old < _FOLDS or new < 2 or never < old + new:
            raise UserError(
                f"{source}: cut at {year}, it has {old} linked pairs, {new} that link later and {never} that never do, "
                "which is too few; choose another --cut-year"
            )
        return cls(year, Context(early), before, ever, sentences(Context(early), of_objects=True))

    def measure(self, model: "Model", job: tuple[int, int]) -> list[dict[str, Any]]:
        """One repeat, given the seed and its number, with as many never-linked pairs as linked ones on each side."""
        random = np.random.default_rng([*job, self.year])
        old, new, never = (
            np.argwhere(np.triu(pairs, 1)) for pairs in (self.before, self.ever > self.before, ~self.ever)
        )
        never = random.permutation(never)
        train, test = np.vstack([old, never[: len(old)]]), np.vstack([new, never[len(old) : len(old) + len(new)]])
        truth = np.arange(len(test)) < len(new)

        scores, table = {}, self.context.to_array()
        trained, untrained = (_object_vectors(one, table.tobytes(), table.shape) for one in (model, model.untrained))
        for method, vectors in vectors_with_baselines(
            trained, untrained, self.extents, "object2vec", _EPOCHS, random
        ).items():
            classifier = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky"))
            search = GridSearchCV(classifier, {"logisticregression__C": np.logspace(-3, 2, 6)}, cv=_FOLDS)
            search.fit(vectors[train].prod(axis=1, dtype=float), np.arange(len(train)) < len(old))
            scores[method] = search.decision_function(vectors[test].prod(axis=1, dtype=float))
        scores["common neighbours"] = self.before[test].all(axis=1).sum(axis=1)
        scores["always yes"] = np.ones(len(test))
        facts = {
            "year": self.year,
            "repeat": job[1],
            "authors": len(self.before),
            "old_pairs": len(old),
            "new_pairs": len(new),
        }
        return [
            facts
            | {
                "method": method,
                "f1": f1_score(truth, values > 0, zero_division=0),
                "auc": beaten.mean(),
                "beaten": beaten,
            }
            for method, values in scores.items()
            for beaten in [placements(values[truth], values[~truth])]
        ]

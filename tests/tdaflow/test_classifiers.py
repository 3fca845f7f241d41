import itertools

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from tdaflow.evaluation.classifiers.logistic import logistic
from tdaflow.evaluation.classifiers.mlp import mlp
from tdaflow.evaluation.classifiers.svm import svm


@pytest.fixture(params=[(260, 20), (50, 120), (6, 3)], ids=["tall", "wide", "tiny"])
def problem(request):
    rows, columns = request.param
    random = np.random.default_rng(rows)
    table = (random.normal(size=(rows + 30, columns)) * random.uniform(0.1, 2, columns) + 0.3).astype(np.float32)
    table[3] = table[2]
    signal = table[:rows] @ random.normal(size=(columns, 3)) + random.normal(size=(rows, 3)) * [0, 2, 9]
    return table[:rows], signal > np.quantile(signal, [0.5, 0.8, 0.3], axis=0).diagonal(), table[rows:]


def test_the_svm_equals_svc(problem):
    train, targets, test = problem
    gammas, costs = [0.5, 2], [0.01, 0.3, 1, 30]
    ours = svm(train, targets, test, 0, gamma=gammas, c=costs)
    for (g, gamma), (k, cost), column in itertools.product(enumerate(gammas), enumerate(costs), range(3)):
        theirs = SVC(C=cost, gamma=gamma / (train.shape[1] * train.var()), tol=1e-6).fit(train, targets[:, column])
        np.testing.assert_allclose(ours[g, k, :, column], theirs.decision_function(test), atol=5e-3)


def test_logistic_regression_equals_scikit_learns(problem):
    train, targets, test = problem
    costs = [1e-4, 0.05, 1, 20]
    ours = logistic(train, targets, test, 0, c=costs)
    for (k, cost), column in itertools.product(enumerate(costs), range(3)):
        theirs = LogisticRegression(C=cost, solver="newton-cholesky", tol=1e-10).fit(
            train.astype(float), targets[:, column]
        )
        np.testing.assert_allclose(ours[k, :, column], theirs.decision_function(test), atol=1e-2, rtol=2e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_mlp_follows_mlpclassifier_step_for_step(problem):
    train, targets, test = problem
    alphas, epochs = [1e-4, 3], [2, 9]
    ours = mlp(train, targets, test, 5, hidden=[16], alpha=alphas, epochs=epochs)
    for (a, alpha), (e, count), column in itertools.product(enumerate(alphas), enumerate(epochs), range(3)):
        theirs = MLPClassifier((16,), alpha=alpha, max_iter=count, random_state=5).fit(train, targets[:, column])
        np.testing.assert_allclose(
            1 / (1 + np.exp(-ours[0, a, e, :, column])), theirs.predict_proba(test)[:, 1], atol=1e-4
        )

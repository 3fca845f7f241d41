import itertools

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVC

from tdaflow.evaluation.classifiers.logistic import logistic
from tdaflow.evaluation.classifiers.mlp import mlp
from tdaflow.evaluation.classifiers.svm import kernel_ridge, svm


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
        theirs = LogisticRegression(alpha=1 / cost, solver="newton-cholesky", tol=1e-10).fit(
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


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_numbers_are_learned_as_by_mlpregressor_and_kernelridge():
    table = np.random.default_rng(0).normal(size=(130, 5)).astype(np.float32)
    train, numbers, test = table[:100], table[:100, :1] * table[:100, 1:2], table[100:]
    theirs = MLPRegressor(hidden_layer_sizes=(16,), alpha=1, max_iter=9, random_state=5).fit(train, numbers[:, 0])
    np.testing.assert_allclose(mlp(train, numbers, test, 5, [16], [1], [9]).ravel(), theirs.predict(test), atol=1e-4)
    # A large constant in the kernel is an intercept without a penalty.
    kernel = rbf_kernel(table.astype(float), train, gamma=1 / (5 * train.var())) + 1e5
    expected = KernelRidge(alpha=0.5, kernel="precomputed").fit(kernel[:100], numbers).predict(kernel[100:])
    np.testing.assert_allclose(kernel_ridge(train, numbers, test, 0, [1], [2])[0, 0], expected, atol=2e-3)

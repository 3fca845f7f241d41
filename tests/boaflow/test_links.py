"""Link prediction, on growing contexts from seeds that the shipped model never saw."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.metrics import roc_auc_score

import boaflow
from boaflow.evaluation.link_formulas import KATZ, link_scores
from boaflow.evaluation.links import LinkTask, cut_years
from boaflow.models.storage import find_model
from boaflow.report.real_tasks import evaluation_page
from boaflow.training.collaborations import growing_context
from flowcore.errors import UserError


@pytest.fixture(scope="module")
def model():
    return boaflow.load_model()


def task(seed):
    crosses, periods = growing_context(np.random.default_rng([2027, seed]), 200)
    return LinkTask.of(boaflow.Context(crosses), periods, 16, "")


def test_the_model_beats_katzs_index_and_fresh_weights(model):
    aucs = pd.DataFrame(
        {name: one.placements(scores).mean() for name, scores in one.scores_from_graph(model).items()}
        for one in map(task, range(8))
    ).mean()
    assert aucs["model"] > aucs.drop("model").max() + 0.01


def test_scores_are_symmetric_follow_their_objects_and_ignore_the_order_of_attributes(model):
    table, random = task(0).context.to_array(), np.random.default_rng(0)
    rows, columns = map(random.permutation, table.shape)
    scores = model.predict_links(table)
    np.testing.assert_array_equal(scores, scores.T)
    np.testing.assert_array_equal(scores == 1, table @ table.T)
    np.testing.assert_allclose(model.predict_links(table[rows][:, columns]), scores[rows][:, rows], atol=1e-4)
    with pytest.raises(UserError, match="takes up to 5,000"):
        model.predict_links(scipy.sparse.csr_array((5001, 2)))


def test_the_controls_equal_their_definitions():
    graph = nx.karate_club_graph()
    linked = nx.to_numpy_array(graph, weight=None)
    scores = link_scores(linked > 0)
    np.testing.assert_allclose(scores[KATZ], sum(np.linalg.matrix_power(0.02 * linked, k) for k in range(30)))
    ranks = [nx.pagerank(graph, personalization={one: 1}, weight=None, tol=1e-12, max_iter=999) for one in (4, 20)]
    assert 0.15 * scores["personalised PageRank"][4, 20] == pytest.approx(ranks[0][20] + ranks[1][4])
    assert scores["common neighbours"][0, 33] == len(list(nx.common_neighbors(graph, 0, 33)))


def test_the_auc_is_over_every_unlinked_pair():
    one = task(1)
    scores, unlinked = link_scores(one.before)["common neighbours"], np.triu(~one.before, 1)
    assert one.placements(scores).mean() == pytest.approx(roc_auc_score(one.ever[unlinked], scores[unlinked]))


def test_training_pairs_are_the_same_whatever_the_future():
    one = task(1)
    (pairs, is_linked), (others, _) = (
        some.training_pairs(np.random.default_rng(0)) for some in (one, replace(one, ever=one.before))
    )
    np.testing.assert_array_equal(pairs, others)
    np.testing.assert_array_equal(one.before[*pairs.T], is_linked)


def test_the_default_cut_years_are_those_with_ten_new_pairs():
    path = [(author, author + 1) for author in range(29)]
    later = [(author, author + 2) for author in range(19)]
    papers = np.array([np.isin(np.arange(30), pair) for pair in path + later]).T
    years = np.repeat([2000, 2001, 2002, 2003], [29, 9, 1, 9])
    assert cut_years(boaflow.Context(papers), years, "") == [2000, 2001]
    with pytest.raises(UserError, match="name one with --cut-year"):
        cut_years(boaflow.Context(papers), years.clip(min=2002), "")


def test_the_report_gives_the_mean_over_the_cut_years(model):
    crosses, periods = growing_context(np.random.default_rng([2027, 1]), 60)
    tasks = [LinkTask.of(boaflow.Context(crosses), periods, year, "") for year in (14, 16)]
    rows = pd.DataFrame(row for one in tasks for row in one.measure(model, (0, 0)))
    expected = np.mean([one.placements(model.predict_links(one.context)).mean() for one in tasks])
    page = evaluation_page({"links": rows}, find_model(), {})
    assert f"over 2 cut years from 14 to 16, the model's AUC is {expected:.3f}" in page.answer[0]

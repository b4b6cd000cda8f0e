"""The neighbour shortcut against the real estimator, row by row and score by score."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn import config_context
from sklearn.neighbors import KNeighborsClassifier

from suite.worker.search import GridSearch, knn
from suite.worker.search.sharing import Request

KINDS = ["continuous", "lattice", "decimals", "duplicates"]
WEIGHTS = ["uniform", "distance"]


def assert_rows_match(model, ks, X, y, rows):
    candidates = [{"n_neighbors": k, "weights": weights} for k in ks for weights in WEIGHTS]
    job = Request(KNeighborsClassifier(**model), candidates, X, y, [rows], {"predict", "predict_proba"})
    served = []
    for reply in knn.serve(job):
        for entry, position in enumerate(reply.positions):
            real = KNeighborsClassifier(**model, **candidates[position]).fit(X, y)
            np.testing.assert_array_equal(reply.classes[reply.outputs["predict"][entry]], real.predict(rows))
            np.testing.assert_array_equal(reply.outputs["predict_proba"][entry], real.predict_proba(rows))
            served.append(position)
    assert sorted(served) == list(range(len(candidates)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(10))
def test_every_row_gets_the_estimators_answer_to_the_last_bit(table, kind, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    X, y = table(seed, kind, classes=rng.choice([2, 3, 9]), rows=140, columns=rng.choice([1, 3, 17]))
    y = 3 * y + 2
    X = X.astype(rng.choice(["float64", "float64", "float32", "int64"]))
    model = {
        "metric": str(rng.choice(knn.DISTANCES)),
        "p": int(rng.integers(1, 4)),
        "algorithm": str(rng.choice(["auto", "auto", "brute", "kd_tree", "ball_tree"])),
        "leaf_size": 5,
    }
    assert_rows_match(model, [1, 2, int(rng.integers(3, 39)), int(rng.integers(39, 81))], X[:80], y[:80], X[80:])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_query_that_brute_force_splits_up(table, metric):
    X, y = table(0, "lattice", classes=3, rows=1500)
    assert_rows_match({"metric": metric, "algorithm": "brute"}, [2, 5], X[:300], y[:300], X[300:])


def test_working_in_blocks_changes_nothing(table, monkeypatch):
    monkeypatch.setattr(knn, "MOST_CELLS", 100)
    X, y = table(0, "duplicates", classes=3)
    assert_rows_match({}, [1, 2, 3, 4, 9], X[:60], y[:60], X[60:])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("classes", [2, 4])
def test_scores(same, table, kind, classes):
    X, y = table(classes, kind, classes, names=classes > 2)
    scoring = ["accuracy", "f1", "roc_auc"] if classes == 2 else ["accuracy", "f1_macro", "roc_auc_ovr"]
    same(KNeighborsClassifier(), {"n_neighbors": [1, 4, 30], "weights": WEIGHTS}, X, y, "knn", scoring=scoring)


def test_data_frames_and_training_scores(same, table):
    X, y = table(0, "lattice", 3, names=True)
    index = np.arange(len(y))[::-1]
    X, y = pd.DataFrame(X, index, list("abc")), pd.Series(y, index)
    same(KNeighborsClassifier(), {"n_neighbors": [1, 4], "weights": WEIGHTS}, X, y, "knn", return_train_score=True)


def test_text_labels_with_brute_force_which_fail_in_older_releases(same, table):
    model = KNeighborsClassifier(algorithm="brute", metric="manhattan")
    same(model, {"n_neighbors": [1, 3], "weights": WEIGHTS}, *table(0, names=True))


def test_what_it_cannot_serve_is_left_to_the_plain_loop(same, table):
    X, y = table(0)
    grid = [{"n_neighbors": [3, 45, 46, 0, 2.0]}, {"weights": [np.exp]}, {"metric": ["cosine"], "n_neighbors": [1, 2]}]
    assert same(KNeighborsClassifier(), grid, X, y).cv_results_["shortcut"].tolist() == ["knn"] * 2 + [""] * 6
    sparse = same(KNeighborsClassifier(), {"n_neighbors": [1, 2]}, csr_matrix(X), y)
    assert set(sparse.cv_results_["shortcut"]) == {""}


@pytest.mark.parametrize("kind", ["continuous", "decimals"])
def test_distances_in_single_precision_give_the_estimators_scores(same, table, kind):
    X, y = table(0, kind, classes=3, rows=300, columns=17)
    grid = {"n_neighbors": [2, 5, 30], "weights": WEIGHTS}
    with config_context(enable_cython_pairwise_dist=False):
        search = same(KNeighborsClassifier(), grid, X.astype("float32"), y, scoring="neg_log_loss")
    assert set(search.cv_results_["shortcut"]) == {""}


def test_memory_is_far_below_that_of_all_candidates_answers(table, monkeypatch):
    monkeypatch.setattr(knn, "MOST_CELLS", 2**15)
    rows, classes, ks = 2000, 10, range(1, 61)
    X, y = table(0, classes=classes, rows=rows + 500)
    split = [(np.arange(500), np.arange(500, len(y)))]
    search = GridSearch(KNeighborsClassifier(), {"n_neighbors": ks}, scoring="roc_auc_ovr", cv=split, refit=False)
    tracemalloc.start()
    search.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(search.cv_results_["shortcut"]) == {"knn"}
    assert peak < 0.7 * rows * classes * len(ks) * 8

"""Sparse matrices reach a raw estimator as they are."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.naive_bayes import MultinomialNB

import suite
from suite.study.load import load_study
from suite.study.plan import open_study

RAW = {"words": {"estimator": "sklearn.naive_bayes:MultinomialNB", "raw": True}}


def documents(rows, words):
    """Twenty words each, of which one tells the class."""
    random = np.random.default_rng(0)
    labels, columns = random.integers(2, size=rows), random.integers(2, words, size=(rows, 20), dtype=np.int32)
    columns[:, 0], columns[0, 1] = labels, words - 1
    places = np.repeat(np.arange(rows, dtype=np.int32), 20), columns.ravel()
    return scipy.sparse.csr_matrix((np.ones(columns.size), places), shape=(rows, words)), labels


def test_a_matrix_of_tf_idf_size_scores_as_in_scikit_learn_and_dense_algorithms_are_skipped():
    X, y = documents(10_000, 130_000)
    settings = {"algorithms": ["words", "lda"], "algorithm": RAW, "datasets": {"text": (X, y)}, "splits": 1}
    words, lda = (row for _, row in suite.run(**settings).iterrows())
    split = suite.split_of(words, **settings)
    assert scipy.sparse.issparse(split.X_train) and words["n_features"] == 130_000
    model = MultinomialNB().fit(X[split.train_rows], y[split.train_rows])
    assert words["accuracy"] == model.score(X[split.test_rows], y[split.test_rows])
    assert lda["status"] == "skipped" and "raw = true" in lda["reason"]


@pytest.mark.parametrize("others", [[], ["naive_bayes"]])
def test_a_libsvm_file_stays_sparse_and_its_copies_on_one_side(tmp_path, others):
    X, y = documents(100, 300)
    X, y = scipy.sparse.vstack([X, X], "csr"), np.tile(y, 2)
    dump_svmlight_file(X, y, str(tmp_path / "text.svm"))
    dataset = {"text": {"path": str(tmp_path / "text.svm"), "target": 0}}
    plan = open_study(load_study(None, algorithms=["words", *others], algorithm=RAW, dataset=dataset))
    split = plan.split(plan.trials[0])
    assert (split.X_train != X[split.train_rows]).nnz == 0
    assert not set(split.train_rows % 100) & set(split.test_rows % 100)
    assert not any(trial.skip for trial in plan.trials)

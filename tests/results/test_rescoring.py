from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

import suite
from suite.results.rescoring import ranked_by
from suite.results.schema import Run
from suite.worker.errors import InputError

FORMAT_1 = Path(__file__).parent / "format_1" / "run"


def test_format_1_gains_the_new_metrics():
    run = ranked_by(suite.load(FORMAT_1), "f1_macro")
    for row in run.rows.query("status == 'ok'").itertuples():
        arrays = run.arrays[row.key]
        labels, scores = arrays["labels"], arrays.get("probabilities", arrays.get("decisions"))
        assert row.mcc == pytest.approx(metrics.matthews_corrcoef(labels, arrays["predicted"]))
        assert row.f1_macro == pytest.approx(metrics.f1_score(labels, arrays["predicted"], average="macro"))
        assert row.average_precision == pytest.approx(metrics.average_precision_score(np.eye(3)[labels], scores))


def test_format_1_shows_no_training_score_under_another_metric():
    run = suite.load(FORMAT_1)
    assert ranked_by(run, "mcc").rows["train_score"].isna().all()
    assert run.facts.parts["main"].metric == "balanced_accuracy"
    assert ranked_by(run, "balanced_accuracy").rows["train_score"].notna().sum() == 10


def test_a_search_keeps_its_choice_and_says_what_it_maximized(tmp_path):
    keys = {"algorithm": {"knn": {"grid": {"n_neighbors": [1, 5]}}}, "datasets": ["wine"], "extras": ["importance"]}
    suite.run(**keys, splits=1, inner_splits=2, out=tmp_path, workers=1, report=False)
    before = suite.load(tmp_path)
    after = ranked_by(before, "roc_auc")
    (key,) = before.rows["key"]
    assert (after.facts.parts["main"].metric, after.facts.parts["main"].tuned_by) == ("auc", "balanced_accuracy")
    assert after.rows["best_params"].equals(before.rows["best_params"])
    assert before.rows["cv_score"].notna().all() and after.rows["cv_score"].isna().all()
    assert "importance" in before.arrays[key] and "importance" not in after.arrays[key]


def test_a_function_scores_a_stored_run():
    def misses(y_true, y_pred):
        return np.sum((y_true == "class_0") & (y_pred != "class_0"))

    run = ranked_by(suite.load(FORMAT_1), metrics.make_scorer(misses, greater_is_better=False))
    arrays = run.arrays[run.rows["key"][0]]
    assert run.rows["misses"][0] == np.sum((arrays["labels"] == 0) & (arrays["predicted"] != 0)) > 0
    assert not run.facts.metric("misses").higher_is_better


@pytest.mark.parametrize(
    ("metric", "message"), [("mmc", "Did you mean 'mcc'"), ("jaccard", "cannot score wine"), (3, "must be a name")]
)
def test_bad_metrics_are_refused(metric, message):
    with pytest.raises(InputError, match=message):
        ranked_by(suite.load(FORMAT_1), metric)


def test_results_without_predictions_cannot_gain_a_metric():
    run = suite.load(FORMAT_1)
    with pytest.raises(InputError, match="no predictions"):
        ranked_by(Run(run.rows, run.facts), "f1_macro")

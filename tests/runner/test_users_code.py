import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier

import suite

MODEL = (
    "from sklearn.dummy import DummyClassifier\ndef make(): return DummyClassifier(strategy='constant', constant={})"
)
STUDY = 'datasets = ["breast_cancer"]\nsplits = 1\nalgorithm.mine.estimator = "{}:make"'


def recall(folder):
    """1 if the model always answers 0, the positive class, and 0 if it answers 1."""
    return suite.run(folder / "study.toml", out=folder / "out", report=False)["recall"].item()


def test_two_studies_with_modules_of_one_name_each_run_their_own(tmp_path):
    for answer in (0, 1):
        (tmp_path / f"{answer}").mkdir()
        (tmp_path / f"{answer}" / "same_name.py").write_text(MODEL.format(answer))
        (tmp_path / f"{answer}" / "study.toml").write_text(STUDY.format("same_name"))
    assert [recall(tmp_path / name) for name in "010"] == [1, 0, 1]


def test_an_edit_is_seen_in_a_module_named_like_one_of_pythons(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY.format("tabnanny"))
    for answer in ("0", "(1)"):
        (tmp_path / "tabnanny.py").write_text(MODEL.format(answer))
        assert recall(tmp_path) == (answer == "0")


def test_a_factory_that_hands_out_one_object_carries_nothing_between_folds():
    random, shared = np.random.default_rng(0), RandomForestClassifier(10, warm_start=True)
    noise = random.normal(size=(200, 4)), random.integers(2, size=200)
    rows = suite.run(algorithms={"forest": lambda: shared}, datasets={"noise": noise}, workers=1)
    assert rows["accuracy"].mean() < 0.6


@pytest.mark.parametrize("labels", [(1, 2), ("b", "a")])
def test_parameters_that_name_a_label_mean_that_label(labels):
    data = np.random.default_rng(0).normal(size=(200, 2)), np.repeat(labels, [50, 150])
    weights = [{labels[1]: 1000}, {labels[0]: 1000}]
    algorithm = {
        "constant": {"estimator": DummyClassifier(strategy="constant", constant=labels[0])},
        "weighted": {"estimator": "logistic", "params": {"class_weight": weights[1]}},
        "tuned": {"estimator": "logistic", "grid": {"class_weight": weights}},
    }
    assert set(suite.run(algorithm=algorithm, datasets={"t": data}, metric="recall")["recall"]) == {1}


def test_python_values_stand_for_a_study_files():
    algorithm = {"tree": {"grid": {"max_depth": range(1, 3), "min_samples_leaf": np.arange(1, 3)}}}
    rows = suite.run(algorithm=algorithm, datasets="wine", dimensions=2, samples=np.array([40]), splits=np.int64(2))
    assert rows[["n_features", "n_samples"]].to_numpy().tolist() == [[2, 40]] * 2
    with pytest.raises(suite.InputError, match="a dict from a name to an estimator"):
        suite.run(algorithms=[3])

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline

import suite
from suite.study.load import load_study
from suite.study.plan import open_study
from suite.worker.algorithms.softmax_network import SoftmaxNetwork

PAPER_DATA = Path(__file__).parents[3] / "shared" / "data" / "papers"

STUDY = """
algorithms = ["knn", "tree"]
datasets = ["noisy"]
dimensions = [2]
samples = [200]
splits = 2
extras = []
params_from = "search"
algorithm.knn.grid = { n_neighbors = [3, 150] }

[part.search]
splits = 1

[part.curve]
algorithms = ["knn"]
params_from = "search"
algorithm.knn.vary = { p = [1, 2] }

[full]
part.search.samples = [5000]
"""


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY, encoding="utf-8-sig")
    return tmp_path / "study.toml"


def test_parts_take_the_parameters_that_a_search_chose(study):
    rows = suite.run(study).query("algorithm == 'knn' and split == 0")
    assert [(row.part, json.loads(row.params)) for row in rows.itertuples()] == [
        ("main", {"n_neighbors": 3}),
        ("search", {}),
        ("curve", {"n_neighbors": 3, "p": 1}),
        ("curve", {"n_neighbors": 3, "p": 2}),
    ]
    assert rows["accuracy"].iloc[0] == rows["accuracy"].iloc[1]


def test_options_hold_for_every_part_and_names_only_narrow(study):
    loaded = load_study(study, algorithms=["tree"], splits=4)
    assert {name: (part.algorithms, part.splits) for name, part in loaded.part.items()} == {"search": (["tree"], 4)}


def test_parts_can_be_given_in_python():
    rows = suite.run(algorithms=["lda"], datasets=["wine"], part={"two": {"splits": 2}})
    assert rows["part"].tolist() == ["main"] * 5 + ["two"] * 2


def test_full_is_laid_over_the_study(study):
    assert [load_study(study, full=full).part["search"].samples for full in (False, True)] == [[200], [5000]]


@pytest.mark.parametrize("name", ["quick", "regression", "odendaal", "dornala", "gahlan", "palma", "jiao"])
def test_every_built_in_study_runs_at_toy_size(name, tmp_path, monkeypatch):
    if name in ("odendaal", "gahlan", "jiao") and not PAPER_DATA.is_dir():
        pytest.skip("the papers' data is not beside the checkout")
    monkeypatch.setenv("CLFBENCH_DATA", str(PAPER_DATA))
    toy = {"samples": [110], "splits": 1, "inner_splits": 2, "budget": 1, "dimensions": [2]}
    small = {
        "odendaal": {"algorithm": {"mlp": {"budget": 1}}},
        "palma": {
            "algorithm": {"mlp": {"params": {"hidden_layer_sizes": [4, 4]}}, "knn": {"grid": {"n_neighbors": [9]}}}
        },
        "gahlan": {"dimensions": None},
        "dornala": {"datasets": ["hypersphere"]},
    }
    rows = suite.run(name, out=tmp_path, **toy | small.get(name, {}))
    assert set(rows["status"]) <= {"ok", "skipped"}
    assert set(rows.query("status == 'ok'")["part"]) == {"main", *load_study(name).part}
    assert (tmp_path / "index.html").stat().st_size > 10_000
    if load_study(name).published:
        verdicts = set(pd.read_csv(tmp_path / "replication.csv")["verdict"])
        assert (verdicts == {"not comparable"}) == (name == "palma")


def test_owners_of_a_papers_real_files_can_name_them(tmp_path):
    random = np.random.default_rng(0)
    for name in ("train", "dev", "eval"):
        labels = random.integers(2, size=100)
        np.savetxt(tmp_path / f"{name}.txt", np.column_stack([labels, random.normal(labels, size=(2, 100)).T]), "%g")
    files = 'path = "train.txt"\ndev = "dev.txt"\ntest = "eval.txt"\ntarget = 0'
    (tmp_path / "real.toml").write_text(f'extends = "palma"\n[dataset.2d]\n{files}')
    small = {"knn": {"grid": {"n_neighbors": [9]}}}
    suite.run(tmp_path / "real.toml", algorithms=["knn"], datasets=["2d"], algorithm=small, out=tmp_path / "out")
    assert set(pd.read_csv(tmp_path / "out" / "replication.csv")["verdict"]) <= {"replicates", "differs"}


@pytest.mark.parametrize("search", [{"splits": 1}, {"splits": 3}, {"seed": 1}, {}])
def test_no_trial_is_tested_on_rows_that_its_search_saw(search):
    grid = {"knn": {"grid": {"n_neighbors": [1, 9]}}}
    study = load_study(None, datasets=["wine"], algorithm=grid, params_from="s", part={"s": search}, samples=[50, 500])
    plan = open_study(study)
    takers = [number for number, trial in enumerate(plan.trials) if trial.part == "main"]
    assert sorted(plan.searches) == takers and len(takers) == 10
    for number, origin in plan.searches.items():
        assert not set(plan.split(plan.trials[number]).test_rows) & set(plan.split(plan.trials[origin]).train_rows)
    assert ("s for main" in plan.parts) == bool(search)


def test_a_choice_that_is_an_object_is_carried_over():
    models = [DummyClassifier(), LinearDiscriminantAnalysis()]
    algorithm = {"chosen": {"estimator": Pipeline([("model", DummyClassifier())]), "grid": {"model": models}}}
    rows = suite.run(algorithm=algorithm, datasets=["wine"], splits=2, params_from="s", part={"s": {"splits": 1}})
    assert rows.query("part == 'main'")["accuracy"].min() > 0.9


def test_choosing_datasets_can_leave_out_a_part_that_others_take_parameters_from():
    searches = {name: {"datasets": [name], "splits": 1} for name in ("noisy", "hyperplane")}
    grid = {"knn": {"grid": {"n_neighbors": [1, 9]}}}
    study = load_study(None, datasets=["noisy"], algorithm=grid, params_from=list(searches), part=searches)
    plan = open_study(study)
    assert list(plan.parts) == ["main", "noisy"]
    assert [plan.trials[search].part for search in plan.searches.values()] == ["noisy"] * 5


def test_a_parts_params_replace_the_top_levels_and_other_keys_are_inherited(tmp_path):
    (tmp_path / "study.toml").write_text("""
datasets = ["wine"]
algorithm.knn = { params = { n_neighbors = 3, p = 1 }, scale = false }
part.wide.algorithm.knn.params = { n_neighbors = 9 }
""")
    knn = load_study(tmp_path / "study.toml").part["wide"].algorithm["knn"]
    assert (knn.params, knn.scale) == ({"n_neighbors": 9}, False)


def test_a_study_gets_a_networks_loss_by_epoch(tmp_path):
    network = SoftmaxNetwork((16, 8), learning_rate_init=0.05, random_state=0, max_iter=10)
    study = {"algorithms": {"network": network}, "datasets": ["wine"], "splits": 1, "extras": ["epochs"]}
    rows = suite.run(**study, out=tmp_path, report=False, workers=1)
    training_loss = suite.load(tmp_path).arrays[rows["key"].item()]["epochs"][:, 0]
    assert len(training_loss) == 10
    assert training_loss[-1] < training_loss[0] / 2

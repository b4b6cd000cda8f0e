from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import suite
from suite.report import write_report
from suite.results.schema import MAIN, PartFacts

AWKWARD = ["<script>alert(1)</script>", "a|b", "$x_1$", "50%", "=1+1"]

STUDY = """
title = "<script>alert(1)</script> & $x_1$"
notes = ["# 50% *of* [it](x)"]
algorithms = ["_tree|$x_1$", "=1+1", "majority"]
datasets = ["<i>50%"]
splits = 3
inner_splits = 2
extras = ["train", "importance"]
algorithm."_tree|$x_1$" = { estimator = "tree", grid = { max_depth = [1, 3] } }
algorithm."=1+1" = { estimator = "naive_bayes" }
dataset."<i>50%" = { path = "table.csv", target = "label" }
dataset.blobs = { source = "gaussians", dev_rows = 50 }

[[published]]
dataset = "<i>50%"
algorithm = "=1+1"
scores = { accuracy = 0.01, fit_seconds = 2.0 }
params = { var_smoothing = 0.5 }

[part.sizes]
algorithms = ["lda"]
samples = [30, 60]

[part.depth]
algorithms = ["tree"]
algorithm.tree.vary = { max_depth = [1, 2], criterion = ["gini", "entropy"] }

[part.inside]
algorithms = ["adaboost", "mlp"]
datasets = ["blobs"]
dimensions = [2]
samples = [40]
splits = 1
extras = ["epochs", "stages", "boundary"]
algorithm.adaboost.params = { n_estimators = 3 }
algorithm.mlp.params = { max_iter = 3, hidden_layer_sizes = [4] }

[part.errors]
algorithms = ["lda", "naive_bayes"]
datasets = ["blobs"]
dimensions = [2]
samples = [40]
metric = "cross_entropy"
extras = ["train"]
"""


@pytest.fixture(scope="session")
def awkward():
    return AWKWARD


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """A real run with a part of every kind, in which every name is awkward."""
    folder, random = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    labels = np.arange(120) % len(AWKWARD)
    table = pd.DataFrame(random.normal(size=(120, len(AWKWARD))) + labels[:, None] / 2, columns=AWKWARD)
    table.assign(label=np.array(AWKWARD)[labels], **{"@same": 1}).to_csv(folder / "table.csv", index=False)
    (folder / "study.toml").write_text(STUDY)
    suite.run(folder / "study.toml", out=folder / "out", report=False, workers=1)
    return suite.load(folder / "out")


@pytest.fixture(scope="session")
def report(run, tmp_path_factory):
    return write_report(run, tmp_path_factory.mktemp("report")).parent


@pytest.fixture
def bare(run):
    """That run's main part alone, without predictions or distributions, so that it draws little."""
    facts = type(run.facts)(name="bare", parts={MAIN: PartFacts()})
    return replace(run, rows=run.rows[run.rows["part"] == MAIN], facts=facts, arrays={})

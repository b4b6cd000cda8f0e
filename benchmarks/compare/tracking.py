"""Tracking with asv: what it costs, and what the report finds in its histories."""

import itertools
import json
import os
import pickle
import re
import shutil
from contextlib import suppress

import numpy as np
import pandas as pd
from asv.results import iter_results

import suite
from benchmarks.compare.commits import MODELS, TWO_DATASETS, tracked
from benchmarks.compare.harness import ROOT, asv, commit, main, show
from benchmarks.grid import PARAMS, STUDY
from suite.history.review import review
from suite.results import asv as asv_results
from suite.results.schema import CALL_TIMES, CASE, COLUMNS, HISTORY, Run, RunFacts, frame

USUAL = """
import pickle

from sklearn.base import clone
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score


class Usual:
    params = [{names!r}]
    timeout = 600

    def setup(self, case):
        with open({folder!r} + "/" + case, "rb") as file:
            model, self.X, self.y, self.X_test, self.y_test, self.positive = pickle.load(file)
        self.fresh, self.model = clone(model), model.fit(self.X, self.y)

    def time_fit(self, case):
        self.fresh.fit(self.X, self.y)

    def time_predict(self, case):
        self.model.predict(self.X_test)

    def peakmem_fit(self, case):
        self.fresh.fit(self.X, self.y)

    def track_accuracy_error(self, case):
        return 1 - accuracy_score(self.y_test, self.model.predict(self.X_test))

    def track_f1_error(self, case):
        how = dict(average="macro") if self.positive == "macro" else dict(pos_label=self.positive)
        return 1 - f1_score(self.y_test, self.model.predict(self.X_test), **how)

    def track_auc_error(self, case):
        if hasattr(self.model, "predict_proba"):
            scores = self.model.predict_proba(self.X_test)
            scores = scores[:, 1] if scores.shape[1] == 2 else scores
        else:
            scores = self.model.decision_function(self.X_test)
        truth = self.y_test if scores.ndim == 1 else self.y_test[:, None] == self.model.classes_
        return 1 - roc_auc_score(truth, scores)
"""


def asv_run(folder, conf, *words):
    """Seconds, timing samples and the sum of all errors."""
    conf = {"version": 1, "repo": str(ROOT), "branches": ["HEAD"], "environment_type": "existing", **conf}
    (folder / "asv.conf.json").write_text(json.dumps(conf))
    env = os.environ | {"HOME": str(folder), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    env.pop("PYTHONDONTWRITEBYTECODE", None)

    asv("machine", "--yes", folder=folder, env=env)
    done = asv("run", "-e", "--set-commit-hash", "HEAD", "--record-samples", *words, folder=folder, env=env)
    samples, errors = 0, 0
    (results,) = iter_results(str(folder / "results"))
    for name in results.get_all_result_keys():
        params = results.get_result_params(name)
        if ".time_" in name:
            samples += sum(len(each or []) for each in results.get_result_samples(name, params))
        if name.endswith("_error"):
            errors += sum(value for value in results.get_result_value(name, params) if value == value)
    return done.seconds, samples, errors


def ours(folder, cases):
    shutil.copytree(ROOT / "benchmarks", folder / "benchmarks")
    pattern = "classifiers.*(" + "|".join(re.escape(repr(case)) for case in cases) + ")"
    launch = json.loads((ROOT / "asv.conf.json").read_text())["launch_method"]
    return asv_run(folder, {"launch_method": launch}, "--bench", pattern, "--attribute", "repeat=10")


def usual(folder, cases):
    names = ["-".join(map(str, case)) for case in cases]
    for name, (case, model) in zip(names, cases.items(), strict=True):
        row = dict(zip(["algorithm", "dataset", "n_features", "n_samples"], case, strict=True))
        split = suite.split_of(row | {"part": "main", "split": 0}, **STUDY)
        data = split.X_train, split.y_train, split.X_test, split.y_test, split.average
        (folder / name).write_bytes(pickle.dumps((model, *data)))
    (folder / "benchmarks").mkdir()
    (folder / "benchmarks/__init__.py").touch()
    (folder / "benchmarks/usual.py").write_text(USUAL.format(names=names, folder=str(folder)))
    return asv_run(folder, {})


def speed(options):
    """`asv run` on every sixth tracked case, beside the same measurements written the usual way.

    The usual way keeps asv's defaults, which take 10 timing samples, so ours is given 10 too. It is handed its data and
    estimators ready-made. Both run in this environment.
    """
    models = {}
    for case in itertools.product(*PARAMS):
        with suppress(NotImplementedError):  # The dataset is too small for it.
            models[case], _ = suite.load_case(STUDY, *case)
    cases = dict(list(models.items())[:1] if options.toy else list(models.items())[::6])
    rows = []
    for way in (ours, usual):
        folder = options.work / way.__name__
        folder.mkdir()
        rows.append([way.__name__, len(cases), *way(folder, cases)])
    show(rows, ["Way", "Cases", "Seconds", "Timing samples", "Sum of errors"], ["", "", ".1f", "", ".9f"])
    print(f"{rows[1][2] / rows[0][2]:.1f}× as fast\n")


BLOCK = 3
"""Runs that stay together in a simulated history, so that the machine's slow and fast spells stay in it."""


def runs_of_one_commit(count):
    with tracked(TWO_DATASETS + "".join(MODELS)) as folder:
        for _ in range(count):
            as_a_new_commit = ["-E", "existing", "--set-commit-hash", commit(folder)]
            asv("run", *as_a_new_commit, "--bench", "time_|accuracy|memory", folder=folder)
        rows = asv_results.read(folder / ".asv/results").rows
    return rows[[*CASE, "place", "accuracy", "memory_bytes", *CALL_TIMES]]


def changes(runs, length, random, slowdown=0.0, loss=0.0, step=False):
    """What the report finds when one algorithm gets worse, evenly from the first commit to the last or all at once."""
    starts = random.integers(len(runs) - BLOCK + 1, size=length)
    order, rows = (starts[:, None] + np.arange(BLOCK)).ravel()[:length], []
    worse, at = random.choice(["Forest", "AdaBoost", "MLP"]), random.integers(3, length - 2)
    for place, run in enumerate(order):
        share = float(place >= at) if step else place / (length - 1)
        for row in runs[run]:
            row = row | {"commit": f"c{place}", "place": place, "split": 0, "status": "ok", "varied": ""}
            if row["algorithm"] == worse:
                row |= {"fit_seconds": row["fit_seconds"] * (1 + slowdown) ** share}
                row |= {"accuracy": row["accuracy"] - loss * share}
            rows.append(row)
    found = (change for one in review(Run(frame(rows, COLUMNS | HISTORY), RunFacts(name=""))) for change in one.changes)
    return worse, [change for change in found if change.shape in ("step", "drift")]


def history(options):
    """How often the report finds a drift or a step in 200 histories, and how often something in a flat one.

    asv first measures one commit 40 times, for this machine's own noise. Each history is blocks of those runs.
    """
    kept = options.noise and options.noise / "noise.csv"
    noise = pd.read_csv(kept) if kept and kept.exists() else runs_of_one_commit(BLOCK if options.toy else 40)
    if kept:
        noise.to_csv(kept, index=False)
    runs, random = [rows.to_dict("records") for _, rows in noise.groupby("place")], np.random.default_rng(0)
    spread = np.log(noise.set_index(["dataset", "algorithm"])["fit_seconds"]).groupby(level=[0, 1]).std().median()
    print(f"A fit time's standard deviation over {len(runs)} runs of one commit: {spread:.1%}\n")

    def is_found(length, measure, **fault):
        worse, found = changes(runs, length, random, **fault)
        return (worse, measure, "worse") in {(change.name, change.measure, change.kind) for change in found}

    table, histories = [], range(options.rounds_or(200))
    for length in (12, 30):
        flat = np.mean([bool(changes(runs, length, random)[1]) for _ in histories])
        time_drift = np.mean([is_found(length, "fit_seconds", slowdown=0.3) for _ in histories])
        score_drift = np.mean([is_found(length, "accuracy", loss=0.03) for _ in histories])
        step = np.mean([is_found(length, "fit_seconds", slowdown=0.3, step=True) for _ in histories])
        table.append([length, flat, time_drift, score_drift, step])
    header = ["Commits", "Flat, with a finding", "30% drift in time", "0.03 drift in score", "30% step in time"]
    show(table, header, ["g", *[".1%"] * 4])


if __name__ == "__main__":
    main(__doc__, [speed, history], noise="a folder to keep history's runs of asv in, or to take them from")

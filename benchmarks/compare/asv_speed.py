"""`asv run` on every sixth tracked case, beside the same measurements written the usual way.

The usual way keeps asv's defaults, which take 10 timing samples, so ours is given 10 too. It is handed its data and
estimators ready-made. Both run in this environment. An argument sets another stride.
"""

import itertools
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from asv.results import iter_results
from tabulate import tabulate

from benchmarks.grid import PARAMS, STUDY
from suite.study.load import load_study
from suite.study.plan import make_plan
from suite.worker.recipe import build

ROOT = Path(__file__).parents[2]
PLAN = make_plan(load_study(None, **STUDY))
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


def asv_run(folder, conf, *options):
    """Seconds, timing samples and the sum of all errors."""
    conf = {"version": 1, "repo": str(ROOT), "branches": ["HEAD"], "environment_type": "existing", **conf}
    (folder / "asv.conf.json").write_text(json.dumps(conf))
    env = os.environ | {"HOME": str(folder), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    env.pop("PYTHONDONTWRITEBYTECODE", None)

    def asv(*arguments):
        done = subprocess.run([sys.executable, "-m", "asv", *arguments], cwd=folder, env=env, capture_output=True)
        if done.returncode:
            sys.exit(done.stdout.decode() + done.stderr.decode())

    asv("machine", "--yes")
    start = time.perf_counter()
    asv("run", "-e", "--set-commit-hash", "HEAD", "--record-samples", *options)
    seconds, samples, errors = time.perf_counter() - start, 0, 0
    (results,) = iter_results(str(folder / "results"))
    for name in results.get_all_result_keys():
        params = results.get_result_params(name)
        if ".time_" in name:
            samples += sum(len(each or []) for each in results.get_result_samples(name, params))
        if name.endswith("_error"):
            errors += sum(value for value in results.get_result_value(name, params) if value == value)
    return seconds, samples, errors


def ours(folder, cases):
    shutil.copytree(ROOT / "benchmarks", folder / "benchmarks")
    pattern = "classifiers.*(" + "|".join(re.escape(repr(case)) for case in cases) + ")"
    launch = json.loads((ROOT / "asv.conf.json").read_text())["launch_method"]
    return asv_run(folder, {"launch_method": launch}, "--bench", pattern, "--attribute", "repeat=10")


def usual(folder, cases):
    names = ["-".join(map(str, case)) for case in cases]
    for name, trial in zip(names, cases.values(), strict=True):
        split = PLAN.split(trial)
        data = split.X_train, split.y_train, split.X_test, split.y_test, split.average
        (folder / name).write_bytes(pickle.dumps((build(trial.recipe, split.seed), *data)))
    (folder / "benchmarks").mkdir()
    (folder / "benchmarks/__init__.py").touch()
    (folder / "benchmarks/usual.py").write_text(USUAL.format(names=names, folder=str(folder)))
    return asv_run(folder, {})


def main(stride=6):
    trials = {(one.algorithm, one.dataset, one.n_features, one.n_samples): one for one in PLAN.trials if one.split == 0}
    running = [case for case in itertools.product(*PARAMS) if case in trials]
    cases = {case: trials[case] for case in running[::stride]}
    rows = []
    for way in (ours, usual):
        with tempfile.TemporaryDirectory() as folder:
            rows.append([way.__name__, len(cases), *way(Path(folder), cases)])
    print(
        tabulate(
            rows, ["way", "cases", "seconds", "timing samples", "sum of errors"], floatfmt=["", "", ".1f", "", ".9f"]
        )
    )
    print(f"\n{rows[1][2] / rows[0][2]:.1f}× as fast")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

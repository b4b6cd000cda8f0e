import pytest

BAD = """
import ctypes, os, signal, subprocess, sys, time, warnings
from pathlib import Path

import numpy as np
from sklearn.dummy import DummyClassifier


class Bad(DummyClassifier):
    def __init__(self, fault=""):
        super().__init__()
        self.fault = fault

    def fit(self, X, y):
        match self.fault:
            case "raises":
                raise RuntimeError("no\\ngood")
            case "exits":
                sys.exit(3)
            case "vanishes":
                os._exit(4)
            case "crashes":
                ctypes.string_at(0)
            case "hangs":
                child = subprocess.Popen(["sleep", "600"])
                with Path(__file__).with_name("pids").open("a") as pids:
                    pids.write(f"{os.getpid()} {child.pid} ")
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
                ctypes.PyDLL(None).sleep(600)
            case "hoards":
                self.hoard = np.ones(50_000_000)
                time.sleep(600)
            case "borrows":
                held = np.ones(19_000_000)
                time.sleep(0.6)
            case "floods":
                print("noise" * 2_000_000)
                os.write(2, b"noise" * 2_000_000)
            case "warns":
                warnings.warn("not converged")
            case "dawdles":
                time.sleep(0.1)
        return super().fit(X, y)

    def predict(self, X):
        wrong = {"nan_labels": np.full(len(X), np.nan), "shape": np.zeros(3), "strangers": np.full(len(X), 7)}
        return wrong.get(self.fault, super().predict(X))

    def predict_proba(self, X):
        return super().predict_proba(X) * (np.nan if self.fault == "nan_scores" else 1)
"""


@pytest.fixture
def bad_study(tmp_path):
    """Writes a study of good algorithms beside estimators with the given faults."""

    def write(faults, settings=""):
        (tmp_path / "bad_estimators.py").write_text(BAD)
        tables = [f'{name} = {{ estimator = "bad_estimators:Bad", params.fault = "{name}" }}' for name in faults]
        head = f'algorithms = {["knn", "tree", *faults]}\ndatasets = ["noisy"]\nextras = []\n{settings}\n[algorithm]'
        (tmp_path / "study.toml").write_text("\n".join([head, *tables]))
        return tmp_path / "study.toml"

    return write

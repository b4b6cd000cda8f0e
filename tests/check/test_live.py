"""Whole checks, with real interpreters on each side. Each test names its modules apart, since the plan imports them."""

import sys
import zipfile

import pytest

import suite
from suite.errors import InputError

HEAD = 'datasets = ["gaussians"]\ndimensions = [2]\nsamples = [100]\nsplits = 2\n'
MODELS = """
import ctypes, os, time
import numpy as np
from {knobs} import CHANGED

class Good:
    def __init__(self, flip=False):
        self.flip = flip

    def fit(self, X, y):
        self.means = np.array([X[y == c].mean(0) for c in (0, 1)])
        if CHANGED:
            self.misbehave()
        return self

    def misbehave(self): ...

    def predict(self, X):
        return ((X[:, None] - self.means) ** 2).sum(-1).argmin(1) ^ self.flip

class Wrong(Good):
    def misbehave(self): self.flip = True
class Raises(Good):
    def misbehave(self): raise ValueError("no")
class Exits(Good):
    def misbehave(self): os._exit(3)
class Crashes(Good):
    def misbehave(self): ctypes.string_at(0)
class Hangs(Good):
    def misbehave(self): time.sleep(100)
class Floods(Good):
    def misbehave(self): print("x" * 10**7)
class Shapeless(Good):
    def misbehave(self): self.predict = lambda X: np.zeros(3)
class Never(Good):
    def fit(self, X, y): raise ValueError("never")
class Sleeps(Good):
    def misbehave(self): time.sleep(0.03)
class Delegates(Good):
    def misbehave(self): os.system("sleep 0.03")
class Hoards(Good):
    def misbehave(self): self.hoard = np.ones(2 * 10**6)
"""


def define(module, *names):
    return "".join(f'[algorithm.{name}]\nestimator = "{module}:{name}"\n' for name in names)


def found(checked, measure):
    return {f.case.algorithm: f for f in checked.findings if f.measure == measure}


def verdicts(checked, measure="accuracy"):
    return {name: finding.verdict for name, finding in found(checked, measure).items()}


def test_a_commit_runs_its_own_code_and_definitions_and_bad_estimators_cost_only_their_rows(repository):
    names = ["Wrong", "Raises", "Exits", "Crashes", "Hangs", "Floods", "Shapeless", "Never", "Good"]
    study = f"{HEAD}timeout = 1\n{define('flat', *names)}"
    tuned = '[algorithm.Redefined]\nestimator = "flat:Good"\nparams = { flip = %s }\n'
    files = {"flat.py": MODELS.format(knobs="flat_knobs"), "flat_knobs.py": "CHANGED = False"}
    repository.commit(files | {"clfbench.toml": study + tuned % "true", ".gitignore": "__pycache__"})
    repository.write({"flat_knobs.py": "CHANGED = True", "flat_new.py": "from flat import Good as Added"})
    repository.write({"clfbench.toml": study + tuned % "false" + define("flat_new", "Added")})
    before = repository.git("status", "--porcelain")

    checked = repository.check(scores_only=True)

    broken = dict.fromkeys(["Raises", "Exits", "Crashes", "Hangs", "Shapeless"], "broken")
    others = {"Wrong": "worse", "Floods": "same", "Good": "same", "Redefined": "better", "Added": "new"}
    assert verdicts(checked) == broken | others
    notes = {name: finding.note for name, finding in found(checked, "accuracy").items()}
    assert "exit code 3" in notes["Exits"] and "signal 11" in notes["Crashes"] and "time limit" in notes["Hangs"]
    assert found(checked, "status")["Never"].note == "fails on both sides: ValueError: never"
    assert (found(checked, "f1")["Wrong"].changed, found(checked, "f1")["Good"].changed) == (4000, 0)
    assert (checked.exit_code, checked.rows[0][0]) == (1, "broken")
    assert repository.git("status", "--porcelain") == before


def test_sleeping_child_processes_and_memory_are_caught_in_a_src_layout(repository, monkeypatch):
    study = HEAD + define("packaged.models", "Good", "Sleeps", "Delegates", "Hoards")
    study += "[check]\ntime_floor_ms = 10\n[check.algorithm.Hoards]\ntime = 1e6\n"
    files = {"__init__.py": "", "models.py": MODELS.format(knobs=".knobs"), "knobs.py": "CHANGED = False"}
    repository.commit({f"src/packaged/{name}": text for name, text in files.items()} | {"clfbench.toml": study})
    repository.write({"src/packaged/knobs.py": "CHANGED = True"})
    monkeypatch.syspath_prepend(repository.folder / "src")
    monkeypatch.setenv("PYTHONPATH", str(repository.folder / "src"))

    checked = repository.check()

    assert {"Good": "same", "Sleeps": "worse", "Delegates": "worse"}.items() <= verdicts(checked, "fit_seconds").items()
    if sys.platform == "linux":
        assert [name for name, verdict in verdicts(checked, "memory_bytes").items() if verdict == "worse"] == ["Hoards"]
    assert set(verdicts(checked).values()) == {"same"}
    assert "src/packaged/models.py" in (repository.out / "index.html").read_text()


def test_a_commit_that_reaches_into_the_working_tree_is_refused(repository):
    path = str(repository.folder / "reached.py")
    loader = f"""
import importlib.util, sys
spec = importlib.util.spec_from_file_location("reached", {path!r})
sys.modules["reached"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["reached"])
CHANGED = False
"""
    files = {"reaching.py": MODELS.format(knobs="loader"), "loader.py": loader, "reached.py": ""}
    repository.commit(files | {"clfbench.toml": HEAD + define("reaching", "Good")})
    with pytest.raises(InputError, match=r"imported reached from .* the working tree's code"):
        repository.check(scores_only=True)


def test_the_users_own_dependency_can_be_what_changes(repository, tmp_path, monkeypatch):
    wheel, site = tmp_path / "knoblib-2-py3-none-any.whl", tmp_path / "site"

    def contents(version, changed):
        info = f"knoblib-{version}.dist-info"
        return {
            "knoblib.py": f"CHANGED = {changed}",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: knoblib\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/RECORD": f"knoblib.py,,\n{info}/METADATA,,\n{info}/WHEEL,,\n{info}/RECORD,,\n",
        }

    with zipfile.ZipFile(wheel, "w") as archive:
        for name, text in contents(2, True).items():
            archive.writestr(name, text)
    repository.write({site / name: text for name, text in contents(1, False).items()})
    study = HEAD + define("depending", "Wrong")
    repository.write({"depending.py": MODELS.format(knobs="knoblib"), "clfbench.toml": study})
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("UV_OFFLINE", "1")

    checked = repository.check(f"python:{sys.executable}", f"knoblib @ {wheel.as_uri()}", scores_only=True)

    assert verdicts(checked) == {"Wrong": "worse"}
    assert "The sides differ in: knoblib 1 → 2." in checked.summary


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ("main", "write git:main"),
        ("baseline.json", "not a run's folder"),
        ("git:nowhere", "not a commit"),
        ("git:--all", "not a commit"),
        ("python:/no/such/python", "neither an interpreter"),
        ("clfbench==0.1", "cannot be a requirement"),
        ("clfbench.toml", "not a baseline"),
        (".", "no run.json"),
    ],
)
def test_a_bad_side_is_refused_before_anything_is_written(repository, side, message):
    repository.commit({"clfbench.toml": HEAD})
    with pytest.raises(InputError, match=message):
        repository.check(side)
    assert not repository.out.exists()


@pytest.mark.parametrize("scale", ["true", "false"])
def test_a_commit_sees_the_features_that_a_run_does_and_its_warnings_are_told(repository, scale):
    tables = "[algorithm.knn]\n[algorithm.logistic]\nparams = { max_iter = 1 }"
    study = f'algorithms = ["knn", "svc", "logistic"]\ndatasets = ["wine"]\nsplits = 2\nscale = {scale}\n{tables}'
    repository.commit({"clfbench.toml": study})
    suite.run("clfbench.toml", out="stored", report=False)
    summary = " ".join(repository.check("stored", "git:main").summary)
    assert "No test prediction changed" in summary
    assert "logistic (ConvergenceWarning)" in summary

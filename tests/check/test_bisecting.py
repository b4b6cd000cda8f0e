"""Finding where a regression began, in real repositories and environments."""

import pytest

from suite.worker.errors import InputError
from tests.scratch import CASE, MODELS, define, found, summary

pytestmark = pytest.mark.slow

DIALS = """
import time
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from {source} import *

class First(LinearDiscriminantAnalysis):
    def predict(self, X):
        predicted = super().predict(X)
        predicted[: int(self.share() * len(X))] ^= 1
        return predicted

    def share(self):
        return FIRST

class Second(First):
    def share(self):
        return SECOND
"""


def dials(first=0, second=0):
    return {"dials.py": f"FIRST, SECOND = {first}, {second}"}


@pytest.fixture
def history(scratch):
    """Its tag `start` has two estimators that get a share of their predictions wrong on request."""
    scratch.commit(
        {"models.py": DIALS.format(source="dials"), "clfbench.toml": CASE + define("models", "First", "Second")}
        | dials()
    )
    scratch.git("tag", "start")
    return scratch


def bisected(repository, base="git:start", head=None, measure="accuracy"):
    checked = repository.check(base, head, bisecting=True, scores_only=measure == "accuracy")
    return found(checked, measure)


def test_each_regression_gets_its_own_commit_and_the_working_tree_is_untouched(history):
    history.commit({})
    first = history.commit(dials(0.2), "Spoil the first")
    history.commit({"dials.py": "1 +"})
    history.commit(dials(0.2))
    history.write(dials(0.2, 0.2))
    before = history.git("status", "--porcelain", "--branch", "--ignored")
    verdicts = bisected(history)
    assert (verdicts["First"].first_bad, verdicts["First"].where) == (first, f"{first[:10]} (Spoil the first)")
    assert (verdicts["Second"].first_bad, verdicts["Second"].where) == ("", "uncommitted changes")
    assert {row["first_bad"] for row in history.table("check.csv") if row["algorithm"] == "First"} == {first, ""}
    assert history.git("status", "--porcelain", "--branch", "--ignored") == before


def test_commits_that_do_not_import_leave_a_range_and_small_steps_a_drift(history):
    history.commit(dials(0, 0.008))
    broken = history.commit({"dials.py": "1 +"})
    last = history.commit(dials(0.2, 0.016))
    history.commit(dials(0.2, 0.024))
    verdicts = bisected(history, head="git:main")
    assert (verdicts["First"].first_bad, verdicts["Second"].first_bad) == ("", "")
    assert verdicts["First"].where.startswith(f"one of the 2 steps from {broken[:10]} (Change) to {last[:10]}")
    assert verdicts["Second"].where.startswith("a drift") and f"at git:{last[:10]}" in verdicts["Second"].where


def test_a_merge_is_followed_into_its_branch(history):
    history.git("switch", "-c", "topic")
    culprit = history.commit(dials(0.2))
    history.commit({"notes": "later"})
    history.git("switch", "main")
    history.commit({"other": "meanwhile"})
    history.git("merge", "--no-ff", "-m", "Merge topic", "topic")
    verdict = bisected(history, head="git:main")["First"]
    assert verdict.first_bad == culprit and verdict.where.endswith("(Merge topic)")


def test_a_slower_commit_is_found(scratch):
    study = f"{CASE}{define('flat', 'Sleeps')}[check]\ntime_floor_ms = 10"
    scratch.commit({"flat.py": MODELS.format(knobs="knobs"), "knobs.py": "CHANGED = False", "clfbench.toml": study})
    scratch.commit({})
    culprit = scratch.commit({"knobs.py": "CHANGED = True"})
    scratch.commit({})
    assert bisected(scratch, "git:HEAD~3", "git:HEAD", "fit_seconds")["Sleeps"].first_bad == culprit


def test_a_release_is_found_with_the_default_that_it_changed(scratch):
    good = MODELS.format(knobs="sys").replace(
        "from sys import CHANGED", "from sklearn.base import BaseEstimator\nCHANGED = 0"
    )
    good = good.replace("class Good:", "class Good(BaseEstimator):")
    bad = good.replace("flip=False", "flip=True")
    for version, source in {"1.0": good, "1.1": "import nothing", "1.2": good, "1.10": bad, "2.0": bad}.items():
        scratch.release("shelf", version, source)
    scratch.write({"clfbench.toml": CASE + define("shelf", "Good")})
    verdict = bisected(scratch, "shelf==1.0", "shelf==2.0")["Good"]
    assert (verdict.first_bad, verdict.why) == ("shelf==1.10", "parameters differ: flip: False → True")


@pytest.mark.parametrize("sides", [("old.txt", "requirements.txt"), ("git:HEAD~1", "git:HEAD")])
def test_of_many_moved_pins_the_package_is_named(history, sides):
    for name, changed in {"alpha": "SECOND = 0", "beta": "FIRST = 0.2", "gamma": ""}.items():
        history.release(name, 1, changed.replace("0.2", "0"))
        history.release(name, 3, changed)
    history.release("beta", 2, "FIRST = 0.2")
    pins = "alpha=={0}\nbeta=={0}\ngamma=={0}"
    importing = {"dials.py": "from alpha import *\nfrom beta import *\nimport gamma"}
    history.commit(importing | dict.fromkeys(["old.txt", "requirements.txt"], pins.format(1)))
    history.commit({"requirements.txt": pins.format(3)})
    checked = history.check(*sides, bisecting=True, scores_only=True)
    assert found(checked)["First"].first_bad == "beta==3"
    assert "beta 1 → 3" in summary(checked).splitlines()[-1]


def test_a_stored_side_cannot_be_bisected(history):
    with pytest.raises(InputError, match="two sides that it can build"):
        history.check("python:python3", bisecting=True)


def test_a_later_and_larger_loss_is_named_too(history):
    small, _, large = (history.commit(dials(share)) for share in (0.03, 0.03, 0.4))
    verdict = bisected(history, head="git:main")["First"]
    assert (verdict.first_bad, verdict.where) == (small, f"{small[:10]} (Change), and more at {large[:10]} (Change)")


def test_a_shallow_clone_blames_no_commit(history):
    history.commit(dials(0.2))
    history.write({".git/shallow": history.commit({}) + "\n"})
    verdict = bisected(history, head="git:main")["First"]
    assert verdict.first_bad == "" and "--unshallow" in verdict.where

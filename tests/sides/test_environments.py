"""Checks whose sides differ in their libraries or their builds, in real environments."""

import shutil
import subprocess
import sys
import sysconfig

import pytest

from suite.sides import uv
from suite.sides.building import build_sides
from suite.sides.needs import Needs, of_lines
from suite.sides.side import SideSpec, parse_sides
from suite.worker.errors import InputError
from tests.scratch import CASE, MODELS, define, found, kinds, summary

pytestmark = pytest.mark.slow

DEPENDING = {"models.py": MODELS.format(knobs="knoblib"), "clfbench.toml": CASE + define("models", "Wrong")}
APPLICATION = '[project]\nname = "app"\nversion = "1"\ndependencies = [%s]\n[tool.uv]\npackage = false\n'
PINNING = {
    "requirements.txt": "# by a bot\nknoblib==%s ; python_version >= '3'\n",
    "requirements/prod.txt": "knoblib==%s",
    "pyproject.toml": APPLICATION % '"knoblib==%s"',
    "poetry.lock": '[[package]]\nname = "knoblib"\nversion = "%s"\n[metadata]\nlock-version = "2.0"\n',
    "Pipfile.lock": '{"default": {"knoblib": {"version": "==%s"}}}',
    "pylock.toml": 'lock-version = "1.0"\n[[packages]]\nname = "knoblib"\nversion = "%s"\n',
}


@pytest.fixture
def scratch(scratch):
    for version in (1, 2):
        scratch.release("knoblib", version, f"CHANGED = {version == 2}")
    return scratch


@pytest.mark.parametrize("file", PINNING)
def test_a_commit_that_changes_only_a_pin(scratch, file):
    scratch.commit(DEPENDING | {"pyproject.toml": APPLICATION % '"knoblib"'} | {file: PINNING[file] % 1})
    scratch.write({file: PINNING[file] % 2})
    checked = scratch.check(scores_only=True)
    assert (checked.exit_code, found(checked)["Wrong"].changed) == (1, 4000)
    assert "The sides differ in: knoblib 1 → 2." in summary(checked)


def test_a_commit_that_changes_only_uvs_lock(scratch):
    scratch.commit(DEPENDING | {"pyproject.toml": APPLICATION % '"knoblib"'})
    scratch.lock("--resolution=lowest")
    scratch.commit({})
    scratch.lock("--upgrade")
    checked = scratch.check(scores_only=True)
    assert (checked.exit_code, found(checked)["Wrong"].changed) == (1, 4000)
    assert "The sides differ in: knoblib 1 → 2." in summary(checked)


def test_a_requirements_or_lock_file_is_a_side_under_any_name(scratch):
    scratch.write(DEPENDING | {"pyproject.toml": APPLICATION % '"knoblib==1"', "new.txt": "knoblib==2"})
    scratch.lock().rename("old.lock")
    assert kinds(scratch.check("old.lock", "new.txt", scores_only=True)) == {"Wrong": "worse"}


def test_the_folders_overrides_cannot_replace_a_requested_version_but_its_index_counts(scratch, monkeypatch):
    monkeypatch.delenv("UV_FIND_LINKS")
    settings = '[tool.uv]\noverride-dependencies = ["knoblib==1"]\nfind-links = ["../index"]\n'
    scratch.write(DEPENDING | {"pyproject.toml": settings})
    assert kinds(scratch.check("knoblib==1", "knoblib>1", scores_only=True)) == {"Wrong": "worse"}


def test_an_environment_that_lacks_its_version_is_neither_used_nor_cached(scratch, monkeypatch):
    scratch.release("knoblib", 3, "CHANGED = True")
    scratch.write(DEPENDING)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="knoblib is not installed"):
        patch.setattr(uv, "install", lambda *arguments: None)
        scratch.check("knoblib==1", "knoblib==3", scores_only=True)
    assert kinds(scratch.check("knoblib==1", "knoblib==3", scores_only=True)) == {"Wrong": "worse"}


def test_a_library_that_neither_side_names_is_the_same_on_both(scratch):
    scratch.release("wrapper", 1, "from knoblib import CHANGED", ["knoblib<2"])
    scratch.release("wrapper", 2, "from knoblib import CHANGED", ["knoblib"])
    scratch.write(DEPENDING | {"models.py": MODELS.format(knobs="wrapper")})
    checked = scratch.check("wrapper==1", "wrapper==2", scores_only=True)
    assert kinds(checked) == {"Wrong": "same"}
    assert "The sides differ in: wrapper 1 → 2." in summary(checked)


def test_a_library_that_no_case_imports_is_named_in_the_first_line(scratch):
    scratch.write({"clfbench.toml": f'{CASE}algorithms = ["lda"]'})
    headline = summary(scratch.check("knoblib==1", "knoblib==2", scores_only=True)).splitlines()[0]
    assert "knoblib (imported by no case)" in headline


def test_a_module_that_hides_a_requested_library_is_refused(scratch):
    scratch.write(DEPENDING | {"knoblib.py": "CHANGED = False"})
    with pytest.raises(InputError, match="which hides knoblib"):
        scratch.check("knoblib==1", "knoblib==2", scores_only=True)


@pytest.fixture
def installed_knoblib(scratch, tmp_path, monkeypatch):
    uv.install(sys.executable, Needs(required=("knoblib==1",)), "--target", str(tmp_path / "site"))
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))


def test_an_interpreter_and_a_wheel_are_sides(scratch, installed_knoblib):
    scratch.write(DEPENDING)
    wheel = scratch.release("knoblib", 1, "CHANGED = True")  # The same version, built again.
    checked = scratch.check(f"python:{sys.executable}", f"knoblib @ {wheel.as_uri()}", scores_only=True)
    assert kinds(checked) == {"Wrong": "worse"}


EXTENSION = """
#include <Python.h>
static PyObject *work(PyObject *self, PyObject *arguments) {
    volatile double sum = 0;
    for (long step = 0; step < %d * 2000000L; step++) sum += step;
    Py_RETURN_NONE;
}
static PyMethodDef methods[] = {{"work", work, METH_NOARGS, ""}, {NULL}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_core", "", -1, methods};
PyMODINIT_FUNC PyInit__core(void) { return PyModule_Create(&module); }
"""
FALLING_BACK = """
from sklearn.dummy import DummyClassifier
try:
    from fastlib._core import work
except ImportError:
    def work():
        sum(range(10**7))

class Fast(DummyClassifier):
    def fit(self, X, y):
        work()
        return super().fit(X, y)
"""
COMPILED = {
    "setup.py": "from setuptools import Extension, setup\n"
    'setup(name="fastlib", version="1", packages=["fastlib"], ext_modules=[Extension("fastlib._core", ["core.c"])])',
    "fastlib/__init__.py": FALLING_BACK,
    "core.c": EXTENSION % 1,
    "clfbench.toml": CASE + define("fastlib", "Fast"),
}


@pytest.mark.network
@pytest.mark.skipif(not shutil.which("cc"), reason="it needs a C compiler")
def test_slower_c_code_is_caught_in_a_flat_project_with_a_stale_editable_install(online, tmp_path):
    online.commit(COMPILED)
    # An environment of the user's, with this one's libraries and `pip install -e .`.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    python = tmp_path / "env/bin/python"
    uv.install(python, Needs(), "--editable", str(online.folder))
    [site] = tmp_path.glob("env/lib/*/site-packages")
    (site / "tests.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    assert list(online.folder.glob("fastlib/_core*.so"))
    online.write({"core.c": EXTENSION % 4})

    command = [python, "-m", "suite", "check", "--base", "git:main", "--out", online.out]
    done = subprocess.run(command, capture_output=True, text=True)

    assert done.stdout.startswith("Failed: 1 of 1 case compared (1 worse)."), done.stderr
    [fit] = (row for row in online.table("check.csv") if row["measure"] == "fit_seconds")
    assert fit["verdict"] == "worse"
    assert "native code called by Fast.fit (fastlib)" in fit["why"]


@pytest.mark.network
@pytest.mark.skipif(not shutil.which("cc"), reason="it needs a C compiler")
def test_a_projects_extension_is_built_for_the_sides_python(online):
    online.commit(COMPILED)
    [side] = build_sides([parse_sides("git:main python==3.14", None, online.folder, False)[0]], print)
    script = "from fastlib import _core; print(_core.__file__)"
    assert b"_core.cpython-314" in subprocess.check_output(
        [side.libraries.python, "-c", script], cwd=side.project.built
    )


def test_a_commit_of_clfbench_supplies_its_own_worker_and_cannot_be_a_side_without_one(scratch):
    scratch.commit({"pyproject.toml": '[project]\nname = "clfbench"', "suite/__init__.py": "", "suite/cli.py": ""})
    scratch.commit({"suite/worker/child.py": "theirs"})
    old, new = parse_sides("git:HEAD~1", "git:HEAD", scratch.folder, False)
    with pytest.raises(InputError, match="from before suite/worker/"):
        build_sides([old], print)
    linked = build_sides([new], print)[0].first[0] / "suite"
    assert {path.name for path in linked.iterdir()} == {
        "__init__.py",
        "algorithms.py",
        "metrics.py",
        "search.py",
        "worker",
    }
    assert (linked / "worker/child.py").read_text() == "theirs"


@pytest.mark.network
def test_a_side_that_does_not_build_stops_with_the_builds_own_error(online):
    online.commit(COMPILED | {"setup.py": "raise SystemExit('no Fortran here')"})
    with pytest.raises(InputError, match=r"(?s)git:main .* could not be built.*no Fortran here"):
        online.check()


SAVING = """
import joblib, pandas
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
table = pandas.read_csv("table.csv")
joblib.dump(make_pipeline(SimpleImputer(), LogisticRegression()).fit(table[["a", "b"]], table["y"]), "model.joblib")
"""


@pytest.mark.network
def test_an_upgrade_after_which_a_saved_model_cannot_predict(online):
    rows = (f"{'' if row % 9 == 0 else row * 37 % 11 / 3},{row * 13 % 17 / 7},{row % 2}" for row in range(60))
    study = '[dataset.table]\npath = "table.csv"\ntarget = "y"\n[algorithm.kept]\nsaved = "model.joblib"\n'
    online.write({"table.csv": "\n".join(["a,b,y", *rows]), "clfbench.toml": study})
    [old] = build_sides([SideSpec("old", online.folder, needs=of_lines(["scikit-learn==1.7.2"]))], print)
    subprocess.run([old.libraries.python, "-c", SAVING], check=True)
    checked = online.check("scikit-learn==1.7.2", "scikit-learn==1.8.0", scores_only=True)
    assert (checked.exit_code, kinds(checked)) == (1, {"kept": "broken"})
    assert "SimpleImputer" in found(checked)["kept"].note


POLARS = """
import polars
from sklearn.dummy import DummyClassifier

def totals():
    rows = polars.DataFrame({"key": [1, 2, 3] * 2000, "value": range(6000)})
    return rows.lazy().group_by("key").sum().sort("key").collect()

TOTALS = totals()

class Threaded(DummyClassifier):
    def fit(self, X, y):
        totals()
        return super().fit(X, y)
"""


@pytest.mark.network
def test_a_module_that_uses_polars_at_import_is_scored_and_timed(online):
    study = f"{CASE}timeout = 20\n{define('threaded', 'Threaded')}[check]\ntime_floor_ms = 1000\nmemory_floor_mb = 500"
    online.commit({"threaded.py": POLARS, "requirements.txt": "polars", "clfbench.toml": study})
    checked = online.check()
    assert (checked.exit_code, kinds(checked), kinds(checked, "fit_seconds")) == (0, *[{"Threaded": "same"}] * 2)


def test_a_wider_range_is_checked_with_the_release_that_it_lets_in(scratch, installed_knoblib):
    scratch.commit(DEPENDING | {"requirements.txt": "knoblib<2"})
    scratch.write({"requirements.txt": "knoblib<3"})
    assert kinds(scratch.check(scores_only=True)) == {"Wrong": "worse"}


def test_a_changed_address_is_installed_though_nothing_requires_it(scratch, installed_knoblib):
    pins = [f"knoblib @ {wheel.as_uri()}" for wheel in sorted(scratch.index.iterdir())]
    scratch.commit(DEPENDING | {"requirements/prod.txt": pins[0]})
    scratch.write({"requirements/prod.txt": pins[1]})
    assert kinds(scratch.check(scores_only=True)) == {"Wrong": "worse"}


def test_a_library_may_stand_one_of_its_modules_in_for_another(scratch):
    aliasing = "import sys, json\nsys.modules['knoblib_old'] = json\nCHANGED = False"
    scratch.release("knoblib", 4, aliasing, more={"knoblib_old.py": ""})
    scratch.write(DEPENDING)
    assert kinds(scratch.check("knoblib==1", "knoblib==4", scores_only=True)) == {"Wrong": "same"}

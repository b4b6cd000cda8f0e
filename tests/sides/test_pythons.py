"""Which Python a side gets, and what a check says and finds when the sides' differ."""

import json
import re
import subprocess
import sys

import pytest

from suite.sides import pythons
from suite.sides.building import build_sides
from suite.sides.libraries import Order, worth_having
from suite.sides.needs import RUNNING, of_lines
from suite.sides.pythons import Request, choose
from suite.sides.side import parse_sides
from suite.worker.errors import InputError
from tests.scratch import CASE, MODELS, define, found, kinds, summary

pytestmark = pytest.mark.slow

BY_PYTHON = {
    "models.py": MODELS.format(knobs="knobs"),
    "knobs.py": "import sys\nCHANGED = sys.version_info >= (3, 15)",
    "clfbench.toml": CASE + define("models", "Wrong"),
}
APPLICATION = '[project]\nname = "app"\nversion = "1"\nrequires-python = "%s"\n[tool.uv]\npackage = false\n'


@pytest.fixture
def shelf(scratch, monkeypatch):
    """Releases with wheels for some Pythons only, on a machine that has all but 3.13."""
    for version, minors in {1: (11, 12, 13), 2: (12, 13, 14), 3: (14, 15), 4: (13,), 5: (10,)}.items():
        scratch.release("shelf", version, "", pythons=minors)
    scratch.release("scikit_learn", 1, "")
    monkeypatch.setenv("UV_NO_INDEX", "1")
    monkeypatch.setattr(pythons, "interpreter", lambda python: "" if python == "3.13" else sys.executable)
    return scratch


def chosen(*sides):
    def request(text):
        return Request(text, lambda python: Order(python, of_lines(text.split()), worth_having(python)))

    return choose([request(side) for side in sides])


@pytest.mark.parametrize(
    ("sides", "expected"),
    [
        (["shelf==3"], ["3.15"]),
        (["shelf==1"], ["3.12"]),
        (["shelf==2", "shelf==3"], ["3.14", "3.14"]),
        (["shelf==1", "shelf==2"], ["3.12", "3.12"]),
        (["shelf==1", "shelf==3"], ["3.12", "3.15"]),
    ],
)
def test_the_newest_python_with_wheels_that_is_to_be_had_and_one_for_both_sides(shelf, sides, expected):
    assert [each.python for each in chosen(*sides)] == expected


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ("shelf==4", "needs Python 3.13, which uv could neither find nor download.*uv python install 3.13"),
        ("shelf==5", "Python 3.10 has wheels, but a side needs 3.11 or later"),
        ("python==3.15 shelf==1", "no wheel of shelf==1 for Python 3.15.*add python==3.13"),
        ("python==3.9", r"needs Python ==3.9.\* .* 3.11 or later"),
    ],
)
def test_a_side_without_a_python_is_refused_with_the_version_that_it_needs(shelf, side, message):
    with pytest.raises(InputError, match=message):
        build_sides([parse_sides(side, None, shelf.folder, False)[0]], print)


def test_only_a_library_without_any_wheel_is_built_from_source_and_that_is_announced(scratch):
    scratch.source_release("rough", 1)
    said = []
    [side] = build_sides([parse_sides("rough==1", None, scratch.folder, False)[0]], said.append)
    assert (side.python, side.versions["rough"]) == (RUNNING, "1")
    assert "Building rough from source, since there is no wheel" in said


def test_a_library_is_not_built_where_another_python_has_a_wheel(shelf):
    shelf.source_release("shelf", 1)
    shelf.source_release("rough", 1)
    assert chosen("shelf==1 rough==1") == [pythons.Choice("3.12", frozenset({"rough"}))]


@pytest.mark.network
def test_the_readmes_upgrade_runs_on_a_python_with_wheels_though_downloads_fail(
    online, clfbench, tmp_path, monkeypatch
):
    (tmp_path / "mirror").mkdir()
    monkeypatch.setenv("UV_PYTHON_INSTALL_MIRROR", (tmp_path / "mirror").as_uri())
    monkeypatch.setenv("UV_PYTHON_INSTALL_DIR", str(tmp_path / "pythons"))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "automatic")
    (tmp_path / "clfbench.toml").write_text(f'{CASE}algorithms = ["lda"]')
    done = clfbench("check", "--base", "scikit-learn==1.5.2", "--scores-only", "--out", online.out)
    assert done.returncode == 0 and "from source" not in done.stderr, done.stderr
    for text in (done.stdout, *((online.out / name).read_text() for name in ("check.md", "index.html"))):
        assert re.search(r"The base ran on Python 3\.1[123] and the head on Python 3\.15", " ".join(text.split()))


@pytest.mark.network
def test_a_commit_that_moves_its_python_runs_on_each_and_bisecting_blames_python(online):
    online.commit(BY_PYTHON | {".python-version": "3.11\n", "requirements.txt": "scikit-learn==1.9.1"})
    online.commit({".python-version": "3.15\n", "requirements.txt": "scikit-learn==1.10.0"})
    checked = online.check("git:HEAD~1", "git:HEAD", scores_only=True, bisecting=True)
    assert [version[:4] for version in checked.ingredients["python"]] == ["3.11", "3.15"]
    verdict = found(checked)["Wrong"]
    assert (verdict.kind, verdict.changed, verdict.first_bad) == ("worse", 4000, "python==3.15")
    assert checked.not_followed == []


@pytest.mark.network
def test_a_port_with_a_score_bug_is_worse_than_a_base_that_needs_an_older_python(online):
    old = "import cgi\nCHANGED = False"  # which Python 3.13 removed
    online.commit(BY_PYTHON | {"knobs.py": old, "pyproject.toml": APPLICATION % ">=3.9,<3.13"})
    online.write({"knobs.py": "CHANGED = True", "pyproject.toml": APPLICATION % ">=3.15"})
    assert kinds(online.check(scores_only=True)) == {"Wrong": "worse"}


@pytest.mark.network
def test_another_python_has_this_environments_libraries_but_not_clfbenchs_own(online):
    [side] = build_sides([parse_sides("python==3.11", None, online.folder, True)[0]], print)
    script = "import json, sys, pandas, polars, sklearn, yaml; print(json.dumps(sys.version_info[:2]))"
    assert json.loads(subprocess.check_output([side.libraries.python, "-c", script])) == [3, 11]
    assert side.versions["joblib"] == worth_having(RUNNING)["joblib"].version
    assert side.versions.keys().isdisjoint({"clfbench", "clevercsv"})
    assert not (side.libraries.folders[0] / "clevercsv").exists()


def test_bisecting_crosses_releases_from_a_pre_release(scratch):
    scratch.write({"models.py": MODELS.format(knobs="prelib"), "clfbench.toml": CASE + define("models", "Wrong")})
    for version in ("1.0rc1", "1.0", "1.1", "1.2"):
        scratch.release("prelib", version, f"CHANGED = {version >= '1.1'}")
    checked = scratch.check("prelib==1.0rc1", "prelib==1.2", scores_only=True, bisecting=True)
    assert found(checked)["Wrong"].first_bad == "prelib==1.1"


def test_conda_and_pixi_files_that_differ_are_named_as_not_compared(scratch):
    files = {"environment.yml": "dependencies: [numpy=%s]", "pyproject.toml": '[tool.pixi.dependencies]\nnumpy = "%s"'}
    scratch.commit(BY_PYTHON | {name: text % 1 for name, text in files.items()} | {"pixi.lock": "same"})
    scratch.write({name: text % 2 for name, text in files.items()})
    headline = summary(scratch.check(scores_only=True)).splitlines()[0]
    assert "the change to [tool.pixi] in pyproject.toml and environment.yml" in headline.partition("Not compared")[2]

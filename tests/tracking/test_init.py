import json
import os
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from suite.sides import uv
from suite.tracking.scaffold.classifiers import candidates
from suite.tracking.scaffold.writing import WORKFLOW, init, origin, requirement
from suite.worker.errors import InputError

URL = "git+https://example.org/team/clfbench.git@v1"


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_writes_a_study_a_configuration_and_a_workflow_that_name_the_source(tmp_path):
    lines = init(tmp_path, URL)
    assert set(contents(tmp_path)) == {line.removeprefix("Wrote ") for line in lines if line.startswith("Wrote ")}
    assert tomllib.loads((tmp_path / "clfbench.toml").read_text())["algorithms"]
    conf = json.loads((tmp_path / "asv.conf.json").read_text())
    assert conf["pythons"] == ["3.15"]
    assert conf["matrix"]["req"]["scikit-learn"] == [metadata.version("scikit-learn")]
    assert f'CLFBENCH_SOURCE: "clfbench @ {URL}"' in (tmp_path / ".github/workflows/clfbench.yml").read_text()


def test_overwrites_nothing(tmp_path):
    (tmp_path / "clfbench.toml").write_text("mine")
    (tmp_path / "asv.conf.json").symlink_to(tmp_path / "elsewhere")
    assert "Kept  clfbench.toml" in init(tmp_path, URL)
    assert (tmp_path / "clfbench.toml").read_text() == "mine"
    assert not (tmp_path / "elsewhere").exists()
    before = contents(tmp_path)
    assert not any(line.startswith("Wrote") for line in init(tmp_path, "https://example.org/other.git"))
    assert contents(tmp_path) == before


def test_a_folder_name_stays_text(tmp_path):
    folder = tmp_path / 'my "été" @SOURCE@'
    folder.mkdir()
    init(folder, URL)
    assert json.loads((folder / "asv.conf.json").read_bytes())["project"] == folder.name


@pytest.mark.parametrize(
    ("given", "url"),
    [
        (URL, URL),
        (f"clfbench @ {URL}", URL),
        ("https://example.org/team/clfbench", "git+https://example.org/team/clfbench"),
        ("git@example.org:team/clfbench.git", "git+ssh://git@example.org/team/clfbench.git"),
        ("git+file:///srv/clfbench@main", "git+file:///srv/clfbench@main"),
        ("https://example.org/clfbench-1-py3-none-any.whl", "https://example.org/clfbench-1-py3-none-any.whl"),
    ],
)
def test_urls_become_direct_requirements(tmp_path, given, url):
    assert Requirement(requirement(given, tmp_path)).url == url


def test_a_wheel_inside_the_repository_stays_relative_and_one_outside_is_flagged(tmp_path):
    wheel = tmp_path / "my wheels" / "clfbench-1-py3-none-any.whl"
    wheel.parent.mkdir()
    wheel.touch()
    assert requirement(str(wheel), tmp_path) == "./my wheels/clfbench-1-py3-none-any.whl"
    assert not any("only this machine" in line for line in init(tmp_path, str(wheel)))
    assert Requirement(requirement(str(wheel), tmp_path / "other")).url == wheel.as_uri()
    assert any("only this machine" in line for line in init(tmp_path / "other", str(wheel)))


@pytest.mark.parametrize(
    "given", ["clfbench", "clfbench==0.1.0", "missing.whl", "https://me:word@example.org/x.git", URL + "\nmore"]
)
def test_a_bad_source_is_refused_before_anything_is_written(tmp_path, monkeypatch, given):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="source"):
        init(tmp_path, given)
    assert not contents(tmp_path)


def test_the_default_source_is_where_this_copy_came_from(tmp_path, monkeypatch):
    monkeypatch.setattr(metadata, "distributions", lambda name: [metadata.PathDistribution(tmp_path)])
    with pytest.raises(InputError, match="--source"):
        origin()
    record = {"url": "https://example.org/c.git", "vcs_info": {"vcs": "git", "commit_id": "abc123"}}
    (tmp_path / "direct_url.json").write_text(json.dumps(record))
    assert origin() == "git+https://example.org/c.git@abc123"


def test_the_starter_has_this_projects_own_benchmarks(tmp_path):
    init(tmp_path, URL)
    for name in ("classifiers.py", "conftest.py", "bridge/test_clfbench.py"):
        assert (tmp_path / "benchmarks" / name).read_text() == (
            Path(__file__).parents[2] / "benchmarks" / name
        ).read_text()


def test_a_projects_own_benchmarks_and_asv_are_left_alone(scratch):
    theirs = {"benchmarks/old_script.py": "1 / 0", "asv.conf.json": "// mine\n{}"}
    scratch.git("switch", "-c", "master")
    scratch.commit(theirs)
    said = "\n".join(init(scratch.folder, URL))
    assert [path.name for path in (scratch.folder / "benchmarks").iterdir()] == ["old_script.py"]
    assert json.loads((scratch.folder / "asv.clfbench.json").read_text())["benchmark_dir"] == "clfbench.d/benchmarks"
    for words in ('"environment_type": "pinned",', "git:master", "asv run --config asv.clfbench.json"):
        assert words in said


LIBRARY = """
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.naive_bayes import GaussianNB

class _Shared(GaussianNB): ...
class Naive(_Shared): ...
class Needy(ClassifierMixin):
    def __init__(self, model): ...
class Line(RegressorMixin):
    def fit(self, X, y): ...
    def predict(self, X): ...
"""
PROJECT = {
    "lib/__init__.py": "from .models import Naive",
    "lib/models.py": LIBRARY,
    "tests/test_it.py": LIBRARY.replace("Naive", "Fake"),
    ".gitignore": "__pycache__\n*.egg-info\nbuild",
}


def test_classifiers_are_found_without_running_a_script(scratch):
    scratch.write(PROJECT | {"train.py": LIBRARY.replace("Naive", "Scripted") + "print('training')"})
    assert candidates(scratch.folder) == {"Naive": "lib:Naive", "Needy": "lib.models:Needy"}


@pytest.mark.network
@pytest.mark.parametrize(
    "build",
    [
        {"pyproject.toml": '[project]\nname = "lib"\nversion = "1"'},
        {"setup.py": 'from setuptools import *\nsetup(name="lib", version="1", packages=find_packages())'},
    ],
    ids=["automatic", "find_packages"],
)
@pytest.mark.slow
def test_init_and_a_check_leave_a_projects_wheel_and_status_as_they_were(online, tmp_path, build):
    def wheel(name):
        uv.run("build", "--wheel", "--out-dir", str(tmp_path / name), str(online.folder))
        return zipfile.ZipFile(next((tmp_path / name).glob("*.whl"))).namelist()

    online.commit(PROJECT | build)
    before, lines = wheel("before"), init(online.folder, URL)
    study = (online.folder / "clfbench.toml").read_text()
    assert tomllib.loads(study)["algorithms"] == ["Naive"] and "missing 1 required positional argument" in study
    done = subprocess.run(
        [sys.executable, "-m", "suite", "check", "--base", "git:main", "--scores-only"], capture_output=True, text=True
    )
    assert done.stdout.startswith("Passed: 4 of 4 cases compared"), done.stderr
    written = {f"?? {line.removeprefix('Wrote ')}" for line in lines if line.startswith("Wrote ")}
    assert set(online.git("status", "--porcelain", "-uall").splitlines()) == written
    assert wheel("after") == before


def test_runs_that_store_their_results_from_one_checkout_lose_none(scratch, tmp_path):
    init(scratch.folder, URL)
    jobs = yaml.safe_load((scratch.folder / WORKFLOW).read_text())["jobs"]
    assert [name for name, job in jobs.items() if "permissions" in job] == ["store"]
    scratch.commit({})
    scratch.git("clone", "--bare", ".", tmp_path / "origin")
    runs = []
    for name in "abc":
        scratch.git("clone", tmp_path / "origin", tmp_path / name / "checkout")
        scratch.write({tmp_path / name / "results" / file: name for file in (f"box/{name}.json", "benchmarks.json")})
    for name in "abc":
        variables = os.environ | {"RUNNER_TEMP": str(tmp_path / name), "GITHUB_SHA": name}
        command = ["bash", "-e", "-c", jobs["store"]["steps"][-1]["run"]]
        runs.append(subprocess.Popen(command, cwd=tmp_path / name / "checkout", env=variables))
    assert [run.wait() for run in runs] == [0, 0, 0]
    stored = scratch.git("-C", tmp_path / "origin", "ls-tree", "-r", "--name-only", "asv-results")
    assert stored.split() == ["benchmarks.json", "box/a.json", "box/b.json", "box/c.json"]


@pytest.mark.slow
@pytest.mark.network
def test_the_matrix_has_an_older_locks_pins_and_a_python_and_libraries_that_work_with_them(online):
    dependencies = 'dependencies = ["numpy==1.26.4", "pandas==2.2.2"]'
    online.write(
        {"pyproject.toml": f'[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n{dependencies}'}
    )
    online.lock()
    said = []
    init(online.folder, URL, said.append)
    conf = json.loads((online.folder / "asv.conf.json").read_text())
    [python], matrix = conf["pythons"], conf["matrix"]["req"]
    assert (matrix["numpy"], matrix["pandas"]) == (["1.26.4"], ["2.2.2"])
    assert not any("from source" in line for line in said)
    pins = "\n".join(f"{name}=={version}" for name, [version] in matrix.items())
    uv.run("pip", "compile", "--python-version", python, "--only-binary=:all:", "{folder}/in", files={"in": pins})
    assert 'python-version: "3.15"' in (online.folder / WORKFLOW).read_text()

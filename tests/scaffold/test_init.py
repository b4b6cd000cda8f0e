import json
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from suite import scaffold
from suite.errors import InputError
from suite.scaffold import init
from suite.scaffold.source import origin, requirement

URL = "git+https://example.org/team/clfbench.git@v1"


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_writes_a_study_a_configuration_and_a_workflow_that_name_the_source(tmp_path):
    lines = init(tmp_path, URL)
    assert set(contents(tmp_path)) == set(scaffold.FILES)
    assert all(f"Wrote {name}" in lines for name in scaffold.FILES)
    assert tomllib.loads((tmp_path / "clfbench.toml").read_text())["algorithms"]
    conf = json.loads((tmp_path / "asv.conf.json").read_text())
    assert conf["clfbench_source"] == f"clfbench @ {URL}"
    assert conf["matrix"]["req"]["scikit-learn"] == [metadata.version("scikit-learn")]
    assert f'CLFBENCH_SOURCE: "clfbench @ {URL}"' in (tmp_path / ".github/workflows/clfbench.yml").read_text()


def test_overwrites_nothing(tmp_path):
    (tmp_path / "clfbench.toml").write_text("mine")
    (tmp_path / "asv.conf.json").symlink_to(tmp_path / "elsewhere")
    assert {"Kept  clfbench.toml", "Kept  asv.conf.json"} <= set(init(tmp_path, URL))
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
    ours, theirs = Path(__file__).parents[2] / "benchmarks", tmp_path / "benchmarks"
    for name in ("bridge/conftest.py", "bridge/test_clfbench.py"):
        assert (theirs / name).read_text() == (ours / name).read_text()
    classes = [(folder / "classifiers.py").read_text().partition("timeout = ")[2] for folder in (ours, theirs)]
    assert classes[0] == classes[1] != ""

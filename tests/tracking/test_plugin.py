import json
from pathlib import Path

import pytest
from asv.config import Config
from asv.environment import get_environments
from asv.util import UserError

from suite.tracking.plugin import Pinned, requirements_of

CONF = json.loads((Path(__file__).parents[2] / "asv.conf.json").read_text())


def environments(**changes):
    return list(get_environments(Config.from_json(CONF | {"pythons": ["3.11"]} | changes), None))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, []),
        ({"pyproject.toml": "[tool.ruff]"}, []),
        ({"pyproject.toml": "[tool.ruff]", "requirements.txt": ""}, ["--requirements", "requirements.txt"]),
        ({"pyproject.toml": "[project]"}, ["--requirements", "pyproject.toml"]),
        ({"pyproject.toml": "[build-system]"}, ["--editable", "."]),
        ({"setup.py": ""}, ["--editable", "."]),
    ],
)
def test_a_commit_is_installed_as_far_as_it_says_how(tmp_path, monkeypatch, files, expected):
    monkeypatch.chdir(tmp_path)
    for name, text in files.items():
        Path(name).write_text(text)
    assert requirements_of(Path()) == expected


def test_the_matrix_pins_three_releases_of_scikit_learn_and_their_libraries():
    found = environments()
    assert {type(one) for one in found} == {Pinned}
    assert [one.requirements["scikit-learn"] for one in found] == ["1.5.2", "1.7.2", "1.9.1"]
    assert all(one.requirements.keys() == {"scikit-learn", "numpy", "scipy", "pandas"} for one in found)


def test_a_library_without_a_version_is_refused_since_asv_would_not_record_it():
    with pytest.raises(UserError, match="exact version"):
        environments(matrix={"req": {"numpy": []}})


def test_publishing_deletes_nothing_outside_asvs_folder():
    assert Path(CONF["html_dir"]).parent == Path(".asv")

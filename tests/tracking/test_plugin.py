import json
from pathlib import Path

import pytest
from asv.config import Config
from asv.environment import get_environments
from asv.util import UserError

from suite.results import asv
from suite.tracking.plugin import Pinned

pytestmark = pytest.mark.slow

CONF = json.loads((Path(__file__).parents[2] / "asv.conf.json").read_text())


def environments(specifiers=None, **changes):
    return list(get_environments(Config.from_json(CONF | changes), specifiers))


@pytest.mark.network
def test_each_release_in_our_matrix_gets_a_python_with_wheels():
    found = environments()
    assert {type(one) for one in found} == {Pinned}
    assert [one.requirements["scikit-learn"] for one in found] == ["1.5.2", "1.7.2", "1.9.1", "1.10.0"]
    assert all(one.requirements.keys() == {"scikit-learn", "numpy", "scipy", "pandas"} for one in found)
    assert found[0].python in ("3.11", "3.12", "3.13") and {one.python for one in found[1:]} == {"3.14"}


@pytest.mark.network
@pytest.mark.parametrize("named", [{"pythons": ["3.11"]}, {"specifiers": [":3.11"]}])
def test_a_named_python_keeps_the_names_of_its_graphs_and_leaves_out_what_it_has_no_wheels_for(named):
    name = "pinned-py3.11-numpy2.4.6-pandas3.1.2-scikit-learn%s-scipy1.17.1"
    assert [one.name for one in environments(**named)] == [name % each for each in ("1.5.2", "1.7.2", "1.9.1")]


@pytest.mark.network
def test_a_pinned_environment_builds_each_commit_with_its_own_pins_under_the_matrix(new_repository):
    """The last commit uses Polars at import, after which a fork would hang."""
    repository, conf = new_repository, new_repository.folder / "asv.conf.json"
    settings = json.loads(conf.read_text())
    del settings["pythons"]
    matrix = {"req": settings["matrix"]["req"] | {"scikit-learn": ["1.7.2"]}}
    conf.write_text(json.dumps(settings | {"matrix": matrix, "clfbench_source": "./no-such-wheel.whl"}))
    project = 'from setuptools import setup\nsetup(name="mine", py_modules=["tracked_model"], install_requires=[%s])'
    threaded = (
        "import polars, sklearn, tracked_model\n"
        "assert sklearn.__version__ == '1.7.2' and '/built/' in tracked_model.__file__\n"
        "from sklearn.dummy import DummyClassifier\n"
        "def totals(): return polars.DataFrame({'a': [1, 2] * 3000}).lazy().group_by('a').len().sort('a').collect()\n"
        "totals()\n"
        "def make(): totals(); return DummyClassifier()\n"
    )
    repository.commit(5)
    unbuildable = repository.commit(6, {"setup.py": "raise SystemExit('no')"})
    last = repository.commit(7, {"setup.py": project % '"scikit-learn==1.8.0", "polars"', "tracked_model.py": threaded})
    repository.python("asv", "machine", "--yes")
    options = ["-e", "--bench", "accuracy", "--attribute", "timeout=60"]
    done = repository.python("asv", "run", "HEAD~2..HEAD", *options, check=False)

    assert "pinned-py3.14" in done.stdout and not list(repository.folder.glob(".asv/env/*/lib/*/*/clfbench*"))
    rows = asv.read(repository.folder / ".asv/results").rows.set_index(["commit", "algorithm"])
    assert rows.loc[unbuildable, "status"].tolist() == ["failed", "failed"], done.stdout
    assert rows.loc[last, "status"].tolist() == ["ok", "ok"], done.stdout
    assert rows.loc[(last, "mine"), "accuracy"] == pytest.approx(0.63, abs=0.01)


def test_a_library_without_a_version_is_refused_since_asv_would_not_record_it():
    with pytest.raises(UserError, match="exact version"):
        environments(matrix={"req": {"numpy": []}})


def test_publishing_deletes_nothing_outside_asvs_folder():
    assert Path(CONF["html_dir"]).parent == Path(".asv")

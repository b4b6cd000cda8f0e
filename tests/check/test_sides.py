"""The parts that give a side its code and its data."""

import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from suite.check import commits, redirect
from suite.check.environments import parse_requirements
from suite.check.wire import plain

EDITABLE = """
import sys
from importlib.util import spec_from_file_location
from redirect import Redirect

class Editable:  # as setuptools installs one
    def find_spec(name, path, target=None):
        places = {"odd": "tree/lib/odd/__init__.py", "added": "tree/lib/added.py"}
        return spec_from_file_location(name, places[name]) if name in places else None

sys.meta_path.append(Editable)
Redirect(sys.argv[1] + "/tree", sys.argv[1] + "/export", ()).install()
try:
    print(__import__(sys.argv[2], fromlist=["WHERE"]).WHERE)
except ImportError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("odd", "export"),
        ("odd.inner", "export"),
        ("added", "No module named 'added' in that commit"),
        ("odd.added", "No module named 'odd.added'"),
        ("odd._version", "tree"),
        ("odd.compiled", redirect.UNBUILT),
    ],
)
def test_an_editable_install_cannot_shadow_the_export(tmp_path, module, expected):
    both = ["odd/__init__.py", "odd/inner.py"]
    layout = {"export": both, "tree": [*both, "added.py", "odd/added.py", "odd/_version.py", "odd/compiled.so"]}
    for where, names in layout.items():
        (tmp_path / where / "lib/odd").mkdir(parents=True)
        for name in names:
            (tmp_path / where / "lib" / name).write_text(f"WHERE = {where!r}")
    command = [sys.executable, "-c", EDITABLE, tmp_path, module]
    variables = {"PYTHONPATH": str(Path(redirect.__file__).parent)}
    assert subprocess.check_output(command, cwd=tmp_path, env=variables, text=True).startswith(expected)


def test_an_export_is_the_whole_commit_and_leaves_the_index_alone(repository, tmp_path):
    repository.commit({"inner/a.py": "1", "b.py": "1", ".gitattributes": "b.py export-ignore"})
    repository.write({"b.py": "2", "c.py": "2"})
    repository.git("add", "b.py")
    index = (repository.folder / ".git/index").read_bytes()
    commit = commits.export(commits.repository(repository.folder / "inner"), "main", tmp_path / "export")
    assert commit == repository.git("rev-parse", "main").strip()
    assert {path.name: path.read_text() for path in (tmp_path / "export").rglob("*.py")} == {"a.py": "1", "b.py": "1"}
    assert (repository.folder / ".git/index").read_bytes() == index


def test_a_submodule_is_exported_at_the_commit_that_was_recorded(repository, tmp_path):
    repository.write({"lib/inner/a.py": "1"})
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-q", "-m", "Inner"]):
        repository.git("-C", "lib/inner", *arguments)
    repository.commit({})
    repository.write({"lib/inner/a.py": "2"})
    repository.git("-C", "lib/inner", "commit", "-q", "-a", "-m", "Later")
    commits.export(repository.folder, "main", tmp_path / "export")
    assert (tmp_path / "export/lib/inner/a.py").read_text() == "1"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("scikit-learn==1.5.2", ["scikit-learn"]),
        ("numpy>=1.26,<2 scipy == 1.13.1", ["numpy", "scipy"]),
        ("numpy<2,scipy[dev,test]==1.13.1", ["numpy", "scipy"]),
        ("mine @ file:///wheels/mine.whl numpy", ["mine", "numpy"]),
        ("not-an-installed-name", None),
        ("reports/run", None),
        ("--index-url=x", None),
        ("", None),
    ],
)
def test_requirements(text, names):
    parsed = parse_requirements(text)
    assert (parsed and [one.name for one in parsed]) == names


def test_data_crosses_unchanged_and_names_no_private_module():
    numbers = np.random.default_rng(0).normal(size=(6, 4))
    arrays = [numbers, numbers.T, numbers[::2, ::2], numbers > 0, np.array(["a", None]), np.zeros((0, 3))]
    frame = pd.DataFrame({"x": [1.5, np.nan], "text": ["a", None], "kind": pd.Categorical(["u", None], ["v", "u"])})
    stream = plain((arrays, frame, np.int64(3)))
    copies, table, number = pickle.loads(stream)
    for copy, array in zip(copies, arrays, strict=True):
        np.testing.assert_array_equal(copy, array, strict=True)
    assert copies[1].flags.f_contiguous
    pd.testing.assert_frame_equal(table, frame)
    assert number == 3
    assert not [text for _, text, _ in pickletools.genops(stream) if str(text).startswith(("numpy.", "pandas."))]

"""The parts that give a side its code and its data."""

import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest

from suite import git
from suite.runner.wire import plain
from suite.sides import project
from suite.sides.locks import read_needs
from suite.sides.side import parse_requirements
from suite.worker.errors import InputError


def test_an_export_is_the_whole_commit_and_leaves_the_index_alone(scratch, tmp_path):
    scratch.commit({"inner/a.py": "1", "b.py": "1", ".gitattributes": "b.py export-ignore"})
    scratch.write({"b.py": "2", "c.py": "2"})
    scratch.git("add", "b.py")
    index = (scratch.folder / ".git/index").read_bytes()
    project.export(git.top_folder(scratch.folder / "inner"), "main", tmp_path / "export")
    assert {path.name: path.read_text() for path in (tmp_path / "export").rglob("*.py")} == {"a.py": "1", "b.py": "1"}
    assert (scratch.folder / ".git/index").read_bytes() == index


def test_a_submodule_is_exported_at_the_commit_that_was_recorded(scratch, tmp_path):
    scratch.write({"lib/inner/a.py": "1"})
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-q", "-m", "Inner"]):
        scratch.git("-C", "lib/inner", *arguments)
    scratch.commit({})
    scratch.write({"lib/inner/a.py": "2"})
    scratch.git("-C", "lib/inner", "commit", "-q", "-a", "-m", "Later")
    project.export(scratch.folder, "main", tmp_path / "export")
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


def test_the_working_tree_is_copied_without_what_builds_and_runs_left_in_it(scratch):
    scratch.commit({"kept.py": "", "gone.py": "", "build/tracked.py": "", ".gitignore": "*.log"})
    (scratch.folder / "gone.py").unlink()
    left = ["a/core.so", "build/lib/old.py", "env/pyvenv.cfg", "env/x.py", "out/.clfbench", "out/check.csv", "a.log"]
    scratch.write(dict.fromkeys(["a/new.py", *left], ""))
    assert list(map(str, project.working_files(scratch.folder))) == [
        ".gitignore",
        "a/new.py",
        "build/tracked.py",
        "kept.py",
    ]


def test_a_copy_can_tell_its_version_from_the_repositorys_tags(scratch, tmp_path):
    scratch.commit({"a.py": "1"})
    scratch.git("tag", "-a", "-m", "One", "v1.0")
    commit = scratch.commit({"a.py": "2"})
    project.export(scratch.folder, commit, tmp_path / "export")
    project.lend_history(scratch.folder, commit, tmp_path / "export")
    assert scratch.git("-C", tmp_path / "export", "describe", "--dirty") == scratch.git("describe")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_requirements_file_as_tools_write_it(tmp_path, encoding):
    lines = [
        "# café",
        "--extra-index-url https://example.org/simple",
        "-r more.txt",
        "-c limits.txt",
        "-e .[fast]",
        "Scikit_Learn[tests]==1.5.2 \\",
        "    --hash=sha256:ab  # via app",
        "numpy==1.0 ; python_version < '3'",
        "git+https://example.org/lib.git@main#egg=lib",
    ]
    (tmp_path / "all.txt").write_text("\r\n".join(lines), encoding)
    (tmp_path / "more.txt").write_text("scipy>=1.11\n-r all.txt")
    (tmp_path / "limits.txt").write_text("pandas==2.2.0")
    needs = read_needs(tmp_path / "all.txt", "3.15")
    assert needs.required == ("scipy>=1.11", "scikit-learn[tests]", "lib")
    assert needs.pins == {
        "pandas": "pandas==2.2.0",
        "scikit-learn": "scikit-learn==1.5.2 --hash=sha256:ab",
        "lib": "lib @ git+https://example.org/lib.git@main",
    }
    assert (needs.options, needs.local) == ((lines[1],), (f"{tmp_path}/.[fast]",))


@pytest.mark.parametrize("text", ["a,b\n1,2", "[[package]]\nname = 1\nsource = 2"])
def test_a_file_that_lists_no_libraries_is_refused_by_name(tmp_path, text):
    (tmp_path / "odd").write_text(text)
    with pytest.raises(InputError, match="odd"):
        read_needs(tmp_path / "odd", "3.15")

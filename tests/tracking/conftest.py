import os
import subprocess
import sys

import pytest

from suite.tracking.scaffold.writing import init

STUDY = """
algorithms = ["tree", "mine"]
datasets = ["breast_cancer"]
dimensions = [4]
samples = [120]

[algorithm.mine]
estimator = "tracked_model:make"
"""
MODEL = """
from sklearn.neighbors import KNeighborsClassifier

def make():
    return KNeighborsClassifier({})
"""


class Repository:
    """A user's repository after `clfbench init`, with a home folder of its own for asv's machine file."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "clfbench.toml").write_text(STUDY)
        init(folder, "https://example.org/clfbench.git")
        self.run("git", "init")

    def run(self, *command, check=True):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("PYTEST_", "GIT_"))}
        env = inherited | {"HOME": str(self.folder / ".asv"), "COLUMNS": "200"}
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def python(self, *arguments, check=True):
        return self.run(sys.executable, "-m", *arguments, check=check)

    def commit(self, neighbours, files=None):
        files = {"tracked_model.py": MODEL.format(neighbours)} | (files or {})
        for name, text in files.items():
            (self.folder / name).write_text(text)
        self.run("git", "add", *files)
        self.run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", str(neighbours))
        return self.run("git", "rev-parse", "HEAD").stdout.strip()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return Repository(tmp_path_factory.mktemp("repository"))


@pytest.fixture
def new_repository(tmp_path):
    return Repository(tmp_path)

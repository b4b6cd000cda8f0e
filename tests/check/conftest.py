import subprocess

import pytest

from suite.check import check
from suite.study.load import load_study


class Repository:
    def __init__(self, folder):
        self.folder, self.out = folder / "repository", folder / "out"
        self.folder.mkdir()
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        command = ["git", "-C", self.folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.run([*command, *arguments], check=True, capture_output=True, text=True).stdout

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def commit(self, files):
        self.write(files)
        self.git("add", ".")
        self.git("commit", "-q", "-m", "Change")

    def check(self, base="git:main", head=None, **options):
        return check(load_study(self.folder / "clfbench.toml"), base, head, out=self.out, **options)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    made = Repository(tmp_path)
    monkeypatch.chdir(made.folder)
    monkeypatch.syspath_prepend(made.folder)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return made

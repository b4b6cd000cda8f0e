import subprocess
import sys
import time

import psutil
import pytest
from uv import find_uv_bin

from tests.scratch import Repository

CLFBENCH = [sys.executable, "-m", "suite"]


def pytest_ignore_collect(config):
    """`pytest --benchmark-only` needs only the plain install, and the tests import more."""
    return True if config.getoption("benchmark_only") else None


@pytest.fixture
def clfbench(tmp_path):
    """Runs the command in the test's folder. `clfbench.start` does so without waiting."""
    started = []

    def run(*arguments, **options):
        command = [*CLFBENCH, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False, **options)

    def start(*arguments):
        started.append(subprocess.Popen([*CLFBENCH, *map(str, arguments)], cwd=tmp_path, stdout=subprocess.DEVNULL))
        return started[-1]

    run.start = start
    yield run
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def eventually():
    """Waits for a condition, and fails if it never holds."""

    def wait(condition):
        for _ in range(6000):
            if condition():
                return
            time.sleep(0.01)
        pytest.fail("the condition never held")

    return wait


@pytest.fixture
def all_gone(eventually):
    def gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return lambda pids: eventually(lambda: all(gone(int(pid)) for pid in pids))


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Sides are built in a folder of the test run's. Downloads stay in uv's usual cache."""
    with pytest.MonkeyPatch.context() as patch:
        downloads = subprocess.check_output([find_uv_bin(), "cache", "dir", "--color", "never"], text=True).strip()
        patch.setenv("UV_PYTHON_DOWNLOADS", "never")
        patch.setenv("UV_CACHE_DIR", downloads)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("GITHUB_STEP_SUMMARY", raising=False)
        yield


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """A repository to stand in, whose own packages are the only ones that can be installed."""
    made = Repository(tmp_path)
    monkeypatch.chdir(made.folder)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("UV_FIND_LINKS", str(made.index))
    monkeypatch.setenv("UV_OFFLINE", "1")
    return made


@pytest.fixture
def online(scratch, monkeypatch):
    """The same, with the real package index."""
    monkeypatch.delenv("UV_OFFLINE")
    return scratch

import subprocess
import sys
import time

import psutil
import pytest

CLFBENCH = [sys.executable, "-m", "suite"]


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

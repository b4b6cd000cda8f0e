import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

import suite
from suite.results import shards
from suite.runner import provenance
from suite.worker.errors import InputError

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path, eventually):
    """A real scheduler with two worker processes on loopback."""

    def dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
        command += ["--no-dashboard", f"--scheduler-file={file}"]
        as_under_a_nanny = os.environ | {"MALLOC_TRIM_THRESHOLD_": "65536"}
        return subprocess.Popen(command, env=as_under_a_nanny, stderr=subprocess.DEVNULL)

    file = tmp_path / "scheduler.json"
    processes = [dask("scheduler", "--port=0"), *(dask("worker", "--nthreads=1", "--no-nanny") for _ in range(2))]
    try:
        eventually(lambda: file.exists() and file.read_text().endswith("}"))
        with distributed.Client(json.loads(file.read_text())["address"], set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_scores_though_a_worker_is_killed(
    cluster, bad_study, clfbench, tmp_path, eventually, monkeypatch
):
    client, workers = cluster
    study = bad_study(["dawdles", "raises"], "samples = [50, 80]\nsplits = 15")
    command = clfbench.start("run", study, "--scheduler", client.scheduler.address, "--out", "out", "--no-report")
    eventually(lambda: len(shards.saved_rows(tmp_path / "out")) >= 3)
    assert command.poll() is None
    workers[0].kill()
    assert command.wait() == 1

    clfbench("run", study, "--out", "local", "--no-report")
    there, here = (suite.load(tmp_path / name).rows for name in ("out", "local"))
    pd.testing.assert_frame_equal(*(rows.drop(columns=["fit_seconds", "predict_seconds"]) for rows in (there, here)))

    endless = {"mlp": {"params": {"max_iter": 10**9, "n_iter_no_change": 10**9}}}
    rows = suite.run(algorithm=endless, datasets=["wine"], splits=2, timeout=0.3, scheduler=client)
    assert rows["status"].tolist() == ["timeout", "skipped"]

    def untrimmed():
        assert "MALLOC_TRIM_THRESHOLD_" not in os.environ
        return DummyClassifier()

    rows = suite.run(algorithm={"own": {"estimator": untrimmed}}, datasets=["wine"], splits=2, scheduler=client)
    assert rows["status"].tolist() == ["ok", "ok"]

    real = provenance.versions
    monkeypatch.setattr(provenance, "versions", lambda *names: real(*names) | {"scikit-learn": "0.1"})
    with pytest.raises(InputError, match=r"is refused: it has scikit-learn .*, not 0\.1"):
        suite.run(algorithms=["knn"], datasets=["wine"], scheduler=client)

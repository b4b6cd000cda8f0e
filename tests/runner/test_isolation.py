import os
import signal
import sys

import joblib
import pandas as pd
import psutil
import pytest

import suite
from suite.runner import pool
from suite.runner import process as memory_limit
from suite.runner.process import NO_LIMITS, Lost, Process

REASONS = {
    "raises": "RuntimeError: no good",
    "exits": "SystemExit: 3",
    "vanishes": "exit code 4",
    "crashes": "Segmentation fault",
    "hoards": "memory limit of 200 MB",
    "nan_labels": "predict returned NaN",
    "nan_scores": "predict_proba returned NaN",
    "shape": "shape (3,) for 2000 rows",
    "strangers": "not among the training labels",
}


def test_bad_estimators_cost_only_their_own_rows(bad_study, clfbench, tmp_path, all_gone):
    settings = "samples = [50]\nsplits = 1\nmemory_limit_mb = 200"
    done = clfbench("run", bad_study([*REASONS, "hangs", "floods", "warns"], settings), "--timeout", 4, "--out", "out")
    rows = pd.read_csv(tmp_path / "out" / "results.csv").set_index("algorithm")

    assert done.returncode == 1
    assert "noise" not in done.stdout + done.stderr
    assert rows["status"].to_dict() == {
        **dict.fromkeys(["knn", "tree", "floods", "warns"], "ok"),
        **dict.fromkeys(REASONS, "failed"),
        "hangs": "timeout",
    }
    for name, reason in REASONS.items():
        assert reason in rows.loc[name, "reason"]
    assert rows.loc[list(REASONS), ["accuracy", "fit_seconds"]].isna().all(axis=None)
    assert rows.loc["warns", "warnings"] == "UserWarning: not converged"
    usual = suite.run(algorithms=["knn", "tree"], datasets=["noisy"], samples=[50], splits=1, extras=[], workers=1)
    assert rows.loc[["knn", "tree"], "auc"].tolist() == pytest.approx(usual["auc"].tolist(), abs=1e-15)
    assert (tmp_path / "out" / "index.html").exists()
    all_gone((tmp_path / "pids").read_text().split())


def test_a_timeout_skips_the_other_splits_and_larger_sizes():
    endless = {"mlp": {"params": {"max_iter": 10**9, "n_iter_no_change": 10**9}}}
    rows = suite.run(algorithm=endless, datasets=["noisy"], samples=[50, 80], splits=2, timeout=0.3, workers=1)
    assert rows["status"].tolist() == ["timeout", "skipped", "skipped", "skipped"]
    assert set(rows["reason"][1:]) == {"it timed out at 50 rows"}


def test_the_limit_is_for_each_fit_of_a_search(bad_study):
    study = bad_study(["dawdles"], "splits = 1\ninner_splits = 40\ntimeout = 3")
    rows = suite.run(study, algorithms=["dawdles"], algorithm={"dawdles": {"grid": {"fault": ["dawdles"]}}})
    assert rows["status"].tolist() == ["ok"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_no_worker_outlives_the_command(bad_study, clfbench, tmp_path, eventually, all_gone, how):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job inherits ignoring it.
    command = clfbench.start("run", bad_study(["hangs"], "splits = 1"), "--out", "out")
    eventually(lambda: (tmp_path / "pids").exists() and (tmp_path / "pids").read_text())
    command.send_signal(how)
    assert command.wait() != 0
    all_gone((tmp_path / "pids").read_text().split())
    assert suite.load(tmp_path / "out").facts.partial


def test_a_worker_counts_only_the_cores_that_it_may_use():
    process = Process(threads=1)
    process.start(joblib.effective_n_jobs, -1, limits=NO_LIMITS)
    assert process.receive() == (True, 1)
    process.close()


def test_the_number_of_workers_changes_no_score():
    settings = {"algorithms": ["tree", "knn", "logistic"], "datasets": ["noisy", "wine"], "samples": [80], "extras": []}
    one, three = (suite.run(**settings, workers=workers) for workers in (1, 3))
    pd.testing.assert_frame_equal(*(rows.drop(columns=["fit_seconds", "predict_seconds"]) for rows in (one, three)))


def test_a_twin_has_its_originals_state_and_outlives_only_it(all_gone):
    original = Process(sys.executable, {"PYTHONPATH": os.pathsep.join(sys.path)})
    original.start(sys.setrecursionlimit, 1234, limits=NO_LIMITS)
    original.wait()
    twin = Process(original)
    original.close()
    twin.start(lambda: (os.getpid(), sys.getrecursionlimit()), limits=NO_LIMITS)
    pid, limit = twin.wait()[1]
    assert limit == 1234
    twin.close()
    all_gone([pid])


def test_copying_a_killed_process_is_a_lost_call():
    original = Process(sys.executable, {"PYTHONPATH": os.pathsep.join(sys.path)})
    original.start(os.getpid, limits=NO_LIMITS)
    os.kill(original.wait()[1], signal.SIGKILL)
    with pytest.raises(Lost, match="ended while it was being copied"):
        Process(original)
    assert not original.alive
    original.close()


def test_workers_share_the_memory_and_a_trial_fails_only_if_it_cannot_fit_alone(bad_study, monkeypatch):
    monkeypatch.setattr(pool, "workers_bytes", lambda: 250e6)
    stopped, put_back = [], pool.Queue.put_back
    monkeypatch.setattr(pool.Queue, "put_back", lambda queue, batch: (stopped.extend(batch), put_back(queue, batch)))
    study = bad_study(["borrows", "hoards"], "samples = [50]\nsplits = 4")

    assert set(suite.run(study, algorithms=["borrows"], workers=2)["status"]) == {"ok"}
    assert stopped, "two trials of 150 MB were let run together"
    hoarded = suite.run(study, algorithms=["hoards"], splits=1, workers=2)
    assert hoarded["reason"].tolist() == ["stopped at the memory limit of 250 MB"]


@pytest.mark.parametrize(
    ("membership", "files", "limit"),
    [
        ("0::/", {"memory.max": "5000"}, 5000),
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": "7000"}, 7000),
        ("5:cpu:/\n4:memory:/docker/abc\n0::/", {"memory/memory.limit_in_bytes": "9000"}, 9000),
        ("4:memory:/", {"memory/memory.limit_in_bytes": "9223372036854771712"}, None),
        ("0::/", {"memory.max": "max"}, None),
    ],
)
def test_a_containers_limit_stands_for_the_machines_memory(tmp_path, membership, files, limit):
    texts = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert memory_limit.total_bytes(tmp_path) == (limit or psutil.virtual_memory().total)

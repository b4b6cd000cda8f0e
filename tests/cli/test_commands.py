import json
import os
import pty
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import suite
from suite.cli.commands import app
from suite.study.catalogue import DATASETS
from suite.worker.algorithms.catalogue import ALGORITHMS
from suite.worker.errors import InputError


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    """Runs a command inside this process, which is quicker."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.fixture
def churn(tmp_path):
    spend = np.random.default_rng(0).normal(size=120).round(3)
    table = pd.DataFrame({"id": range(120), "spend": spend, "Churn": np.where(spend > 0.5, "[red]yes", "no")})
    table.to_csv(tmp_path / "=1+1.csv", index=False)
    return "=1+1.csv"


def test_a_table_needs_only_its_target(invoke, churn, tmp_path):
    done = invoke("run", churn, "--target", " churn", "--algorithms", "lda,majority")
    out = tmp_path / "reports" / "run-=1+1"
    assert done.exit_code == 0
    assert "Dropped id" in done.output
    assert "gives the label away" in done.output
    assert json.loads((out / "run.json").read_text())["datasets"]["=1+1"]["positive"] == "[red]yes"
    rows = pd.read_csv(out / "results.csv")
    assert set(rows["dataset"]) == {"'=1+1"}
    assert rows[["train_accuracy", "latency_seconds", "memory_bytes"]].isna().all(axis=None)

    (out / "index.html").unlink()
    assert invoke("report", str(out)).exit_code == 0
    assert (out / "index.html").exists()


def test_without_a_study_the_folders_own_is_used_and_named(invoke, tmp_path):
    assert "Study: quick" in invoke("run", "--dry-run").output
    (tmp_path / "clfbench.toml").write_text('algorithms = ["knn", "lda"]\ndatasets = ["wine"]\nsamples = [20, 40]')
    output = invoke("run", "--dry-run").output
    assert "Study: clfbench.toml" in output
    assert "4 cases, 20 fits" in output
    assert not (tmp_path / "reports").exists()


def test_list_names_every_built_in(invoke):
    assert {*ALGORITHMS, *DATASETS, "quick", "regression", "palma"} <= set(invoke("list").output.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "=1+1.csv"], "--target"),
        (["run", "=1+1.csv", "--target", "Chrun"], "Did you mean 'Churn'"),
        (["run", "quick", "--drop", "x"], "describes a table"),
        (["run", "quick", "--samples", "1e3"], "whole numbers"),
        (["run", "quick", "--timeout", "0"], "timeout"),
        (["run", "quick", "--out", "=1+1.csv"], "is a file"),
        (["run", "quick", "--save-baseline", "=1+1.csv"], "left as it is"),
        (["report", "absent"], "no file or folder absent"),
    ],
)
def test_bad_input_names_its_cause(invoke, churn, arguments, message):
    with pytest.raises(InputError, match=message):
        invoke(*arguments)


def test_bad_input_exits_with_2_and_no_traceback(clfbench):
    done = clfbench("run", "quik")
    assert done.returncode == 2
    assert done.stderr.startswith("Error: Unknown study 'quik'. Did you mean 'quick'?")


def test_a_terminal_gets_a_progress_bar(tmp_path):
    reader, terminal = pty.openpty()
    options = ["--algorithms=mlp", "--datasets=hyperplane", "--dimensions=2,4", "--samples=300", "--no-report"]
    command = [sys.executable, "-m", "suite", "run", *options]
    environment = os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "utf-8"}
    subprocess.run(command, cwd=tmp_path, env=environment, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert "] 0 of 10 fits" in os.read(reader, 2**16).decode(errors="ignore")


@pytest.mark.parametrize(
    ("code", "spared"),
    [
        ("import suite.cli", "sklearn"),
        ("import suite.cli", "numpy"),
        ("import suite; suite.run, suite.GridSearch; import suite.cli.running", "matplotlib"),
    ],
)
def test_imports_stay_light(code, spared):
    subprocess.run([sys.executable, "-c", f"{code}; import sys; assert {spared!r} not in sys.modules"], check=True)


def test_a_dry_run_counts_only_the_fits_that_a_run_makes(clfbench, tmp_path):
    options = ["--algorithms", "qda,lda", "--datasets", "gaussians", "--dimensions", "2,32", "--samples", "20"]
    planned = clfbench("run", *options, "--dry-run").stdout
    assert "skipped: 5 fits of qda, where a class has too few training rows" in planned
    assert "In all: 3 cases, 15 fits" in planned
    assert clfbench("run", *options, "--no-report", "--out", "out").returncode == 0
    assert (suite.load(tmp_path / "out").rows["status"] == "ok").sum() == 15


def test_runs_are_merged_and_ranked_by_another_metric(clfbench, tmp_path):
    for name in ("lda", "tree"):
        suite.run(algorithms=[name], datasets=["wine"], out=tmp_path / name, report=False, workers=1)
    shown = clfbench("report", "lda", "tree", "--metric", "f1_macro", "--out", "both")
    assert shown.returncode == 0, shown.stderr
    assert "lda" in shown.stdout and "tree" in shown.stdout and "f1_macro" in shown.stdout
    assert (tmp_path / "both/tables/summary-wine.csv").read_text().count("\n") == 3

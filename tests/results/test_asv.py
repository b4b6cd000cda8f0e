"""The reader, on files written by asv's own classes."""

import json
import math
import subprocess

import pytest
from asv.results import Results
from asv.runner import BenchmarkResult

from suite.history.review import review
from suite.results import asv
from suite.results.tracked import AXES
from suite.worker.errors import InputError

GRID = [["'knn'"], ["'wine'"], ["2", "4", "8"], ["100"]]
ERROR, FIT = "classifiers.Score.track_accuracy_error", "classifiers.Fit.time_fit"


def save(folder, numbers, commit="a" * 40, day=1, library="1.5.2", grid=GRID, version="1", samples=7, cpu="Z80"):
    requirements = {"scikit-learn": library, "numpy": "2.1.3"}
    params = {"machine": "box", "cpu": cpu, "python": "3.11", **requirements}
    results = Results(params, requirements, commit, day * 86_400_000, "3.11", f"env{library}", {})
    for name, values in numbers.items():
        timed = [[value] * samples if name == FIT and value else None for value in values]
        result = BenchmarkResult(values, timed, [each and 1 for each in timed], 0, "", None)
        results.add_result({"name": name, "version": version, "params": grid}, result)
    results.save(str(folder))
    index = {name: {"name": name, "version": "1", "params": GRID, "param_names": AXES} for name in (ERROR, FIT)}
    index[ERROR]["datasets"] = {"wine": {"checksum": "c", "positive": "red"}}
    index["other.time_fit"] = {"name": "other.time_fit", "version": "1", "params": [], "param_names": []}
    (folder / "benchmarks.json").write_text(json.dumps({**index, "version": 2}))


def test_errors_become_scores_and_nan_is_a_skip_and_null_a_failure(tmp_path):
    save(tmp_path, {ERROR: [0.07, math.nan, None], FIT: [0.5, math.nan, 0.25]})
    run = asv.read(tmp_path)
    rows = run.rows.set_index("n_features")
    assert rows.status.to_dict() == {2: "ok", 4: "skipped", 8: "failed"}
    assert (rows.accuracy[2], rows.fit_seconds[2]) == (0.93, 0.5)
    assert rows.accuracy[[4, 8]].isna().all()
    assert "track_accuracy_error" in rows.reason[8]
    assert rows.reason[4]
    assert set(rows.environment) == {"numpy 2.1.3, python 3.11, scikit-learn 1.5.2"}
    assert run.facts.datasets["wine"].positive == "red"
    assert run.facts.machines == {"box": {"cpu": "Z80"}}


def test_a_commit_that_did_not_build_fails_every_case(tmp_path):
    save(tmp_path, {ERROR: [None] * 3})
    assert list(asv.read(tmp_path).rows.status) == ["failed"] * 3


def test_rows_come_in_order_of_date_and_are_labelled_by_the_grid_of_their_day(tmp_path):
    save(tmp_path, {ERROR: [0.1, 0.2, 0.3]}, day=2)
    save(tmp_path, {ERROR: [0.4]}, commit="b" * 40, grid=[["'knn'"], ["'wine'"], ["8"], ["100"]])
    first = asv.read(tmp_path).rows.iloc[0]
    assert (first.commit, first.date[:10], first.n_features, first.accuracy) == ("b" * 40, "1970-01-02", 8, 0.6)


def test_rebased_commits_of_one_second_come_in_gits_order(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.check_output([*git, "init", "--quiet"])
    save(tmp_path, {ERROR: [0.1] * 3})
    commits = ["a" * 40]  # One that the repository does not have.
    for day in (9, 8, 7, 6):
        subprocess.check_output([*git, "commit", "--allow-empty", "-m", str(day)])
        commits.append(subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip())
        save(tmp_path, {ERROR: [0.1] * 3}, commit=commits[-1], day=day)
    rows = asv.read(tmp_path).rows
    assert list(rows.commit.unique()) == commits
    assert rows.date.is_monotonic_increasing


def test_commits_off_the_branch_are_kept_and_marked_and_the_last_tag_is_known(scratch):
    commits = [scratch.commit({}, "tagged")]
    scratch.git("tag", "v1")
    scratch.git("switch", "-c", "aside")
    commits.append(scratch.commit({}, "aside"))
    scratch.git("switch", "main")
    commits.append(scratch.commit({}, "later"))
    for commit in commits:
        save(scratch.folder / "results", {ERROR: [0.1] * 3}, commit=commit)
    rows = asv.read(scratch.folder / "results").rows.drop_duplicates("commit").set_index("commit").loc[commits]
    assert (rows.off_branch.tolist(), rows.tag.tolist()) == (["", "yes", ""], ["v1", "", ""])


@pytest.mark.parametrize("metric", ["mcc", "average_precision"])
@pytest.mark.parametrize(
    ("errors", "changes"),
    [
        ([None, None, None], []),
        ([None, 0.2, 0.2], []),
        ([0.2, None, 0.2], []),
        ([0.2, 0.2, None], []),
        ([None, 0.2, 0.5], ["worse"]),
    ],
)
def test_commits_stored_without_a_newer_metric_give_no_false_change(tmp_path, metric, errors, changes):
    name = f"classifiers.Score.track_metric_{metric}"
    for day, error in enumerate(errors, start=1):
        newer = {} if error is None else {name: [error] * 3}
        save(tmp_path, {ERROR: [0.1] * 3} | newer, commit=str(day) * 40, day=day)
    if any(errors):
        index = json.loads((tmp_path / "benchmarks.json").read_text())
        index[name] = index[ERROR] | {"name": name, "unit": f"1 - {metric}"}
        (tmp_path / "benchmarks.json").write_text(json.dumps(index))
    run = asv.read(tmp_path)
    run.facts.study = {"metric": metric}
    [scores] = [one for one in review(run) if one.about == "scores"]
    assert [change.kind for change in scores.changes] == changes * 3


def test_one_name_for_two_processors_is_two_machines(tmp_path):
    save(tmp_path, {FIT: [0.1] * 3})
    save(tmp_path, {FIT: [0.2] * 3}, commit="b" * 40, cpu="6502")
    assert asv.read(tmp_path).facts.machines == {"box": {"cpu": "Z80"}, "box (6502)": {"cpu": "6502"}}


def test_results_of_another_version_are_left_out(tmp_path):
    save(tmp_path, {ERROR: [0.1] * 3}, library="1.5.2", version="0")
    save(tmp_path, {ERROR: [0.2] * 3}, library="1.7.2")
    assert set(asv.read(tmp_path).rows.accuracy) == {0.8}


@pytest.mark.parametrize(("samples", "flagged"), [(1, True), (6, True), (7, False)])
def test_times_from_a_quick_run_are_flagged(tmp_path, samples, flagged):
    save(tmp_path, {FIT: [0.1] * 3}, samples=samples)
    run = asv.read(tmp_path)
    assert run.rows.warnings.str.contains("--quick").all() == flagged
    assert any("--quick" in note for note in run.facts.parts["main"].notes) == flagged


@pytest.mark.parametrize("text", ["", "[]", '{"version": 2}', "\xff"])
@pytest.mark.parametrize("name", ["benchmarks.json", "box/aaaaaaaa-env1.5.2.json"])
def test_damaged_files_are_refused(tmp_path, name, text):
    save(tmp_path, {ERROR: [0.1] * 3})
    (tmp_path / name).write_text(text, "latin-1")
    with pytest.raises(InputError, match=r"damaged|no results"):
        asv.read(tmp_path)


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="not asv's results"):
        asv.read(tmp_path)

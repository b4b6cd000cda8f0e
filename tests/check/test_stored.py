"""Verdicts on scores, baselines, and what a check writes."""

import csv
import json
import shutil
import signal
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from sklearn.metrics import log_loss

from suite.check.check import check as compare_sides
from suite.check.scores import compare_rows
from suite.report.check import files as check_files
from suite.report.check import summary as check_summary
from suite.results.baseline import read_baseline, write_baseline
from suite.results.folder import load
from suite.results.schema import CASE
from suite.runner.sweep import sweep
from suite.study.load import load_study
from suite.study.plan import open_study
from suite.study.spec import Tolerances
from suite.worker.errors import InputError

STUDY = {"algorithms": ["knn", "lda"], "datasets": ["wine"], "splits": 2}


def check(*sides, out, **options):
    checked = compare_sides(*sides, **options)
    check_files.write(checked, out)
    return checked


def run(out=None, **changes):
    return sweep(open_study(load_study(None, **STUDY | changes)), out, workers=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    run(out)
    return out


@pytest.fixture
def compare(folder, tmp_path):
    """Checks two baselines whose entries for knn have been edited. An edit of None removes them."""

    def compare(base, head, tolerances=None, strict=False):
        for name, edit in {"base": base, "head": head}.items():
            write_baseline(load(folder), tmp_path / name)
            fields = json.loads((tmp_path / name).read_text())
            kept = [entry for entry in fields["entries"] if edit is not None or entry["algorithm"] != "knn"]
            fields["entries"] = [entry | edit if entry["algorithm"] == "knn" else entry for entry in kept]
            (tmp_path / name).write_text(json.dumps(fields))
        study = load_study(None, check=tolerances)
        return check(study, str(tmp_path / "base"), str(tmp_path / "head"), out=tmp_path / "out", strict=strict)

    return compare


def scoring(**scores):
    return {"scores": scores}


FAILED = {"status": "failed", "reason": "it raised", "scores": {}}
GOOD = scoring(accuracy=0.9)


@pytest.mark.parametrize(
    ("base", "head", "verdict", "code"),
    [
        (GOOD, scoring(accuracy=0.89), "same", 0),
        (GOOD, scoring(accuracy=0.889), "worse", 1),
        (GOOD, scoring(accuracy=0.92), "better", 0),
        (GOOD, FAILED, "broken", 1),
        (GOOD, FAILED | {"status": "timeout"}, "broken", 1),
        (FAILED, GOOD, "fixed", 0),
        (FAILED | {"exit_code": (-signal.SIGSEGV)}, GOOD, "fixed", 0),
        (FAILED | {"exit_code": (-signal.SIGKILL)}, GOOD, "inconclusive", 0),
        (FAILED | {"exit_code": (-signal.SIGTERM)}, GOOD, "inconclusive", 0),
        (FAILED, FAILED, "failing", 0),
        (None, GOOD, "new", 0),
        (None, FAILED, "broken", 1),
        (GOOD, None, "missing", 1),
        (GOOD, FAILED | {"status": "skipped"}, "missing", 1),
        (GOOD, scoring(), "missing", 1),
    ],
)
def test_verdicts(compare, base, head, verdict, code):
    checked = compare(base, head)
    assert [f.kind for f in checked.verdicts if f.case.algorithm == "knn"] == [verdict]
    assert checked.exit_code == code


@pytest.mark.parametrize(
    ("tolerances", "worse"),
    [
        ({}, {"accuracy"}),
        ({"tolerance": 0.1}, set()),
        ({"metric": {"accuracy": 0.1, "cross_entropy": 0.01}}, {"cross_entropy"}),
        ({"algorithm": {"knn": {"tolerance": 0.1}}}, set()),
        ({"algorithm": {"lda": {"tolerance": 0.1}}}, {"accuracy"}),
        ({"algorithm": {"knn": {"tolerance": 0.1, "metric": {"accuracy": 0}}}}, {"accuracy"}),
    ],
)
def test_tolerances_and_directions(compare, tolerances, worse):
    checked = compare(scoring(accuracy=0.9, cross_entropy=0.3), scoring(accuracy=0.85, cross_entropy=0.35), tolerances)
    assert {f.measure for f in checked.verdicts if f.kind == "worse"} == worse


@pytest.mark.parametrize("tolerances", [{"metric": {"acc": 0.1}}, {"algorithm": {"kn": {}}}, {"time": -1}])
def test_a_mistake_in_the_tolerances_is_refused(compare, tolerances):
    with pytest.raises(InputError, match="check"):
        compare({}, {}, tolerances)


def test_changed_predictions_are_shown_where_the_score_held(compare):
    checked = compare({}, {"predicted": "other"})
    [row] = check_summary.changes(checked.verdicts).rows
    assert (checked.exit_code, row[0], row[-1]) == (0, "same", "some")


@pytest.mark.parametrize(("base", "head", "words"), [(FAILED, GOOD, "on the base"), (FAILED, FAILED, "on both sides")])
def test_a_case_that_was_not_compared_is_named_and_fails_a_strict_check(compare, base, head, words):
    assert check_summary.headline(compare(base, head, strict=True)) == (
        f"Failed: 1 of 2 cases compared (1 same). Not compared: knn (failing {words}); "
        "time and memory (a side is stored)."
    )


@pytest.mark.parametrize(
    ("head", "kind"),
    [
        (scoring(accuracy=0.9, cross_entropy=0.35), "same"),
        (scoring(accuracy=0.9, cross_entropy=0.36), "worse"),
        (scoring(accuracy=0.895, cross_entropy=0.48), "same"),  # A tree's one more mistake in 200 rows.
        (scoring(accuracy=0.895, cross_entropy=0.61), "worse"),
        (scoring(accuracy=0.905, cross_entropy=0.48), "worse"),
    ],
)
def test_cross_entropy_is_judged_beyond_what_tolerated_mistakes_explain(compare, head, kind):
    checked = compare(scoring(accuracy=0.9, cross_entropy=0.3), head)
    assert [f.kind for f in checked.verdicts if (f.case.algorithm, f.measure) == ("knn", "cross_entropy")] == [kind]


@pytest.mark.parametrize(("held", "flipped", "kind"), [(0.93, 0.0, "same"), (0.65, 0.49, "worse")])
def test_with_probabilities_only_the_rows_whose_labels_changed_are_excused(held, flipped, kind):
    def row(chances):
        probabilities = np.column_stack([chances, 1 - chances])
        arrays = {"labels": np.zeros(100, int), "predicted": probabilities.argmax(1), "probabilities": probabilities}
        scores = {
            "accuracy": (chances > 0.5).mean(),
            "cross_entropy": log_loss([0] * 100, probabilities, labels=[0, 1]),
        }
        return dict.fromkeys(CASE, "") | {"split": 0, "status": "ok"} | arrays | scores

    verdicts = compare_rows([row(np.full(100, 0.93))], [row(np.array([flipped, *[held] * 99]))], Tolerances())
    assert {one.measure: one.kind for one in verdicts} == {"accuracy": "same", "cross_entropy": kind}


def test_a_baseline_that_lacks_a_measure_still_passes_and_says_so(compare):
    checked = compare(GOOD, scoring(accuracy=0.9, cross_entropy=0.3), strict=True)
    assert check_summary.headline(checked).startswith(
        "Passed: 2 of 2 cases compared (2 same). Not compared: cross-entropy of knn (new)"
    )


def test_two_runs_count_their_changed_predictions_and_judge_no_time(folder, tmp_path):
    runs = load(folder), run(tmp_path / "head", algorithm={"knn": {"params": {"n_neighbors": 1}}})
    old, new = ([one.arrays[key]["predicted"] for key in one.rows.query("algorithm == 'knn'").key] for one in runs)
    expected = sum((a != b).sum() for a, b in zip(old, new, strict=True))
    checked = check(load_study(None), str(folder), str(tmp_path / "head"), out=tmp_path / "out")
    assert expected > 0
    assert {(f.case.algorithm, f.changed, f.n_test) for f in checked.verdicts} == {
        ("knn", expected, 178),
        ("lda", 0, 178),
    }


def test_a_baseline_matches_a_live_run_and_is_written_the_same_each_time(folder, tmp_path):
    write_baseline(load(folder), tmp_path / "a.json")
    write_baseline(run(algorithms=["lda", "knn"]), tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    checked = check(load_study(None, **STUDY), str(tmp_path / "a.json"), out=tmp_path / "out", scores_only=True)
    assert check_summary.sentences(checked) == [
        "Passed: 2 of 2 cases compared (2 same). Not compared: time and memory (--scores-only).",
        "No test prediction changed.",
    ]


@pytest.mark.parametrize("change", [{"seed": 1}, {"dataset": {"wine": {"source": "breast_cancer"}}}])
def test_other_data_is_refused(folder, tmp_path, change):
    with pytest.raises(InputError, match="their data differ"):
        check(load_study(None, **STUDY | change), str(folder), out=tmp_path)


def test_nothing_in_common_exits_2(folder, tmp_path):
    assert check(load_study(None, **STUDY | {"algorithms": ["majority"]}), str(folder), out=tmp_path).exit_code == 2


@pytest.mark.parametrize("text", ["notes", "[]", '{"format": 1}', '{"kind": "clfbench baseline", "format": 99}'])
def test_only_a_baseline_is_read_or_overwritten(folder, tmp_path, text):
    (tmp_path / "file").write_text(text)
    with pytest.raises(InputError):
        read_baseline(tmp_path / "file")
    with pytest.raises(InputError, match="left as it is"):
        write_baseline(load(folder), tmp_path / "file")
    assert (tmp_path / "file").read_text() == text


def test_a_partial_run_is_no_baseline(folder, tmp_path):
    whole = load(folder)
    with pytest.raises(InputError, match="partial"):
        write_baseline(replace(whole, facts=msgspec.structs.replace(whole.facts, partial=True)), tmp_path / "b.json")


def test_users_text_stays_text_and_the_step_summary_is_appended(compare, tmp_path, monkeypatch):
    (tmp_path / "step").write_text("earlier\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "step"))
    compare(GOOD, FAILED | {"reason": "=<b>a|b</b>\n# c"})
    page, text = ((tmp_path / "out" / name).read_text() for name in ("index.html", "check.md"))
    assert "<b>" not in page + text and r"&lt;b&gt;a\|b" in text
    assert (tmp_path / "step").read_text() == f"earlier\n\n{text}"
    with (tmp_path / "out" / "check.csv").open() as file:
        first = next(csv.DictReader(file))
    assert [*first.values()][:8] == ["wine", "knn", "13", "89", "accuracy", "0.9", "", "broken"]
    assert first["note"].startswith("'=")


def test_a_file_of_the_users_in_the_output_folder_is_kept(folder, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match="not written by clfbench"):
        check(load_study(None), str(folder), str(folder), out=tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"


def test_a_partial_run_cannot_be_a_side(folder, tmp_path):
    partial = shutil.copytree(folder, tmp_path / "partial")
    (partial / "run.json").write_text(json.dumps(json.loads((folder / "run.json").read_text()) | {"partial": True}))
    with pytest.raises(InputError, match="partial run"):
        check(load_study(None, **STUDY), str(partial), str(folder), out=tmp_path / "out")

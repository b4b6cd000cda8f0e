"""What is said about a run: caveats, replication and history."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from suite.analysis.answers import analyse
from suite.analysis.cases import parts
from suite.analysis.replication import replications
from suite.analysis.series import series_of
from suite.report.findings import findings
from suite.report.tables.rankings import leaderboards
from suite.results.schema import COLUMNS, HISTORY, PENDING, Published


def test_the_terminal_imports_nothing_slow():
    code = "import sys, suite.report.findings, suite.report.tables.rankings; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"vl_convert", "sklearn"} & set(loaded)


def test_a_partial_run_and_a_giveaway_come_first(run_of, scored):
    rows = [*scored({"a": [0.9]}), {"algorithm": "a", "split": 1, "status": "skipped", "reason": PENDING}]
    partial, giveaway, answer = findings(run_of(rows, giveaways={"boat": 0.98}))
    assert "partial: 1 of its 2 rows" in partial
    assert '"boat"' in giveaway
    assert "none is ranked" in answer


def test_two_algorithms_get_the_confidence_that_they_differ(run_of, scored):
    a, b = [0.91, 0.87, 0.93, 0.88], [0.86, 0.86, 0.87, 0.88]
    [answer] = findings(run_of(scored({"a": a, "b": b}), "draws"))
    assert f"confidence that they differ is {1 - stats.ttest_rel(a, b).pvalue:.1%}" in answer


def test_a_rare_class_and_what_it_did_to_auc(run_of, scored):
    rows = scored({"a": [0.9, 0.8, None, None, None], "b": [0.7, 0.6, None, None, None]}, "auc")
    labels = {str(split): np.array([0] * 399 + [int(split < 2)]) for split in range(5)}
    arrays = {key: {"labels": values, "predicted": values} for key, values in labels.items()}
    rows = [row | {"key": str(row["split"])} for row in rows]
    answer, rare = findings(run_of(rows, metric="auc", arrays=arrays, classes={"no": 1998, "yes": 2}))
    assert answer.startswith("On d, a ")
    assert '"yes" (2 rows)' in rare and "undefined on 3 of 5 splits" in rare


def test_times_are_medians_from_one_kind_of_machine(run_of, scored):
    rows = scored({"a": [0.8, 0.8, 0.8, 0.9, 0.9]})
    for row, machine, seconds in zip(rows, "xxxyy", [1, 2, 30, 500, 600], strict=True):
        row |= {"machine": machine, "fit_seconds": seconds}
    [case] = parts(run_of(rows))[0].cases
    assert case["fit_seconds"] == (2, 1, 30)
    assert case["accuracy"].value == pytest.approx(0.84)
    assert "from x alone" in findings(run_of(rows))[-1]


def test_the_leaderboard_is_of_the_largest_size_that_was_tried(run_of, scored):
    rows = scored({"a": [0.6]}, n_samples=10) + scored({"a": [0.7]}, n_samples=100)
    rows += scored({"a": [None]}, n_samples=1000, status="skipped")
    rows += scored({"a": [0.1]}, n_samples=5000, part="other")
    [board] = leaderboards(analyse(run_of(rows))[0], scores=())
    assert "100 training rows" in board.title and board.rows[0][1] == "0.700"


def test_verdicts_on_published_scores(run_of, scored):
    def claim(value, algorithm="a", **more):
        return Published(dataset="d", algorithm=algorithm, scores={"accuracy": value}, **more)

    claims = [claim(0.83), claim(0.9), claim(0.9, cause="copies"), claim(0.8, comparable=False), claim(0.8, "absent")]
    [part] = parts(run_of(scored({"a": [0.78, 0.8, 0.82, 0.79, 0.81]}), "holdout", published=claims))
    assert [(one.verdict, one.cause) for one in replications(part).itertuples()] == [
        ("replicates", ""),
        ("differs", "unexplained"),
        ("differs", "copies"),
        ("not comparable", ""),
        ("not comparable", ""),
    ]
    [fixed] = parts(run_of(scored({"a": [0.8] * 5}), "fixed", published=claims[:1]))
    assert tuple(replications(fixed).loc[0, ["low", "high"]]) == pytest.approx(
        stats.binomtest(320, 400).proportion_ci()
    )


@pytest.fixture
def tracked(run_of):
    def step(commit, date, version, adaboost, **tree):
        where = {"commit": commit, "date": date, "environment": f"numpy 2.1, scikit-learn {version}"}
        return [
            where | {"algorithm": "adaboost", "accuracy": adaboost, "fit_seconds": 1.0},
            where | {"algorithm": "tree", "accuracy": 0.7, "fit_seconds": 1.0} | tree,
        ]

    # The older commit's date is the greater as text.
    old, new = ("bbbbbbbb1", "2026-01-01T12:00:00+09:00"), ("aaaaaaaa1", "2026-01-01T08:00:00+00:00")
    rows = step(*new, "1.10.0", 0.81, status="failed", accuracy=None, fit_seconds=None) + step(*old, "1.10.0", 0.81)
    rows += step(*old, "1.5.2", 0.9) + step(*old, "1.7.2", 0.805, fit_seconds=3.0)
    return run_of(rows, columns=COLUMNS | HISTORY)


def test_a_history_shows_its_newest_step_as_a_sweep(tracked):
    assert [(row[0], row[1]) for row in leaderboards(analyse(tracked)[0], scores=())[0].rows] == [
        ("adaboost", "0.810"),
        ("tree", "–"),
    ]


def test_a_history_is_put_in_order(tracked):
    versions, commits = series_of(tracked.rows)
    assert list(versions.steps) == ["scikit-learn 1.5.2", "scikit-learn 1.7.2", "scikit-learn 1.10.0"]
    assert list(commits.steps) == ["bbbbbbbb", "aaaaaaaa"]

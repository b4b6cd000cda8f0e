"""What a report says about asv's history."""

from dataclasses import replace

import numpy as np
import pytest

from suite.analysis.series import series_of
from suite.history.review import review
from suite.report.findings.history import history_findings
from suite.results.schema import COLUMNS, HISTORY, MAIN, OTHERS, Run, RunFacts, frame

CASE = {"part": MAIN, "dataset": "d", "algorithm": "mine", "n_features": 4, "n_samples": 100, "split": 0}


def history(*steps, **check):
    """One row for each step, at the commits c0, c1 and so on."""
    usual = CASE | {"status": "ok", "environment": "scikit-learn 1.5.2", "machine": "box", "accuracy": 0.9}
    rows = [usual | {"commit": f"c{place}", "place": place} | step for place, step in enumerate(steps)]
    return Run(frame(rows, COLUMNS | HISTORY), RunFacts(name="asv", study={"check": check}))


def said(*steps, **check):
    return history_findings(review(history(*steps, **check)))


def having(column, values):
    return [{column: value} for value in values]


def test_a_flat_history_says_what_its_all_clear_covers():
    assert said({}, {}, {}) == [
        "Over 3 commits (scikit-learn 1.5.2), there is no lasting change past the tolerance in accuracy of 1 case."
    ]


def test_a_slow_fall_of_accuracy_is_a_drift_by_the_studys_tolerance():
    steps = having("accuracy", np.linspace(0.95, 0.85, 12))
    [text] = said(*steps)
    assert text.startswith("From c0 to c11, mine's accuracy drifted") and "(0.950 to 0.850)" in text
    assert "no lasting change" in said(*steps, tolerance=0.2)[0]


def test_a_drift_since_the_last_tag_is_found_though_the_start_was_as_low():
    steps = having("accuracy", [0.88, 0.889, 0.898, 0.907, 0.898, 0.889, 0.88])
    for step in steps[:4]:
        step["tag"] = "v2"
    assert said(*steps)[0].startswith("From the tag v2 to c6, mine's accuracy drifted")


def test_a_step_is_named_once_and_one_that_was_undone_is_no_finding():
    [text] = said(*having("accuracy", [0.9, 0.9, 0.8, 0.8]))
    assert text.startswith("From c1 to c2, mine's accuracy changed")
    assert said(*having("accuracy", [0.9, 0.8, 0.9]))[0].endswith("1 case changed and changed back.")


def test_a_score_that_disappears_is_told_from_one_that_was_not_run():
    assert said({"auc": 0.9}, {}) == ["From c0 to c1, mine's AUC disappeared in 1 case."]
    assert "no lasting change" in said({"auc": 0.9}, {"unmeasured": "auc"})[0]


def test_a_case_that_breaks_is_named():
    assert said({}, {"status": "failed", "accuracy": None}) == ["From c0 to c1, mine broke in 1 case."]


def test_commits_that_are_each_a_little_slower_are_a_drift():
    text = said(*having("fit_seconds", 0.1 * 1.04 ** np.arange(11)))[1]
    assert text.startswith("From c0 to c10, mine's fit time drifted to 1.48×")
    assert text.endswith("clfbench check --base git:c0 --head git:c10 --bisect")


def test_a_lasting_step_in_noise_is_placed():
    times = np.repeat([0.1, 0.2], 10) * np.random.default_rng(0).lognormal(0, 0.05, 20)
    [text] = said(*having("fit_seconds", times))[1:]
    assert text.startswith("From c9 to c10, mine's fit time went to")


@pytest.mark.parametrize("earlier", [1, 10])
def test_a_time_seen_once_is_only_a_suspect_with_the_command_that_settles_it(earlier):
    assert said(*having("fit_seconds", [0.1] * earlier + [0.314]))[1:] == [
        f"Suspect, not a finding: mine's fit time was 3.14× in 1 case at c{earlier}, which is one measurement. "
        f"To settle it: clfbench check --base git:c{earlier - 1} --head git:c{earlier}"
    ]


def test_an_old_spike_and_a_change_under_the_floor_are_nothing():
    assert len(said(*having("fit_seconds", [0.1] * 5 + [0.314] + [0.1] * 5))) == 1
    assert len(said(*having("fit_seconds", [1e-4] * 5 + [3e-4] * 5))) == 1


def test_scores_are_compared_across_machines_and_times_are_not():
    slower = {"machine": "other", "fit_seconds": 0.5, "accuracy": 0.8}
    [text] = said(*[{"fit_seconds": 0.1}] * 4, *[slower] * 4)
    assert text.startswith("From c3 to c4, mine's accuracy changed")


def test_a_commit_off_the_branch_does_not_count():
    assert "no lasting change" in said({}, {}, {"accuracy": 0.5, "off_branch": "yes"})[0]


def test_a_release_candidate_comes_before_its_release_and_every_version_counts():
    versions = {"1.10.0": 0.9, "1.6.0": 0.9, "1.6.0rc1": 0.8, "1.5.2": 0.9}
    steps = [{"commit": "c0", "environment": f"scikit-learn {v}", "accuracy": score} for v, score in versions.items()]
    assert [name.split()[1] for name in series_of(history(*steps).rows)[0].steps] == list(versions)[::-1]
    assert said(*steps)[0].startswith("From scikit-learn 1.5.2 to scikit-learn 1.6.0rc1, mine's accuracy changed")


def test_a_step_begins_where_the_score_was_last_measured():
    unmeasured = {"accuracy": None, "unmeasured": "accuracy"}
    assert said({}, unmeasured, unmeasured, {"accuracy": 0.8})[0].startswith("From c0 to c3, mine's accuracy changed")


def test_a_users_own_benchmarks_are_followed_too():
    rows = [
        {"benchmark": name, "unit": unit, "value": value, "status": "ok", "commit": f"c{place}", "place": place}
        for name, unit, values in [("track_mcc", "unit", [0.9] * 7 + [0.5]), ("time_it", "seconds", [1] * 4 + [2] * 4)]
        for place, value in enumerate(values)
    ]
    assert history_findings(review(replace(history(), others=frame(rows, OTHERS | HISTORY)))) == [
        "From c0 to c7, track_mcc changed in 1 case, most from 0.9 to 0.5.",
        "From c3 to c4, time_it went to 2.00× in 1 case (one environment).",
    ]

"""Comparing the scores and predictions of two sets of rows, for the check, the history and pytest-benchmark."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from statistics import fmean

import numpy as np

from suite.compare.verdicts import STATUS, Verdict
from suite.errors import InputError
from suite.metrics import METRICS
from suite.results.baseline import DECIMALS, Baseline
from suite.results.schema import FAILURES, Case, MetricFacts
from suite.results.shards import Row
from suite.study.tolerances import Tolerances

LARGEST_LOSS = -math.log(np.finfo(float).eps)
"""The cross-entropy of a row that a model gets wrong with certainty, as a tree does."""
ROUNDING = 1e-6
"""A probability that moves by less has not changed."""

Splits = dict[int, Row]


def require_same_data(base: Baseline, head: Baseline) -> None:
    def refuse(what: str) -> InputError:
        return InputError(f"The two sides cannot be compared: their data differ ({what}). Run both on one study.")

    for name in sorted(base.checksums.keys() & head.checksums.keys()):
        if base.checksums[name] != head.checksums[name]:
            advice = 'If only its split has changed since clfbench 0.1, split = "random" brings the old one back.'
            raise InputError(f"{refuse(f'the checksum of {name}')} {advice}")
    for name in sorted(base.metrics.keys() & head.metrics.keys()):
        if base.metrics[name].digest != head.metrics[name].digest:
            raise InputError(
                f"The two sides cannot be compared: the metric {name} has changed since a baseline was saved. "
                "Save the baseline again, or compare with a run's folder, whose predictions can be scored anew."
            )
    for part in base.splitting.keys() & head.splitting.keys():
        before, after = base.splitting[part], head.splitting[part]
        for key in before.keys() & after.keys():
            if before[key] != after[key]:
                raise refuse(f"{key} is {before[key]} and {after[key]}")
    labels = {(entry.case, entry.split): entry.labels for entry in base.entries if entry.labels}
    for entry in head.entries:
        if entry.labels and labels.get((entry.case, entry.split), entry.labels) != entry.labels:
            raise refuse(f"the test rows of {entry.dataset}")


def compare_rows(
    base: Iterable[Row],
    head: Iterable[Row],
    tolerances: Tolerances,
    metrics: Mapping[str, str] | None = None,
    further: Mapping[str, MetricFacts] | None = None,
) -> list[Verdict]:
    """Verdicts for every case of either side. `metrics` gives each part's own metric.

    `further` holds the metrics that are not built in, all of which are judged.

    A row holds its case, split, status and scores. It may also hold its predictions, as `rows_of` gives them.
    """
    before, after = _by_case(base), _by_case(head)
    verdicts: list[Verdict] = []
    further = further or {}
    higher = {name: metric.higher_is_better for name, metric in METRICS.items()}
    higher |= {name: metric.higher_is_better for name, metric in further.items()}
    for case in before | after:
        old, new = before.get(case, {}), after.get(case, {})
        judged = tolerances.for_scores(case.algorithm, (metrics or {}).get(case.part, "accuracy"), *further)
        judged = {name: tolerance for name, tolerance in judged.items() if name in higher}
        shared = _having(old, "ok") & _having(new, "ok")
        if "cross_entropy" not in judged:
            judged["cross_entropy"] = tolerances.for_probabilities(case.algorithm)
            judged["cross_entropy"] += _explained_by_labels(old, new, shared, judged["accuracy"])
        changed, n_test = _changed_predictions(old, new, shared)
        moved = _moved_probabilities(old, new, shared)
        for verdict in _compare_case(case, old, new, judged, higher):
            verdicts.append(
                replace(verdict, changed=changed, n_test=n_test, moved=moved) if verdict.compared else verdict
            )
    return verdicts


def judge_score(case: Case, metric: str, base: float, head: float, tolerance: float, higher_is_better: bool) -> Verdict:
    verdict = Verdict(case, metric, "same", base, head, tolerance, higher_is_better=higher_is_better)
    loss = round(verdict.loss, DECIMALS)
    if abs(loss) <= tolerance:
        return verdict
    return replace(verdict, kind="worse" if loss > 0 else "better")


def _by_case(rows: Iterable[Row]) -> dict[Case, Splits]:
    cases: dict[Case, Splits] = defaultdict(dict)
    for row in rows:
        cases[Case.of(row)][row["split"]] = row
    return dict(cases)


def _having(splits: Splits, *statuses: str) -> set[int]:
    return {number for number, row in splits.items() if row["status"] in statuses}


def _scored(splits: Splits, numbers: set[int], metric: str) -> set[int]:
    return {number for number in numbers if math.isfinite(splits[number].get(metric, math.nan))}


def _mean(splits: Splits, numbers: set[int], metric: str) -> float:
    return round(fmean(round(splits[number][metric], DECIMALS) for number in sorted(numbers)), DECIMALS)


def _reason(splits: Splits, numbers: set[int]) -> str:
    return next((splits[number].get("reason", "") for number in sorted(numbers) if number in splits), "")


def _explained_by_labels(base: Splits, head: Splits, shared: set[int], tolerance: float) -> float:
    """How much of cross-entropy's change lies in the rows whose labels changed, as far as accuracy tolerates those.

    Where a side holds no probabilities, each further mistake is taken to cost the most that one can.
    """
    both = _scored(base, shared, "cross_entropy") & _scored(head, shared, "cross_entropy")
    both &= _scored(base, shared, "accuracy") & _scored(head, shared, "accuracy")
    if not both:
        return 0
    if all("probabilities" in side[number] for side in (base, head) for number in both):
        explained = fmean(_added_where_labels_changed(base[number], head[number]) for number in both)
    else:
        explained = LARGEST_LOSS * (_mean(base, both, "accuracy") - _mean(head, both, "accuracy"))
    change = _mean(head, both, "cross_entropy") - _mean(base, both, "cross_entropy")
    return round(min(abs(explained), LARGEST_LOSS * tolerance), DECIMALS) if explained * change > 0 else 0


def _added_where_labels_changed(base: Row, head: Row) -> float:
    changed = np.flatnonzero(base["predicted"] != head["predicted"])
    old, new = (
        row["probabilities"][changed, row["labels"][changed]].clip(math.exp(-LARGEST_LOSS)) for row in (base, head)
    )
    return float(np.log(old / new).sum()) / len(base["labels"])


def _compare_case(
    case: Case, base: Splits, head: Splits, judged: dict[str, float], higher: Mapping[str, bool]
) -> Iterator[Verdict]:
    ran, runs = _having(base, "ok"), _having(head, "ok")
    failed, fails = _having(base, *FAILURES), _having(head, *FAILURES)

    def one_sided(kind: str, side: str, note: str) -> list[Verdict]:
        splits, numbers = (base, ran) if side == "base" else (head, runs)
        found = []
        for metric in judged:
            if scored := _scored(splits, numbers, metric):
                mean = _mean(splits, scored, metric)
                old, new = (mean, None) if side == "base" else (None, mean)
                found.append(Verdict(case, metric, kind, old, new, note=note))
        return found or [Verdict(case, STATUS, kind, note=note)]

    if ran & fails:
        yield from one_sided("broken", "base", _reason(head, ran & fails))
        return
    if ran - runs:
        yield from one_sided("missing", "base", _reason(head, ran - runs) or "the head lacks splits that the base ran")
    elif ran:
        for metric, tolerance in judged.items():
            yield from _compare_metric(case, metric, tolerance, higher[metric], base, head, ran)
        if failed & runs:
            yield Verdict(case, STATUS, "fixed", note=f"the base fails on some splits: {_reason(base, failed)}")
    elif runs:
        yield from one_sided("fixed" if failed else "new", "head", _reason(base, failed))

    if fails and failed:
        yield Verdict(case, STATUS, "failing", note=f"fails on both sides: {_reason(head, fails)}")
    elif fails:
        yield Verdict(case, STATUS, "broken", note=f"new, and fails: {_reason(head, fails)}")
    elif not ran and not runs:
        yield Verdict(case, STATUS, "skipped", note=_reason(head, set(head)) or _reason(base, set(base)))


def _compare_metric(
    case: Case, metric: str, tolerance: float, higher_is_better: bool, base: Splits, head: Splits, shared: set[int]
) -> Iterator[Verdict]:
    had, has = _scored(base, shared, metric), _scored(head, shared, metric)
    if had and any(metric in head[number].get("unrecorded", ()) for number in had):
        note = "the head was stored without this score"
        yield Verdict(case, metric, "inconclusive", _mean(base, had, metric), note=note)
    elif had - has:
        yield Verdict(case, metric, "missing", _mean(base, had, metric), note="the head does not give this score")
    elif had:
        yield judge_score(case, metric, _mean(base, had, metric), _mean(head, had, metric), tolerance, higher_is_better)
    elif has:
        yield Verdict(case, metric, "new", head=_mean(head, has, metric), note="the base does not have this score")


def _changed_predictions(base: Splits, head: Splits, shared: set[int]) -> tuple[int | None, int | None]:
    """How many test predictions changed, and of how many."""
    pairs = [(base[number], head[number]) for number in shared]
    if all("predicted" in row for pair in pairs for row in pair):
        changed = sum(int((old["predicted"] != new["predicted"]).sum()) for old, new in pairs)
        return changed, sum(len(old["predicted"]) for old, _ in pairs)
    return (0 if all(old.get("digest") == new.get("digest") for old, new in pairs) else None), None


def _moved_probabilities(base: Splits, head: Splits, shared: set[int]) -> float | None:
    both = _scored(base, shared, "cross_entropy") & _scored(head, shared, "cross_entropy")
    pairs = [(base[number], head[number]) for number in both]
    if not pairs:
        return None
    if all("probabilities" in row for pair in pairs for row in pair):
        largest = max(float(np.abs(old["probabilities"] - new["probabilities"]).max()) for old, new in pairs)
        return largest if largest > ROUNDING else 0
    rounding = 2 * 10**-DECIMALS
    return math.nan if any(abs(old["cross_entropy"] - new["cross_entropy"]) > rounding for old, new in pairs) else 0

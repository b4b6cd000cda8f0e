"""Comparing the scores and predictions of two sets of rows, for the check, the history and pytest-benchmark."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from statistics import fmean

import numpy as np

from suite.check.verdicts import STATUS, Verdict
from suite.results.baseline import DECIMALS
from suite.results.custom_metric import CustomMetric
from suite.results.schema import FAILURES, Case, MetricFacts, Row, was_killed
from suite.study.plan import sweeps
from suite.study.spec import Study, Tolerances
from suite.worker.metrics import METRICS

LARGEST_LOSS = -math.log(np.finfo(float).eps)
"""The cross-entropy of a row that a model gets wrong with certainty, as a tree does."""
ROUNDING = 1e-6
"""A probability that moves by less has not changed."""

Splits = dict[int, Row]
"""A case's rows on one side, by the number of their split."""


def compare_rows(
    base: Iterable[Row],
    head: Iterable[Row],
    tolerances: Tolerances,
    metrics: Mapping[str, str] | None = None,
    custom: Mapping[str, MetricFacts] | None = None,
) -> list[Verdict]:
    """Verdicts for every case of either side.

    A row holds its case, split, status and scores: NaN for one that a model does not give, and absent for one that was
    not recorded. It may also hold its predictions, as `Run.records` gives them.
    `metrics` names the metric that each part ranks by. Every metric in `custom` is judged too.
    """
    before, after = _by_case(base), _by_case(head)
    metrics, custom = metrics or {}, custom or {}
    higher = {name: metric.higher_is_better for name, metric in METRICS.items()}
    higher |= {name: metric.higher_is_better for name, metric in custom.items()}
    verdicts: list[Verdict] = []
    for case in before | after:
        old, new = before.get(case, {}), after.get(case, {})
        judged = tolerances.for_scores(case.algorithm, metrics.get(case.part, "accuracy"), *custom)
        judged = {name: tolerance for name, tolerance in judged.items() if name in higher}
        shared = _having(old, "ok") & _having(new, "ok")
        if "cross_entropy" not in judged:
            judged["cross_entropy"] = tolerances.for_probabilities(case.algorithm)
            judged["cross_entropy"] += _explained_by_labels(old, new, shared, judged["accuracy"])
        changed, n_test = _changed_predictions(old, new, shared)
        moved = _moved_probabilities(old, new, shared)
        for verdict in _compare_case(case, old, new, judged, higher):
            if verdict.compared:
                verdict = replace(verdict, changed=changed, n_test=n_test, moved=moved)
            verdicts.append(verdict)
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
    """The numbers of the splits that have one of these statuses."""
    return {number for number, row in splits.items() if row["status"] in statuses}


def _scored(splits: Splits, numbers: set[int], metric: str) -> set[int]:
    """Those of the splits that have a score by this metric."""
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
    least = math.exp(-LARGEST_LOSS)
    old = base["probabilities"][changed, base["labels"][changed]].clip(least)
    new = head["probabilities"][changed, head["labels"][changed]].clip(least)
    return float(np.log(old / new).sum()) / len(base["labels"])


def _compare_case(
    case: Case, base: Splits, head: Splits, judged: dict[str, float], higher: Mapping[str, bool]
) -> Iterator[Verdict]:
    """`judged` holds the tolerance of each metric to judge, and `higher` whether more of it is better."""
    base_ran, head_ran = _having(base, "ok"), _having(head, "ok")
    base_failed, head_failed = _having(base, *FAILURES), _having(head, *FAILURES)
    all_killed = all(was_killed(base[number].get("exit_code")) for number in base_failed)
    recovered = "inconclusive" if all_killed else "fixed"

    def one_sided(kind: str, side: str, note: str) -> list[Verdict]:
        """A verdict on each metric, with the score of the one side that has it."""
        splits, numbers = (base, base_ran) if side == "base" else (head, head_ran)
        found = []
        for metric in judged:
            if scored := _scored(splits, numbers, metric):
                mean = _mean(splits, scored, metric)
                old, new = (mean, None) if side == "base" else (None, mean)
                found.append(Verdict(case, metric, kind, old, new, note=note))
        return found or [Verdict(case, STATUS, kind, note=note)]

    if base_ran & head_failed:
        yield from one_sided("broken", "base", _reason(head, base_ran & head_failed))
        return
    if lacking := base_ran - head_ran:
        yield from one_sided("missing", "base", _reason(head, lacking) or "the head lacks splits that the base ran")
    elif base_ran:
        for metric, tolerance in judged.items():
            yield from _compare_metric(case, metric, tolerance, higher[metric], base, head, base_ran)
        if base_failed & head_ran:
            yield Verdict(case, STATUS, recovered, note=f"the base fails on some splits: {_reason(base, base_failed)}")
    elif head_ran:
        yield from one_sided(recovered if base_failed else "new", "head", _reason(base, base_failed))

    if head_failed and base_failed:
        yield Verdict(case, STATUS, "failing", note=f"fails on both sides: {_reason(head, head_failed)}")
    elif head_failed:
        yield Verdict(case, STATUS, "broken", note=f"new, and fails: {_reason(head, head_failed)}")
    elif not base_ran and not head_ran:
        yield Verdict(case, STATUS, "skipped", note=_reason(head, set(head)) or _reason(base, set(base)))


def _compare_metric(
    case: Case, metric: str, tolerance: float, higher_is_better: bool, base: Splits, head: Splits, shared: set[int]
) -> Iterator[Verdict]:
    on_base, on_head = _scored(base, shared, metric), _scored(head, shared, metric)
    if not on_base:
        if on_head:
            new = _mean(head, on_head, metric)
            yield Verdict(case, metric, "new", head=new, note="the base does not have this score")
        return
    old = _mean(base, on_base, metric)
    if any(metric not in head[number] for number in on_base):
        yield Verdict(case, metric, "inconclusive", old, note="the head was stored without this score")
    elif on_base - on_head:
        yield Verdict(case, metric, "missing", old, note="the head does not give this score")
    else:
        yield judge_score(case, metric, old, _mean(head, on_base, metric), tolerance, higher_is_better)


def _changed_predictions(base: Splits, head: Splits, shared: set[int]) -> tuple[int | None, int | None]:
    """How many test predictions changed, and of how many. None stands for a count that digests cannot give."""
    pairs = [(base[number], head[number]) for number in shared]
    if all("predicted" in row for pair in pairs for row in pair):
        changed = sum(int((old["predicted"] != new["predicted"]).sum()) for old, new in pairs)
        return changed, sum(len(old["predicted"]) for old, _ in pairs)
    if all(old.get("predicted_digest") == new.get("predicted_digest") for old, new in pairs):
        return 0, None
    return None, None


def _moved_probabilities(base: Splits, head: Splits, shared: set[int]) -> float | None:
    """The largest change of a probability. NaN if only cross-entropy shows one, and None without probabilities."""
    both = _scored(base, shared, "cross_entropy") & _scored(head, shared, "cross_entropy")
    pairs = [(base[number], head[number]) for number in both]
    if not pairs:
        return None
    if all("probabilities" in row for pair in pairs for row in pair):
        largest = max(float(np.abs(old["probabilities"] - new["probabilities"]).max()) for old, new in pairs)
        return largest if largest > ROUNDING else 0
    rounding = 2 * 10**-DECIMALS
    return math.nan if any(abs(old["cross_entropy"] - new["cross_entropy"]) > rounding for old, new in pairs) else 0


def compare_scores(base: list[Row], head: list[Row], study: Study, custom: Mapping[str, CustomMetric]) -> list[Verdict]:
    ranking = {name: part.measured_by for name, part in sweeps(study).items()}
    return compare_rows(base, head, study.check, ranking, {name: metric.facts for name, metric in custom.items()})

"""Compare two sides' scores and predictions, split by split."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np
from msgspec.structs import asdict

from suite.check.findings import STATUS, Case, Finding
from suite.errors import InputError
from suite.results.baseline import DECIMALS, Baseline, Entry, baseline_of
from suite.results.schema import FAILURES, Run
from suite.study.tolerances import Tolerances

Splits = dict[int, Entry]


@dataclass(frozen=True)
class Scores:
    """One side's results. A baseline file has no predictions, only their digests."""

    baseline: Baseline
    predictions: Mapping[tuple[Case, int], np.ndarray] = field(default_factory=dict)
    warnings: Mapping[str, str] = field(default_factory=dict)
    """One of each algorithm's, if it gave any."""

    @classmethod
    def of(cls, run: Run) -> "Scores":
        rows = ((row, run.arrays.get(row["key"], {})) for row in run.rows.to_dict("records"))
        predictions = {(Case.of(row), row["split"]): kept["predicted"] for row, kept in rows if "predicted" in kept}
        heard = zip(run.rows["algorithm"], run.rows["warnings"], strict=True)
        return cls(baseline_of(run), predictions, {name: text.partition("\n")[0] for name, text in heard if text})

    def by_case(self) -> dict[Case, Splits]:
        cases: dict[Case, Splits] = defaultdict(dict)
        for entry in self.baseline.entries:
            cases[Case.of(asdict(entry))][entry.split] = entry
        return dict(cases)


def require_same_data(base: Baseline, head: Baseline) -> None:
    def refuse(what: str) -> InputError:
        return InputError(f"The two sides cannot be compared: their data differ ({what}). Run both on one study.")

    for name in sorted(base.checksums.keys() & head.checksums.keys()):
        if base.checksums[name] != head.checksums[name]:
            raise refuse(f"the checksum of {name}")
    for part in base.splitting.keys() & head.splitting.keys():
        before, after = base.splitting[part], head.splitting[part]
        for key in before.keys() & after.keys():
            if before[key] != after[key]:
                raise refuse(f"{key} is {before[key]} and {after[key]}")
    labels = {(Case.of(asdict(entry)), entry.split): entry.labels for entry in base.entries if entry.labels}
    for entry in head.entries:
        if entry.labels and labels.get((Case.of(asdict(entry)), entry.split), entry.labels) != entry.labels:
            raise refuse(f"the test rows of {entry.dataset}")


def compare_scores(base: Scores, head: Scores, tolerances: Tolerances, metrics: Mapping[str, str]) -> list[Finding]:
    """Findings for every case of either side. `metrics` gives each part's own metric."""
    require_same_data(base.baseline, head.baseline)
    before, after = base.by_case(), head.by_case()
    findings: list[Finding] = []
    for case in before | after:
        judged = tolerances.for_scores(case.algorithm, metrics.get(case.part, "accuracy"))
        findings += _compare_case(case, before.get(case, {}), after.get(case, {}), judged)
    counts = {case: _changed(case, before[case], after[case], base, head) for case in before.keys() & after.keys()}
    return [replace(f, changed=counts[f.case][0], n_test=counts[f.case][1]) if f.compared else f for f in findings]


def _having(splits: Splits, *statuses: str) -> set[int]:
    return {number for number, entry in splits.items() if entry.status in statuses}


def _mean(splits: Splits, numbers: set[int], metric: str) -> float | None:
    values = [splits[number].scores[metric] for number in sorted(numbers) if metric in splits[number].scores]
    return round(fmean(values), DECIMALS) if values else None


def _reason(splits: Splits, numbers: set[int]) -> str:
    return next((splits[number].reason for number in sorted(numbers) if number in splits), "")


def _compare_case(case: Case, base: Splits, head: Splits, judged: dict[str, float]) -> Iterator[Finding]:
    ran, runs = _having(base, "ok"), _having(head, "ok")
    failed, fails = _having(base, *FAILURES), _having(head, *FAILURES)

    def whole(verdict: str, note: str) -> Iterator[Finding]:
        means = {m: (_mean(base, ran, m), None) if ran - runs else (None, _mean(head, runs, m)) for m in judged}
        return (Finding(case, m, verdict, a, b, note=note) for m, (a, b) in means.items() if (a, b) != (None, None))

    if ran & fails:
        yield from whole("broken", _reason(head, ran & fails))
    elif ran - runs:
        yield from whole("missing", _reason(head, ran - runs) or "the head did not run all of the base's splits")
    elif ran:
        for metric, tolerance in judged.items():
            yield from _compare_metric(case, metric, tolerance, base, head, ran)
    elif runs:
        yield from whole("fixed" if failed else "new", _reason(base, failed))

    if fails and failed and not ran & fails:
        yield Finding(case, STATUS, "same", note=f"fails on both sides: {_reason(head, fails)}")
    elif fails and not ran & fails:
        yield Finding(case, STATUS, "broken", note=f"new, and fails: {_reason(head, fails)}")


def _compare_metric(
    case: Case, metric: str, tolerance: float, base: Splits, head: Splits, shared: set[int]
) -> Iterator[Finding]:
    had, has = ({number for number in shared if metric in side[number].scores} for side in (base, head))
    if had - has:
        yield Finding(case, metric, "missing", _mean(base, had, metric), note="the head does not give this score")
    elif had:
        finding = Finding(case, metric, "same", _mean(base, had, metric), _mean(head, had, metric), tolerance)
        loss = round(finding.loss, DECIMALS)
        yield replace(finding, verdict="worse" if loss > tolerance else "better" if -loss > tolerance else "same")
    elif has:
        yield Finding(case, metric, "new", head=_mean(head, has, metric))


def _changed(case: Case, before: Splits, after: Splits, base: Scores, head: Scores) -> tuple[int | None, int | None]:
    """How many test predictions changed, and of how many."""
    shared = _having(before, "ok") & _having(after, "ok")
    pairs = [(base.predictions.get((case, n)), head.predictions.get((case, n))) for n in shared]
    known = [(old, new) for old, new in pairs if old is not None and new is not None]
    if len(known) == len(pairs):
        return sum(int((old != new).sum()) for old, new in known), sum(len(old) for old, _ in known)
    return (0 if all(before[n].predicted == after[n].predicted for n in shared) else None), None

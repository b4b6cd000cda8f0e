"""A check's verdicts in words: a few sentences, and a short table with the worst first."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from suite.analysis.summary import grouped
from suite.check.verdicts import COSTS, KINDS, STATUS, CheckResult, Verdict
from suite.report import wording
from suite.report.document import Table
from suite.report.text import one_line, shortened
from suite.report.wording import counted, listed
from suite.results.schema import MAIN, Case

LONGEST_NOTE = 160
MOST_TERMINAL_ROWS = 20
MOST_CAUSES = 10
_UNCOMPARED = {
    "broken": "broken",
    "missing": "missing from the head",
    "failing": "failing on both sides",
    "fixed": "failing on the base",
    "new": "new",
    "skipped": "skipped",
}


def title(result: CheckResult) -> str:
    return f"Check of {result.study}: {result.base} → {result.head}"


def case_name(case: Case) -> str:
    varied = f" {wording.settings(case.varied)}" if case.varied else ""
    part = "" if case.part == MAIN else f" ({case.part})"
    return one_line(f"{case.algorithm}{varied} on {case.dataset} {case.n_samples}×{case.n_features}{part}")


def amount(measure: str, value: float | None) -> str:
    if value is None:
        return ""
    return wording.amount(measure, value) if measure in COSTS else f"{value:.4f}"


def change(verdict: Verdict) -> str:
    if verdict.ratio is not None:
        return f"×{verdict.ratio:.2f} ({verdict.low:.2f}–{verdict.high:.2f})"
    return "" if verdict.base is None or verdict.head is None else wording.signed(verdict.head - verdict.base, 4)


def _is_score(verdict: Verdict) -> bool:
    return verdict.is_score and verdict.compared


def _predictions(verdict: Verdict) -> str:
    if not _is_score(verdict):
        return ""
    if verdict.n_test is None:
        return "some" if verdict.changed is None else "none"
    return f"{verdict.changed} of {verdict.n_test}"


def changes(verdicts: list[Verdict], most: int | None = None) -> Table:
    """A row for all that is worth a look. A case's scores of one kind share a row, which shows the first of them."""
    remarked = {one.case for one in verdicts if _is_score(one) and one.kind != "same"}
    scored = {one.case for one in verdicts if _is_score(one)}
    groups: dict[tuple[Case, str, str], list[Verdict]] = defaultdict(list)
    for one in verdicts:
        if one.kind == "same" and not (_is_score(one) and one.changed != 0 and one.case not in remarked):
            continue
        if one.kind != "skipped" and not (one.kind == "new" and one.case in scored):
            groups[one.case, one.kind, "scores" if one.is_score else one.measure].append(one)
    header = ["verdict", "case", "measure", "base", "head", "change", "predictions changed", "note"]
    rows = []
    for group in groups.values():
        # Cross-entropy is on a scale of its own, and would always seem the largest change.
        first = max(group, key=lambda one: (one.measure != "cross_entropy", abs(one.loss)))
        name = "" if first.measure == STATUS else wording.label(first.measure)
        measure = f"{name} and {len(group) - 1} more" if len(group) > 1 else name
        values = [amount(first.measure, first.base), amount(first.measure, first.head), change(first)]
        note = shortened(first.note, LONGEST_NOTE)
        rows.append([first.kind, case_name(first.case), measure, *values, _predictions(first), note])
    shown = rows[:most]
    note = f"These are the worst {len(shown)} of {len(rows)} rows. All are in check.csv." if shown != rows else ""
    return Table.of_text("changes", "What changed", header, shown, note=note)


def _named(cases: Iterable[Case], among: Iterable[Case]) -> str:
    """Cases by their algorithm alone, where that is all of its cases."""
    chosen = dict.fromkeys(cases)
    partly = {case.algorithm for case in among if case not in chosen}
    return listed(dict.fromkeys(case_name(case) if case.algorithm in partly else case.algorithm for case in chosen))


def _measures_of(verdicts: list[Verdict], among: Iterable[Case]) -> str:
    measures = ("some splits" if one.measure == STATUS else wording.label(one.measure) for one in verdicts)
    return f"{listed(dict.fromkeys(measures))} of {_named((one.case for one in verdicts), among)}"


def headline(result: CheckResult) -> str:
    """The outcome, with how many cases it covers and all that it does not."""
    verdicts = result.verdicts
    cases = {one.case for one in verdicts}
    worst = {one.case: one.kind for one in reversed(verdicts) if one.compared}
    counts = Counter(worst.values())
    tally = ", ".join(f"{counts[kind]} {kind}" for kind in KINDS if counts[kind])
    outcome = ["Passed", "Failed", "Could not check"][result.exit_code]
    text = f"{outcome}: {len(worst)} of {counted(len(cases), 'case')} compared" + (f" ({tally})." if tally else ".")

    left = [f"{name} (ran on neither side)" for name in result.never_ran]
    for kind, words in _UNCOMPARED.items():
        of_kind = [one for one in verdicts if one.kind == kind and one.case.algorithm not in result.never_ran]
        if whole := [one.case for one in of_kind if one.case not in worst]:
            left.append(f"{_named(whole, cases)} ({words})")
        if partly := [one for one in of_kind if one.case in worst]:
            left.append(f"{_measures_of(partly, cases)} ({partly[0].note if kind == 'skipped' else words})")
    if unsure := [one for one in verdicts if one.kind == "inconclusive"]:
        left.append(f"{_measures_of(unsure, cases)} (inconclusive)")
    timed = {one.case for one in verdicts if one.measure in COSTS}
    if result.untimed:
        left.append(f"time and memory ({result.untimed})")
    elif untimed := [case for case in worst if case not in timed]:
        left.append(f"time and memory of {_named(untimed, cases)} (its first split did not run)")
    if result.unused:
        left.append(f"{listed(result.unused)} (imported by no case)")
    if result.not_followed:
        left.append(f"the change to {listed(result.not_followed)} (no side is built from it)")
    return one_line(f"{text} Not compared: {'; '.join(left)}." if left else text)


def sentences(result: CheckResult) -> list[str]:
    """The headline first."""
    scores = {one.case: one for one in result.verdicts if _is_score(one)}
    said = [headline(result)]
    said += [f"{name} ran on neither side: {reason}" for name, reason in result.never_ran.items()]
    if changed := [one.changed for one in scores.values() if one.changed != 0]:
        total = "Test predictions" if None in changed else counted(sum(filter(None, changed)), "test prediction")
        said.append(f"{total} changed in {counted(len(changed), 'case')}.")
    elif scores:
        said.append("No test prediction changed.")
    if moved := {case: one.moved for case, one in scores.items() if one.moved and one.changed == 0}:
        sizes = [size for size in moved.values() if size and not math.isnan(size)]
        by = f" by up to {max(sizes):.2g}" if sizes else ""
        said.append(f"Probabilities moved{by}, though the labels held, for {_named(moved, scores)}.")
    if not result.strict and any(one.kind == "inconclusive" and one.pairs for one in result.verdicts):
        said.append("Inconclusive costs were too noisy or too near the tolerance to call, and fail only with --strict.")
    if differences := [f"{name} {old} → {new}" for name, (old, new) in result.ingredients.items() if old != new]:
        said.append(f"The sides differ in: {'; '.join(differences)}.")
    old, new = (version.rpartition(".")[0] for version in result.ingredients.get("python", ("", "")))
    if old != new:
        said.append(f"The base ran on Python {old} and the head on Python {new}, so a change may be Python's own.")
    for side, day in result.dated.items():
        said.append(
            f"The {side} fails with today's libraries, so those that it does not pin are as they were on {day}."
        )
    if heard := warnings(result, "head").keys() - warnings(result, "base").keys():
        kinds = listed(f"{algorithm} ({category})" for algorithm, category in sorted(heard))
        said.append(f"Warnings on the head that the base does not record: {kinds}. The page has their text.")
    return [one_line(sentence) for sentence in said]


def warnings(result: CheckResult, side: str) -> dict[tuple[str, str], str]:
    """By algorithm and category, the first one's text."""
    found: dict[tuple[str, str], str] = {}
    for row in result.rows.get(side, []):
        for line in row.get("warnings", "").splitlines():
            category, _, text = line.partition(": ")
            found.setdefault((row["algorithm"], category), text)
    return found


def causes(verdicts: list[Verdict], most: int | None = MOST_CAUSES) -> list[str]:
    """Where and why, once for all the regressions that share an answer."""
    cases = {one.case for one in verdicts}
    said = []
    for where, group in grouped((one for one in verdicts if one.where), lambda one: one.where).items():
        said.append(f"{'First bad' if group[0].first_bad else 'Where'}, for {_measures_of(group, cases)}: {where}.")
    for first, *others in grouped((one for one in verdicts if one.why), lambda one: one.culprits or one.why).values():
        alike = [one for one in others if one.why != first.why]
        text = f"Why, for {_measures_of([first, *(one for one in others if one not in alike)], cases)}: {first.why}."
        said.append(f"{text} The same functions explain {_measures_of(alike, cases)}." if alike else text)
    said = [one_line(sentence) for sentence in said]
    if most and len(said) > most:
        said[most:] = [f"{len(said) - most} more causes are on the page and in check.csv."]
    return said

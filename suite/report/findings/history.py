"""What changed along asv's history, in sentences."""

import shlex
from collections import Counter
from statistics import geometric_mean, mean

from suite.analysis.series import COMMITS, Series
from suite.analysis.summary import grouped
from suite.check.verdicts import REGRESSIONS, STATUS
from suite.history.review import Change, Review
from suite.report.wording import counted, label, listed, score, signed
from suite.results.schema import Case

MOST_SENTENCES = 5
"""For one series. Its table holds every change."""


def history_findings(reviews: list[Review]) -> list[str]:
    found = []
    for review in reviews:
        series, lasting = review.series, [one for one in review.changes if one.shape != "undone"]
        groups = grouped(
            lasting, lambda one: (one.name, one.shape, one.before, one.after, one.is_cost and (one.measure, one.kind))
        )
        ordered = sorted(groups.values(), key=_importance, reverse=True)
        say = {"scores": _of_scores, "costs": _of_costs, "values": _of_values}[review.about]
        found += [say(changes, series) for changes in ordered[:MOST_SENTENCES]]
        where = f"{len(series.steps)} {series.over} ({series.held})"
        if len(ordered) > MOST_SENTENCES:
            found.append(f"The tables of changes over {where} hold {len(ordered) - MOST_SENTENCES} more like these.")
        if review.about == "scores" and not lasting:
            found.append(_all_clear(review, where))
    return found


def _importance(changes: list[Change]) -> tuple[bool, bool, int]:
    return changes[0].shape != "suspect", any(one.kind in REGRESSIONS for one in changes), len(changes)


def _all_clear(review: Review, where: str) -> str:
    """It names the scores that the newest step and an earlier one both measured."""
    *earlier, newest = review.series.steps.values()
    names = [name for name in review.metrics if newest[name].notna().any()]
    names = [name for name in names if any(each[name].notna().any() for each in earlier)]
    if not names:
        return f"Over {where}, the newest has no score to compare."
    cases = counted(int(newest[names].notna().any(axis=1).sum()), "case")
    text = f"Over {where}, there is no lasting change past the tolerance in {listed(map(label, names))} of {cases}."
    undone = len({change.subject for change in review.changes})
    return f"{text} {counted(undone, 'case')} changed and changed back." if undone else text


def _span(change: Change, series: Series) -> str:
    tag, step = series.tagged or ("", "")
    before = f"the tag {tag}" if step == change.before and change.shape == "drift" else change.before
    return f"From {before} to {change.after}"


def _of_scores(changes: list[Change], series: Series) -> str:
    first, said = changes[0], []
    moved = [(one, one.old, one.new) for one in changes if one.old is not None and one.new is not None]
    if moved:
        counts = Counter(one.measure for one, _, _ in moved)
        measure = "accuracy" if "accuracy" in counts else counts.most_common(1)[0][0]
        moved = [each for each in moved if each[0].measure == measure]
        most, old, new = max(moved, key=lambda each: each[0].size)
        assert isinstance(most.subject, Case), "only cases have scores"
        said.append(
            f"{first.name}'s {label(measure)} {'drifted' if first.shape == 'drift' else 'changed'} in "
            f"{counted(len(moved), 'case')}, by {signed(mean(new - old for _, old, new in moved))} on average and most "
            f"on {most.subject.dataset} with {counted(most.subject.n_features, 'dimension')} and "
            f"{most.subject.n_samples:,} rows ({score(old)} to {score(new)})"
        )
    for measure, cases in Counter(one.measure for one in changes if one.kind == "missing").items():
        said.append(f"{first.name}'s {label(measure)} disappeared in {counted(cases, 'case')}")
    for kind, cases in Counter(one.kind for one in changes if one.measure == STATUS).items():
        said.append(f"{first.name} {'works again' if kind == 'fixed' else 'broke'} in {counted(cases, 'case')}")
    return f"{_span(first, series)}, {'; '.join(said)}."


def _of_values(changes: list[Change], series: Series) -> str:
    most, cases = max(changes, key=lambda one: one.size), counted(len(changes), "case")
    if most.old is None:
        return f"{_span(most, series)}, {most.name} broke in {cases}."
    return f"{_span(most, series)}, {most.name} changed in {cases}, most from {most.old:.4g} to {most.new:.4g}."


def _of_costs(changes: list[Change], series: Series) -> str:
    first = changes[0]
    ratio = geometric_mean((one.new or 1) / (one.old or 1) for one in changes)
    is_case = isinstance(first.subject, Case)
    what = f"{first.name}'s {label(first.measure)}" if is_case else first.name
    size = f"{ratio:.2f}× in {counted(len(changes), 'case')}"
    command = _settling_command(first, series) if is_case else ""
    if first.shape == "suspect":
        text = f"Suspect, not a finding: {what} was {size} at {first.after}, which is one measurement."
        return f"{text} To settle it: {command}" if command else text
    verb = "drifted to" if first.shape == "drift" else "went to"
    text = f"{_span(first, series)}, {what} {verb} {size} ({series.held})."
    return f"{text} To confirm it: {command}" if command and first.kind == "worse" else text


def _settling_command(change: Change, series: Series) -> str:
    if series.over == COMMITS:
        steps = list(series.steps)
        apart = steps.index(change.after) - steps.index(change.before) > 1
        return f"clfbench check --base git:{change.before} --head git:{change.after}" + (" --bisect" if apart else "")
    libraries = [[each.split(" ") for each in step.split(", ")] for step in (change.before, change.after)]
    if any(len(words) != 2 or words[0] == "python" for side in libraries for words in side):
        return ""
    base, head = (" ".join("==".join(words) for words in side) for side in libraries)
    return shlex.join(["clfbench", "check", "--base", base, "--head", head])

"""One dataset's ranking, in plain sentences."""

from suite.analysis.cases import BASELINE, Part
from suite.analysis.intervals import Comparison
from suite.analysis.ranking import LABEL_METRIC, Ranking, Standing, prefers_auc
from suite.analysis.summary import CaseSummary
from suite.report.wording import confidence, gap_span, label, listed, marked, p_value, score, seconds, signed, span
from suite.results.schema import IN_STRETCHES


def answer(part: Part, ranking: Ranking) -> str:
    cases, where = part.largest[ranking.dataset], f"On {ranking.dataset}"
    if len(cases) < len(part.plain[ranking.dataset]):
        where += f" ({training_rows(part, cases[0])} rows × {cases[0].n_features})"
    if condition := part.condition(ranking.dataset):
        where += f", {condition}"
    if not ranking.standings:
        prefitted = why_prefitted_are_unranked(part, cases)
        which = "no algorithm that was fitted here" if prefitted else "no algorithm"
        return " ".join([f"{where}, {which} has a complete {label(ranking.metric)}, so none is ranked.", *prefitted])
    if ranking.passed_over:
        race = "on the first splits" if part.scheme(ranking.dataset) in IN_STRETCHES else "by another metric"
        return (
            f"{where}, the best by {label(ranking.metric)} is not known: a race {race} stopped "
            f"{listed(case.algorithm for case in ranking.passed_over)}. Run again without --race to fill them in."
        )
    if ranking.at_chance:
        said = [f"{where}, {_at_chance(ranking)}"]
    else:
        baseline = _baseline(ranking, condition)
        said = [f"{where}, {_best(ranking)}", *_confidence(ranking), *baseline, *_cheaper(ranking)]
    return " ".join(
        [*said, *_stopped(ranking), *_label_only(ranking), *_metric_used(part, ranking), *_unranked(part, ranking)]
    )


def training_rows(part: Part, case: CaseSummary) -> str:
    return f"{case.n_samples:,} or more" if part.trains_on_more(case.dataset, case.n_samples) else f"{case.n_samples:,}"


def _names(standings: list[Standing]) -> str:
    return listed(one.case.algorithm for one in standings)


def _in_baseline_metric(ranking: Ranking) -> str:
    return "" if ranking.baseline_metric == ranking.metric else f" in {label(ranking.baseline_metric)}"


def _at_chance(ranking: Ranking) -> str:
    """Without the first's own interval, which takes no account of its being the luckiest of many."""
    first = ranking.standings[0]
    which = "no algorithm with an AUC" if ranking.label_only else "no algorithm"
    text = (
        f"{which} is shown to beat {BASELINE}{_in_baseline_metric(ranking)}, so the ranking may be noise "
        f"({BASELINE} always gives the commonest label). {first.case.algorithm} comes first, with "
        f"{label(ranking.metric)} {score(first.score.value)}"
    )
    if first.over_baseline and first.over_baseline.tested and ranking.baseline_metric == ranking.metric:
        text += f"; its lead over {BASELINE} is {_gap(first.over_baseline)}"
    return f"{text}."


def _best(ranking: Ranking) -> str:
    best, *others = ranking.standings
    name, result = best.case.algorithm, f"{label(ranking.metric)} {score(best.score.value)}"
    if best.score.low <= best.score.high:
        result += f" (95% interval {span(best.score)})"
    if not others:
        return f"{name} has {result}."
    if ranking.tied:
        return f"{name} scores best, with {result}, but {_names(ranking.tied)} cannot be told apart from it."
    if not ranking.has_winner:
        return f"{name} scores best, with {result}; one split without predictions allows no test of its lead."
    if ranking.unranked or not all(one.is_worse for one in ranking.label_only):
        which = (
            "that are ranked"
            if any(case.prefitted for case in ranking.unranked)
            else f"with a complete {label(ranking.metric)}"
        )
        beaten = _names(others) if len(others) == 1 else f"all the others {which}"
        return f"{name} scores best, with {result}, and beats {beaten}."
    beaten = _names(others) if len(others) == 1 else "all the others"
    return f"{name} is best, with {result}, and beats {beaten}."


def _gap(comparison: Comparison) -> str:
    return f"{signed(comparison.gap.mean).lstrip('+')} ({gap_span(comparison.interval)})"


def _confidence(ranking: Ranking) -> list[str]:
    """For a comparison of two algorithms, with or without the baseline behind them."""
    best, *others = ranking.standings
    rivals = [other for other in others if other.case.algorithm != BASELINE]
    if best.case.algorithm == BASELINE or len(rivals) != 1 or not (behind := rivals[0].behind) or not behind.tested:
        return []
    return [
        f"The gap to {rivals[0].case.algorithm} is {_gap(behind)}, and the confidence that they differ is "
        f"{confidence(behind.p)} ({p_value(behind.p)})."
    ]


def _baseline(ranking: Ranking, condition: str) -> list[str]:
    baseline = f"{BASELINE}{_in_baseline_metric(ranking)} {condition}".rstrip()
    tested = [one for one in ranking.standings + ranking.label_only if one.over_baseline and one.over_baseline.tested]
    if weak := [one for one in tested if not one.beats_baseline]:
        # Then its own interval leaves chance out, and the reader needs to know why that is not enough.
        passes_alone = any(one.over_baseline and Comparison(one.over_baseline.gap).positive for one in weak)
        allowing = f", allowing for the luck of testing {len(tested)} algorithms" if passes_alone else ""
        return [f"Not shown to beat {baseline}{allowing}: {_names(weak)}."]
    if len(tested) < 2:
        return []
    which = "All that were compared" if ranking.unranked else "All"
    return [f"{which} beat {baseline}."]


def _cheaper(ranking: Ranking) -> list[str]:
    if not (cheaper := ranking.cheaper) or not cheaper.behind:
        return []
    own, best = (marked(seconds(case.seconds), case.threaded) for case in (cheaper.case, ranking.best))
    return [
        f"A cheaper choice is {cheaper.case.algorithm}: it fits and predicts in {own} against {best}, and loses at "
        f"most {score(cheaper.behind.interval.high)} in {label(ranking.metric)}."
    ]


def _stopped(ranking: Ranking) -> list[str]:
    if not ranking.stopped:
        return []
    return [f"The race stopped {_names(ranking.stopped)} early, so each has a score from fewer splits."]


def _label_only(ranking: Ranking) -> list[str]:
    best, said = ranking.best, []
    for one in ranking.label_only:
        if one.behind is None or not one.behind.tested:
            verdict = "the gap is untested"
        elif one.behind.differs:
            verdict = "it is worse" if one.is_worse else "it is better"
        else:
            verdict = "they cannot be told apart"
        lack = "has no usable class scores" if one.case.contradictory else "gives only labels"
        said.append(
            f"{one.case.algorithm} {lack} and so has no AUC. By {label(LABEL_METRIC)} it scores "
            f"{score(one.score.value)} against {best.algorithm}'s {score(best[LABEL_METRIC].value)}: {verdict}."
        )
    return said


def _metric_used(part: Part, ranking: Ranking) -> list[str]:
    """Where the ranking, the tuning and the default for a table do not use one metric."""
    cases = [one.case for one in ranking.standings if one.case.algorithm != BASELINE]
    if part.facts.tuned_by:
        return [f"Tuning was by {label(part.facts.tuned_by)}."]
    if not cases or not prefers_auc(part, ranking.dataset):
        return []
    if ranking.metric == "auc":
        tuned = any(case.count("cv_score") for case in cases)
        return [f"Tuning was by {label(part.metric)}; name the metric auc to tune by AUC."] if tuned else []
    if any(case.count("auc") for case in cases) or not _tests_both_classes(part, ranking.dataset):
        cause = "too few test sets hold both classes"
    elif any(case.contradictory for case in cases):
        cause = "no ranked algorithm has usable class scores"
    else:
        cause = "the ranked algorithms give only labels"
    return [f"The ranking is by {label(ranking.metric)}, not AUC, since {cause}."]


def _tests_both_classes(part: Part, dataset: str) -> bool:
    return dataset not in part.pooled or bool(part.tested_classes[dataset].all(axis=1).any())


def _unranked(part: Part, ranking: Ranking) -> list[str]:
    incomplete = [case.algorithm for case in ranking.unranked if not case.prefitted]
    said = [f"Not ranked, for want of a complete score: {listed(incomplete)}."] if incomplete else []
    return said + why_prefitted_are_unranked(part, ranking.unranked)


def why_prefitted_are_unranked(part: Part, cases: list[CaseSummary]) -> list[str]:
    names, said = dict.fromkeys(case.algorithm for case in cases if case.prefitted), []
    if saved := [name for name in names if name in part.facts.saved]:
        said.append(f"Not ranked, since a saved model may have been fitted on these test rows: {listed(saved)}.")
    if others := [name for name in names if name not in saved]:
        said.append(
            f"Not ranked, since a model that was fitted beforehand may have seen the test rows: {listed(others)}."
        )
    return said

"""What a run found, in plain sentences."""

from math import isfinite

import pandas as pd

from suite.analysis.answers import Analysis, analyse
from suite.analysis.cases import BASELINE, Part
from suite.analysis.intervals import ALPHA
from suite.analysis.ranks import Overall
from suite.analysis.replication import replications
from suite.report import caveats, sweep_findings
from suite.report.ranking_findings import answer
from suite.report.wording import counted, label, listed, p_value, score
from suite.results.schema import Run

MANY_DATASETS = 5
"""From this many on, a report opens with the overall result, and each dataset's own is further down."""


def findings(run: Run, analyses: list[Analysis] | None = None) -> list[str]:
    """What goes at the top of a report."""
    analyses = analyse(run) if analyses is None else analyses
    found = caveats.alarms(run) + _replicated([analysis.part for analysis in analyses])
    for main in analyses[:1]:
        found += answers(main) + caveats.of_part(main.part)
    return found + caveats.troubles(run)


def has_many_datasets(analysis: Analysis) -> bool:
    return len(analysis.rankings) >= MANY_DATASETS and analysis.overall is not None


def answers(analysis: Analysis) -> list[str]:
    """What one part found."""
    if has_many_datasets(analysis):
        return overall_findings(analysis) + sweep_findings.headlines(analysis)
    found = [answer(analysis.part, ranking) for ranking in analysis.rankings[: 2 * MANY_DATASETS]]
    if len(analysis.rankings) > len(found):
        found.append(f"The tables cover {counted(len(analysis.rankings) - len(found), 'more dataset')}.")
    return found + (sweep_findings.headlines(analysis) or overall_findings(analysis))


def overall_findings(analysis: Analysis) -> list[str]:
    overall = analysis.overall
    if not overall:
        return []
    top = overall.ranks.min()
    leaders = [str(name) for name, rank in overall.ranks.items() if rank == top]
    text = (
        f"Over {len(overall.gains)} datasets, {listed(leaders)} {'has' if len(leaders) == 1 else 'share'} the best "
        f"mean rank ({top:.1f} of {len(overall.ranks)}){left_out(overall)}."
    )
    if isfinite(overall.friedman_p):
        verdict = "shows" if overall.friedman_p < ALPHA else "does not show"
        text += f" Friedman's test {verdict} that the algorithms differ ({p_value(overall.friedman_p)})."
    if len(overall.metrics) > 1:
        text += f" Each dataset's ranks are by its own metric: {' or '.join(map(label, overall.metrics))}."
    own = [name for name in analysis.own_algorithms if name in overall.gains]
    if not own:
        return [text, _by_wilcoxon(leaders[0], overall.pairs, "all pairs")]
    tests = overall.against_the_others(own)
    return [
        text,
        *(_by_wilcoxon(name, tests, "the comparisons of your own algorithms") for name in own[:MANY_DATASETS]),
    ]


def _by_wilcoxon(name: str, pairs: pd.DataFrame, family: str) -> str:
    others: dict[str, list[str]] = {"better": [], "worse": [], "cannot tell": []}
    for one, other, verdict in pairs[["algorithm", "against", "verdict"]].itertuples(index=False):
        if one == name:
            others[verdict].append(other)
        elif other == name:
            others[{"better": "worse", "worse": "better"}.get(verdict, verdict)].append(one)
    verbs = {"better": "beats", "worse": "loses to", "cannot tell": "cannot be told apart from"}
    said = "; it ".join(f"{verbs[verdict]} {listed(names)}" for verdict, names in others.items() if names)
    return f"By Wilcoxon's test over the datasets, with Holm's correction for {family}, {name} {said}."


def left_out(overall: Overall) -> str:
    """A clause that names every algorithm without a mean rank, however many there are."""
    reasons = [f"{name} (not ranked on {listed(datasets)})" for name, datasets in overall.unranked.items()]
    if overall.has_baseline:
        reasons.append(f"{BASELINE} (the baseline)")
    return f", leaving out {listed(reasons, most=len(reasons))}" if reasons else ""


def _replicated(every: list[Part]) -> list[str]:
    found = []
    for part in every:
        judged = [one for one in replications(part) if one.verdict != "not comparable"]
        if not judged:
            continue
        misses = [one for one in judged if one.verdict == "differs"]
        where = "" if part is every[0] else f' under "{part.facts.title or part.name}"'
        text = (
            f"Of {counted(len(judged), 'published score')}{where}, {len(judged) - len(misses)} "
            f"{'lies' if len(judged) - len(misses) == 1 else 'lie'} in the 95% range of a single split of ours."
        )
        if misses:
            far = max(misses, key=lambda one: abs(one.published - one.measured.value))
            text += (
                f" The widest gap is {far.claim.algorithm}'s {label(far.column)} on {far.claim.dataset}: "
                f"{score(far.published)} published, {score(far.measured.value)} here."
            )
        found.append(text)
    return found

"""What a run found, and what a reader must know before trusting it, in plain sentences."""

from collections import Counter
from math import isfinite

import numpy as np
import pandas as pd

from suite.analysis.answers import Analysis, analyse
from suite.analysis.cases import BASELINE, Part, parts
from suite.analysis.intervals import ALPHA
from suite.analysis.overall import Overall
from suite.analysis.ranking import Ranking
from suite.analysis.summary import grouped
from suite.report.findings import readings
from suite.report.findings.rankings import answer, why_prefitted_are_unranked
from suite.report.findings.sweeps import headlines
from suite.report.wording import THREADED, counted, label, listed, p_value, score, under
from suite.results.schema import IN_STRETCHES, PENDING, Run

MANY_DATASETS = 5
"""From this many on, a report opens with the overall result, and each dataset's own is further down."""


def findings(run: Run, analyses: list[Analysis] | None = None) -> list[str]:
    """What goes at the top of a report."""
    analyses = analyse(run) if analyses is None else analyses
    found = alarms(run) + _replicated(analyses)
    for main in analyses[:1]:
        found += answers(main) + caveats(main.part)
    return found + troubles(run) + _of_second_reading(run)


def _of_second_reading(run: Run) -> list[str]:
    if run.second is None:
        return []
    return [f"In the second reading: {text}" for text in _missing_classes(parts(run.second)[0]) + troubles(run.second)]


def has_many_datasets(analysis: Analysis) -> bool:
    return len(analysis.rankings) >= MANY_DATASETS and analysis.overall is not None


def answers(analysis: Analysis) -> list[str]:
    """What one part found."""
    if has_many_datasets(analysis):
        unranked = why_prefitted_are_unranked(analysis.part, analysis.part.cases)
        doubts = map(readings.in_brief, analysis.doubts.values())
        return [*overall_findings(analysis), *doubts, *unranked, *headlines(analysis)]
    shown, rest = analysis.rankings[: 2 * MANY_DATASETS], analysis.rankings[2 * MANY_DATASETS :]
    found = [*dataset_answers(analysis, ranking) for ranking in shown]
    found += [readings.in_brief(analysis.doubts[each.dataset]) for each in rest if each.dataset in analysis.doubts]
    if rest:
        found.append(f"The tables cover {counted(len(rest), 'more dataset')}.")
    return found + (headlines(analysis) or overall_findings(analysis))


def dataset_answers(analysis: Analysis, ranking: Ranking) -> list[str]:
    doubt = analysis.doubts.get(ranking.dataset)
    return readings.in_full(doubt) if doubt else [answer(analysis.part, ranking)]


def overall_findings(analysis: Analysis) -> list[str]:
    overall = analysis.overall
    if not overall:
        return []
    text = f"Over {len(overall.gains)} datasets{as_read(overall)}, {_best_mean_rank(overall)}{left_out(overall)}."
    if isfinite(overall.friedman_p):
        verdict = "shows" if overall.friedman_p < ALPHA else "does not show"
        text += f" Friedman's test {verdict} that the algorithms differ ({p_value(overall.friedman_p)})."
    if len(overall.metrics) > 1:
        text += f" Each dataset's ranks are by its own metric: {' or '.join(map(label, overall.metrics))}."
    if overall.conditions and (other := analysis.overall_in_other_readings):
        text += f" With the other reading of {listed(overall.conditions)}, {_best_mean_rank(other)}."
    own = [name for name in analysis.own_algorithms if name in overall.gains]
    if not own:
        return [text, _by_wilcoxon(str(overall.ranks.idxmin()), overall, overall.pairs, "all pairs")]
    tests = overall.against_the_others(own)
    return [
        text,
        *(_by_wilcoxon(name, overall, tests, "the comparisons of your own algorithms") for name in own[:MANY_DATASETS]),
    ]


def _best_mean_rank(overall: Overall) -> str:
    top = overall.ranks.min()
    leaders = [str(name) for name, rank in overall.ranks.items() if rank == top]
    verb = "has" if len(leaders) == 1 else "share"
    return f"{listed(leaders)} {verb} the best mean rank ({top:.1f} of {len(overall.ranks)})"


def _by_wilcoxon(name: str, overall: Overall, pairs: pd.DataFrame, family: str) -> str:
    others: dict[str, list[str]] = {"better": [], "worse": [], "cannot tell": []}
    for one, other, verdict in pairs[["algorithm", "against", "verdict"]].itertuples(index=False):
        if one == name:
            others[verdict].append(other)
        elif other == name:
            others[{"better": "worse", "worse": "better"}.get(verdict, verdict)].append(one)
    verbs = {"better": "beats", "worse": "loses to", "cannot tell": "cannot be told apart from"}
    said = "; it ".join(f"{verbs[verdict]} {listed(names)}" for verdict, names in others.items() if names)
    over = f"over the datasets{as_read(overall)}"
    return f"By Wilcoxon's test {over}, with Holm's correction for {family}, {name} {said}."


def as_read(overall: Overall) -> str:
    """A clause with the condition of each table that can be read in two ways."""
    tables = [under(dataset, condition) for dataset, condition in overall.conditions.items()]
    return f", among them {listed(tables)}" if tables else ""


def left_out(overall: Overall) -> str:
    """A clause that names every algorithm without a mean rank, however many there are."""
    reasons = [f"{name} (not ranked on {listed(datasets)})" for name, datasets in overall.unranked.items()]
    if overall.has_baseline:
        reasons.append(f"{BASELINE} (the baseline)")
    return f", leaving out {listed(reasons, most=len(reasons))}" if reasons else ""


def _replicated(analyses: list[Analysis]) -> list[str]:
    found = []
    for analysis in analyses:
        judged = [row for row in analysis.replications.to_dict("records") if row["verdict"] != "not comparable"]
        if not judged:
            continue
        misses = [row for row in judged if row["verdict"] == "differs"]
        where = "" if analysis is analyses[0] else f' under "{analysis.part.facts.title or analysis.part.name}"'
        text = (
            f"Of {counted(len(judged), 'published score')}{where}, {len(judged) - len(misses)} "
            f"{'lies' if len(judged) - len(misses) == 1 else 'lie'} in the 95% range of a single split of ours."
        )
        if misses:
            far = max(misses, key=lambda row: abs(row["published"] - row["measured"]))
            text += (
                f" The widest gap is {far['algorithm']}'s {label(far['metric'])} on {far['dataset']}: "
                f"{score(far['published'])} published, {score(far['measured'])} here."
            )
        found.append(text)
    return found


def alarms(run: Run) -> list[str]:
    """Those that go above everything else."""
    found = []
    reasons = pd.concat([each.rows["reason"] for each in (run, run.second) if each])
    pending = int((reasons == PENDING).sum())
    if run.is_partial or pending:
        left = f": {pending:,} of its {counted(len(reasons), 'row')} have not run yet" if pending else ""
        found.append(f"This run is partial{left}. Run the same command again to finish it.")
    for dataset, facts in run.facts.datasets.items():
        for column, accuracy in facts.giveaways.items():
            if column in facts.columns or " + " not in column:
                found.append(
                    f'In {dataset}, the column "{column}" all but gives the label away: alone it has an accuracy of '
                    f"{score(accuracy)}. Drop it unless it is known at the time of prediction."
                )
            else:
                found.append(
                    f'In {dataset}, the columns "{column}" all but give the label away: together they have an '
                    f"accuracy of {score(accuracy)}. Drop them unless they are known at the time of prediction."
                )
    return found


def caveats(part: Part) -> list[str]:
    kinds = _contradictions, _raced, _not_raced, _missing_classes, _unlike_machines, _threads
    return [*kind(part) for kind in kinds]


def _contradictions(part: Part) -> list[str]:
    found, contradictory = [], [case for case in part.cases if case.contradictory]
    for name, cases in grouped(contradictory, lambda case: case.algorithm).items():
        datasets = dict.fromkeys(case.dataset for case in cases)
        tried = sum(case.algorithm == name and case.dataset in datasets for case in part.cases)
        share = f", in {len(cases):,} of {tried:,} cases" if len(cases) < tried else ""
        found.append(
            f"On {listed(datasets)}{share}, {name}'s class scores contradict its own predictions, so they are not "
            "used: it has no AUC or other metric of class scores there, and is not ranked by one."
        )
    return found


def _threads(part: Part) -> list[str]:
    if (threads := part.run.facts.threads or 1) > 1:
        return [
            f"Every algorithm could use {threads} threads, so the times are not comparable with those on one thread."
        ]
    names = dict.fromkeys(case.algorithm for case in part.cases if case.threaded)
    if not names:
        return []
    return [
        f"A time marked {THREADED} is not comparable with those on one thread: {listed(names)} used threads or "
        f"processes of {'its' if len(names) == 1 else 'their'} own."
    ]


def _raced(part: Part) -> list[str]:
    """One leaderboard says so itself."""
    stopped = sum(case.raced for case in part.cases)
    if not stopped or sum(map(len, part.grids.values())) < 2:
        return []
    return [
        f"The race stopped {stopped:,} of {counted(len(part.cases), 'case')} early. Charts, ranks and tests over "
        "datasets use the splits that each had. Forecasts and the findings on dimensions and rows leave them out. Run "
        "again without --race to fill them in."
    ]


def _not_raced(part: Part) -> list[str]:
    stopped = {case.dataset for case in part.cases if case.raced}
    names = [name for name in part.plain if part.scheme(name) in IN_STRETCHES and name not in stopped]
    if not names or not part.run.facts.settings(part.name).get("race"):
        return []
    return [f"There was no race on {listed(names)}: what loses on some stretches of the rows can win on the others."]


def _missing_classes(part: Part) -> list[str]:
    """For each table on which some test set lacks a class: which, and what that does to the scores."""
    found = []
    for dataset, rows in part.tested_classes.items():
        lacking, classes = rows == 0, part.dataset(dataset).classes
        if not lacking.any():
            continue
        names = [
            f'"{name}" ({counted(count, "row")})' if count else f'"{name}"'
            for (name, count), is_missing in zip(classes.items(), lacking.any(axis=0), strict=True)
            if is_missing
        ]
        which = f"the class {names[0]} is" if len(names) == 1 else f"the classes {listed(names)} are"
        where = "the test set" if len(rows) == 1 else f"{lacking.any(axis=1).sum()} of {len(rows)} test sets"
        if len(names) > 1 and len(rows) > 1:
            where = "some test sets"
        found.append(f"In {dataset}, {which} missing from {where}. {_effect(rows, dataset in part.pooled)}")
    return found


def _effect(rows: np.ndarray, pooled: bool) -> str:
    if rows.any(axis=0).sum() < 2:
        return "Only one class is tested, so AUC and balanced accuracy are undefined."
    if not pooled:
        return "AUC and balanced accuracy average over only the classes that each test set holds."
    text = "Balanced accuracy averages each class's recall over the test sets that hold it."
    undefined = int(((rows > 0).sum(axis=1) < 2).sum())
    if undefined == len(rows):
        text += " AUC is undefined on every split."
    elif undefined:
        text += f" AUC is undefined on {undefined} of {len(rows)} splits, and its mean is over the rest."
    return text


def _unlike_machines(part: Part) -> list[str]:
    if len(part.machines) < 2:
        return []
    return [
        f"Rows come from {len(part.machines)} unlike machines. Scores are from all of them; times and memory are "
        f"from {part.machines[0]} alone, except in the table of times by machine."
    ]


def troubles(run: Run) -> list[str]:
    """Failures and warnings, each said once."""
    rows, found = run.rows, []
    for status, verb in (("failed", "failed"), ("timeout", "timed out")):
        if names := Counter(rows["algorithm"][rows["status"] == status]):
            found.append(f"{counted(names.total(), 'fit')} of {len(rows):,} {verb}, in {listed(names)}.")
    if names := Counter(rows["algorithm"][rows["warnings"] != ""]):
        found.append(f"{counted(names.total(), 'fit')} gave warnings, in {listed(names)}.")
    return found

"""What a reader must know before trusting the numbers, as sentences."""

from collections import Counter

import numpy as np

from suite.analysis.cases import Part
from suite.report.wording import counted, listed, score
from suite.results.schema import PENDING, Run


def alarms(run: Run) -> list[str]:
    """Those that go above everything else."""
    found = []
    pending = int((run.rows["reason"] == PENDING).sum())
    if run.facts.partial or pending:
        left = f": {pending:,} of its {counted(len(run.rows), 'row')} have not run yet" if pending else ""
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


def of_part(part: Part) -> list[str]:
    return _raced(part) + _missing_classes(part) + _unlike_machines(part)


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

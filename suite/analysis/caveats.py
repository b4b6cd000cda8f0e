"""What a reader must know before trusting the numbers, as sentences."""

from collections import Counter

from suite.analysis.cases import Part
from suite.analysis.wording import counted, listed, score
from suite.results.schema import PENDING, Run


def alarms(run: Run) -> list[str]:
    """Those that go above everything else."""
    found = []
    pending = int((run.rows["reason"] == PENDING).sum())
    if run.facts.partial or pending:
        left = f": {pending:,} of its {counted(len(run.rows), 'row')} have not run yet" if pending else ""
        found.append(f"This run is partial{left}. Run the same command again to finish it.")
    for dataset, facts in run.facts.datasets.items():
        found += [
            f'In {dataset}, the column "{column}" all but gives the label away: alone it has an accuracy of '
            f"{score(accuracy)}. Drop it unless it is known at the time of prediction."
            for column, accuracy in facts.giveaways.items()
        ]
    return found


def rare_classes(part: Part) -> list[str]:
    found = []
    for dataset, cases in part.largest.items():
        facts, case = part.dataset(dataset), max(cases, key=lambda case: case.count("auc"))
        n_test = part.values(case, "n_test").mean() if len(case.done) else 0
        if not facts.rows or not n_test > 0 or part.scheme(dataset) not in ("folds", "holdout"):
            continue
        folds = round(facts.rows / n_test)
        rare = [f'"{name}" ({counted(rows, "row")})' for name, rows in facts.classes.items() if rows and rows < folds]
        if not rare:
            continue
        effect = "AUC and balanced accuracy average over only the classes that each test set holds"
        if case.count("auc") < len(case.done):
            effect = f"AUC is undefined on {len(case.done) - case.count('auc')} of {counted(len(case.done), 'split')}"
            effect += ", and its mean is over the rest" * bool(case.count("auc"))
        which = f"the class {rare[0]} is" if len(rare) == 1 else f"the classes {listed(rare)} are"
        found.append(f"In {dataset}, {which} too rare to be in every test set, so {effect}.")
    return found


def unlike_machines(part: Part) -> list[str]:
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

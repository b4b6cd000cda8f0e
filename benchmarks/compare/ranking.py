"""How often the ranking declares a winner among equal classifiers, and how often it finds a true gap of 0.05.

Every run draws a fresh table and fits real classifiers on 5 folds. Classifiers are exactly equal when they are one
model on interchangeable blocks of the columns, or when the labels are noise. The textbook corrected resampled t-test,
which sees only the folds' scores, is shown beside ours.

    python -m benchmarks.compare.ranking [RUNS [WORD IN A SCENARIO'S NAME]]
"""

import sys
from dataclasses import replace

import numpy as np
from scipy.special import ndtri
from sklearn import config_context
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from tabulate import tabulate

from suite.analysis.cases import parts
from suite.analysis.ranking import rankings
from suite.results.schema import MAIN, DatasetFacts, PartFacts, Run, RunFacts, frame
from suite.worker.metrics import METRICS, Answers, tally

ROWS, FOLDS, BLOCK = 2000, 5, 4
LEFT, RIGHT, BOTH = slice(BLOCK), slice(BLOCK, 2 * BLOCK), slice(None)
LDA, BAYES, KNN, NEAREST = LinearDiscriminantAnalysis(), GaussianNB(), KNeighborsClassifier(), KNeighborsClassifier(1)
TREE, MAJORITY = DecisionTreeClassifier(random_state=0), DummyClassifier()
CROWD = {"lda": (LDA, LEFT), "bayes": (BAYES, RIGHT), "knn": (KNN, LEFT), "majority": (MAJORITY, LEFT)}
BY_AUC = {"metric": "auc"}
RARE = {"one_in": 20}


def halves(model):
    return {"first": (model, LEFT), "second": (model, RIGHT)}


def blocks(model, count):
    """One model on each of `count` blocks of columns."""
    return {f"block {number}": (model, slice(number * BLOCK, (number + 1) * BLOCK)) for number in range(count)}


SEVENTEEN = blocks(BAYES, 17)
SIXTEEN_AND_MAJORITY = blocks(BAYES, 16) | {"majority": (MAJORITY, LEFT)}

# Name: the best balanced accuracy that each block of columns allows, the classifiers, and further settings.
SCENARIOS = {
    "equal: LDA on each half": ((0.8, 0.8), halves(LDA), {}),
    "equal: kNN on each half": ((0.8, 0.8), halves(KNN), {}),
    "equal: a tree on each half": ((0.8, 0.8), halves(TREE), {}),
    "equal: LDA on each half, 5% class": ((0.8, 0.8), halves(LDA), RARE),
    "equal: LDA on each half, 5% class, by AUC": ((0.8, 0.8), halves(LDA), RARE | BY_AUC),
    "equal: LDA on each half, 5% of 200 rows, by AUC": ((0.8, 0.8), halves(LDA), RARE | BY_AUC | {"rows": 200}),
    "equal: 17 algorithms": ((0.8,) * 17, SEVENTEEN, {}),
    "equal: 17 algorithms, 5% class, by AUC": ((0.8,) * 17, SEVENTEEN, RARE | BY_AUC),
    "equal: 16 that beat majority": ((0.8,) * 16, SIXTEEN_AND_MAJORITY, {}),
    "equal: 16 that beat majority, 5% class, by AUC": ((0.8,) * 16, SIXTEEN_AND_MAJORITY, RARE | BY_AUC),
    "equal: the best two of 17": ((0.8, 0.8) + (0.6,) * 15, SEVENTEEN, {}),
    "noise: LDA on each half": ((0.5, 0.5), halves(LDA), {}),
    "noise: LDA on each half, by AUC": ((0.5, 0.5), halves(LDA), BY_AUC),
    "noise: LDA on each half, 3 repeats, by AUC": ((0.5, 0.5), halves(LDA), BY_AUC | {"repeats": 3}),
    "noise: LDA on each half, 5% class, by AUC": ((0.5, 0.5), halves(LDA), RARE | BY_AUC),
    "noise: LDA on each half, 5% of 200 rows, by AUC": ((0.5, 0.5), halves(LDA), RARE | BY_AUC | {"rows": 200}),
    "noise: 1-NN on each half": ((0.5, 0.5), halves(NEAREST), {}),
    "noise: three and majority": ((0.5, 0.5), CROWD, {}),
    "noise: the same, every row three times": ((0.5, 0.5), CROWD, {"copies": 3}),
    "noise: three and majority, 5% class": ((0.5, 0.5), CROWD, RARE),
    "noise: three and majority, 5% class, by AUC": ((0.5, 0.5), CROWD, RARE | BY_AUC),
    "noise: 16 and majority": ((0.5,) * 16, SIXTEEN_AND_MAJORITY, {}),
    "noise: 16 and majority, 5% class, by AUC": ((0.5,) * 16, SIXTEEN_AND_MAJORITY, RARE | BY_AUC),
    "gap: LDA on all columns and on half": ((0.8, 0.727), {"first": (LDA, BOTH), "second": (LDA, LEFT)}, {}),
    "gap: LDA and kNN on the same columns": ((0.71, 0.5), {"first": (LDA, LEFT), "second": (KNN, LEFT)}, {}),
    "gap: LDA and a tree on the same columns": ((0.918, 0.5), {"first": (LDA, LEFT), "second": (TREE, LEFT)}, {}),
    "gap: unrelated errors, 0.90 and 0.85": ((0.9, 0.85), halves(LDA), {}),
    "gap: unrelated errors, 0.85 and 0.80": ((0.85, 0.8), halves(LDA), {}),
    "gap: unrelated errors, 0.75 and 0.70": ((0.75, 0.7), halves(LDA), {}),
    "gap: unrelated errors, 0.85 and 0.80, by AUC": ((0.85, 0.8), halves(LDA), BY_AUC),
    "gap: one of 16 at 0.85 behind one at 0.90": ((0.9,) + (0.85,) * 16, SEVENTEEN, {}),
}


def simulated(seed, accuracies, models, metric="balanced_accuracy", copies=1, rows=ROWS, one_in=2, repeats=1):
    """A run on a fresh table, in which one row of every `one_in` is positive."""
    random, distinct = np.random.default_rng(seed), rows // copies
    y = (random.permutation(distinct) % one_in == 1).astype(int)
    shifts = np.repeat(ndtri(accuracies), BLOCK) / BLOCK**0.5
    X = random.normal(size=(distinct, len(shifts))) + np.outer(2 * y - 1, shifts)
    results, arrays = [], {}
    folds = StratifiedKFold(FOLDS)
    if repeats > 1:
        folds = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=repeats, random_state=seed)
    for split, fold in enumerate(folds.split(X, y)):
        train, test = (np.repeat(side, copies) for side in fold)
        for name, (model, columns) in models.items():
            scores = model.fit(X[train, columns], y[train]).predict_proba(X[test, columns])
            predicted, key = scores.argmax(axis=1), f"{name} {split}"
            score = METRICS[metric].compute(Answers(y[test], tally(y[test], predicted, 2), 1, scores, True))
            case = {"part": MAIN, "dataset": "d", "algorithm": name, "n_features": BLOCK, "n_samples": len(train)}
            results.append(case | {"split": split, "status": "ok", "n_test": len(test), "key": key, metric: score})
            arrays[key] = {"labels": y[test], "predicted": predicted, "probabilities": scores}
    classes = {str(label): int(count) * copies for label, count in enumerate(np.bincount(y))}
    table = DatasetFacts(checksum="", rows=distinct * copies, classes=classes, positive="1", groups=distinct)
    facts = RunFacts(name="", datasets={"d": table}, parts={MAIN: PartFacts(metric=metric, schemes={"d": "folds"})})
    return Run(frame(results), facts, arrays)


def outcome(name, run):
    """The first classifier's lead over the second, each test's claim, and whether ours calls any algorithm worse."""
    first, second, *_ = SCENARIOS[name][1]
    [ours], [textbook] = (rankings(parts(each)[0]) for each in (run, replace(run, arrays={})))

    def standing(ranking, algorithm):
        return next(one for one in ranking.standings if one.case.algorithm == algorithm)

    def claims(ranking):
        if name.startswith("gap"):
            return standing(ranking, second).is_worse
        beats_chance = any(one.beats_baseline for one in ranking.standings)
        return ranking.has_winner or (name.startswith("noise") and beats_chance)

    lead = standing(ours, first).score.value - standing(ours, second).score.value
    any_worse = any(one.is_worse for one in ours.standings if one.case.algorithm != "majority")
    return lead, claims(ours), claims(textbook), any_worse


def fitted(name, seed):
    accuracies, models, settings = SCENARIOS[name]
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return simulated(seed, accuracies, models, **settings)


def main(runs="400", word=""):
    table = []
    for name in (name for name in SCENARIOS if word in name):
        gap, *shares = np.mean([outcome(name, fitted(name, seed)) for seed in range(int(runs))], axis=0)
        target = "at least 80%" if name.startswith("gap") else "at most 5%"
        table.append([name, f"{gap:+.3f}", *(f"{share:.1%}" for share in shares), target])
    header = [f"Scenario ({runs} runs)", "Mean gap", "clfbench", "Textbook", "Any is called worse", "Target"]
    print(tabulate(table, header, disable_numparse=True))


if __name__ == "__main__":
    main(*sys.argv[1:])

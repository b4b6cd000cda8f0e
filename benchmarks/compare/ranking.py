"""How often the ranking declares a winner among equal classifiers, and how often it finds a true gap of 0.05.

Every run draws a fresh table of 2,000 rows and fits real classifiers on 5 folds. Two classifiers are exactly equal
when they are one model on two interchangeable halves of the columns, or when the labels are noise. The textbook
corrected resampled t-test, which sees only the folds' scores, is shown beside ours.

    python -m benchmarks.compare.ranking [RUNS [WORD IN A SCENARIO'S NAME]]
"""

import sys
from dataclasses import replace

import numpy as np
from scipy.special import ndtri
from sklearn import config_context
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from tabulate import tabulate

from suite.analysis.cases import parts
from suite.analysis.ranking import rankings
from suite.metrics import METRICS, Answers, tally
from suite.results.schema import MAIN, DatasetFacts, PartFacts, Run, RunFacts, frame

ROWS, FOLDS, HALF = 2000, 5, 4
LEFT, RIGHT, BOTH = slice(HALF), slice(HALF, None), slice(None)
LDA, BAYES, KNN, NEAREST = LinearDiscriminantAnalysis(), GaussianNB(), KNeighborsClassifier(), KNeighborsClassifier(1)
TREE, MAJORITY = DecisionTreeClassifier(random_state=0), DummyClassifier()
CROWD = {"lda": (LDA, LEFT), "bayes": (BAYES, RIGHT), "knn": (KNN, LEFT), "majority": (MAJORITY, LEFT)}


def halves(model):
    return {"first": (model, LEFT), "second": (model, RIGHT)}


# Name: the best accuracy that each half of the columns allows, the classifiers, and further settings.
SCENARIOS = {
    "equal: LDA on each half": ((0.8, 0.8), halves(LDA), {}),
    "equal: kNN on each half": ((0.8, 0.8), halves(KNN), {}),
    "equal: a tree on each half": ((0.8, 0.8), halves(TREE), {}),
    "noise: LDA on each half": ((0.5, 0.5), halves(LDA), {}),
    "noise: LDA on each half, by AUC": ((0.5, 0.5), halves(LDA), {"metric": "auc"}),
    "noise: 1-NN on each half": ((0.5, 0.5), halves(NEAREST), {}),
    "noise: three and majority": ((0.5, 0.5), CROWD, {}),
    "noise: the same, every row three times": ((0.5, 0.5), CROWD, {"copies": 3}),
    "gap: LDA on all columns and on half": ((0.8, 0.727), {"first": (LDA, BOTH), "second": (LDA, LEFT)}, {}),
    "gap: LDA and kNN on the same columns": ((0.71, 0.5), {"first": (LDA, LEFT), "second": (KNN, LEFT)}, {}),
    "gap: LDA and a tree on the same columns": ((0.918, 0.5), {"first": (LDA, LEFT), "second": (TREE, LEFT)}, {}),
    "gap: unrelated errors, 0.90 and 0.85": ((0.9, 0.85), halves(LDA), {}),
    "gap: unrelated errors, 0.85 and 0.80": ((0.85, 0.8), halves(LDA), {}),
    "gap: unrelated errors, 0.75 and 0.70": ((0.75, 0.7), halves(LDA), {}),
}


def simulated(seed, accuracies, models, metric="balanced_accuracy", copies=1):
    random, distinct = np.random.default_rng(seed), ROWS // copies
    y = random.permutation(distinct) % 2
    X = random.normal(size=(distinct, 2 * HALF)) + np.outer(2 * y - 1, np.repeat(ndtri(accuracies), HALF) / HALF**0.5)
    rows, arrays = [], {}
    for split, fold in enumerate(StratifiedKFold(FOLDS).split(X, y)):
        train, test = (np.repeat(side, copies) for side in fold)
        for name, (model, columns) in models.items():
            scores = model.fit(X[train, columns], y[train]).predict_proba(X[test, columns])
            predicted, key = scores.argmax(axis=1), f"{name} {split}"
            score = METRICS[metric].compute(Answers(y[test], tally(y[test], predicted, 2), 1, scores, True))
            case = {"part": MAIN, "dataset": "d", "algorithm": name, "n_features": HALF, "n_samples": len(train)}
            rows.append(case | {"split": split, "status": "ok", "n_test": len(test), "key": key, metric: score})
            arrays[key] = {"labels": y[test], "predicted": predicted, "probabilities": scores}
    table = DatasetFacts(checksum="", rows=distinct * copies, classes={"0": 1, "1": 1}, positive="1", groups=distinct)
    facts = RunFacts(name="", datasets={"d": table}, parts={MAIN: PartFacts(metric=metric, schemes={"d": "folds"})})
    return Run(frame(rows), facts, arrays)


def outcome(name, seed):
    """The first classifier's lead, and whether each test made a claim: a winner, or one that beats chance."""
    accuracies, models, settings = SCENARIOS[name]
    with config_context(assume_finite=True, skip_parameter_validation=True):
        run = simulated(seed, accuracies, models, **settings)
    [ours], [textbook] = (rankings(parts(each)[0]) for each in (run, replace(run, arrays={})))

    def claims(ranking):
        if name.startswith("gap"):
            return ranking.has_winner and ranking.standings[0].case.algorithm == "first"
        return ranking.has_winner or any(one.beats_baseline for one in ranking.standings)

    scores = {one.case.algorithm: one.score.value for one in ours.standings}
    first, second, *_ = models
    return scores[first] - scores[second], claims(ours), claims(textbook)


def main(runs="400", word=""):
    table = []
    for name in (name for name in SCENARIOS if word in name):
        gap, ours, textbook = np.mean([outcome(name, seed) for seed in range(int(runs))], axis=0)
        target = "at least 80%" if name.startswith("gap") else "at most 5%"
        table.append([name, f"{gap:+.3f}", f"{ours:.1%}", f"{textbook:.1%}", target])
    print(
        tabulate(
            table, [f"Scenario ({runs} runs)", "Mean gap", "clfbench", "Textbook", "Target"], disable_numparse=True
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

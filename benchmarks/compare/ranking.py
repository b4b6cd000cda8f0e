"""How often the statistics are wrong: the ranking's winners, intervals on dependent rows, races and forecasts.

Every simulated run draws a fresh table and fits real classifiers on 5 folds. Classifiers are exactly equal when they
are one model on interchangeable blocks of the columns, or when the labels are noise.
"""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import ndtri
from sklearn import config_context
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import suite
from benchmarks.compare.harness import main, show
from suite.analysis.cases import parts
from suite.analysis.race import stops_among
from suite.analysis.ranking import rankings
from suite.datasets.folds import Strata, folds
from suite.metrics import METRICS
from suite.results.schema import IN_STRETCHES, MAIN, DatasetFacts, PartFacts, Run, RunFacts, frame
from suite.worker.metrics import Answers, tally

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
    splitter = StratifiedKFold(FOLDS)
    if repeats > 1:
        splitter = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=repeats, random_state=seed)
    return measured(X, y, list(splitter.split(X, y)), "folds", models, metric, copies)


@config_context(assume_finite=True, skip_parameter_validation=True)
def measured(X, y, splits, scheme, models, metric, copies=1):
    """The run that fits the models on these splits of a table."""
    results, arrays, distinct = [], {}, len(y)
    size = copies * min(len(train) for train, _ in splits)
    for split, fold in enumerate(splits):
        train, test = (np.repeat(side, copies) for side in fold)
        for name, (model, columns) in models.items():
            scores = model.fit(X[train, columns], y[train]).predict_proba(X[test, columns])
            predicted, key = scores.argmax(axis=1), f"{name} {split}"
            score = METRICS[metric].compute(Answers(y[test], tally(y[test], predicted, 2), 1, scores, True))
            case = {"part": MAIN, "dataset": "d", "algorithm": name, "n_features": BLOCK, "n_samples": size}
            results.append(case | {"split": split, "status": "ok", "n_test": len(test), "key": key, metric: score})
            arrays[key] = {"labels": y[test], "predicted": predicted, "probabilities": scores}
    classes = {str(label): int(count) * copies for label, count in enumerate(np.bincount(y))}
    table = DatasetFacts(checksum="", rows=distinct * copies, classes=classes, positive="1", groups=distinct)
    facts = RunFacts(name="", datasets={"d": table}, parts={MAIN: PartFacts(metric=metric, schemes={"d": scheme})})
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


def winners(options):
    """How often a winner is declared among equal classifiers, and how often a true gap of 0.05 is found, in 300 runs.

    The textbook corrected resampled t-test, which sees only the folds' scores, is shown beside ours.
    """
    table, seeds = [], range(options.rounds_or(300))
    for name, (accuracies, models, settings) in options.chosen(SCENARIOS).items():
        gap, *shares = np.mean(
            [outcome(name, simulated(seed, accuracies, models, **settings)) for seed in seeds], axis=0
        )
        table.append([name, gap, *shares, "at least 80%" if name.startswith("gap") else "at most 5%"])
    header = [f"Scenario ({len(seeds)} runs)", "Mean gap", "clfbench", "Textbook", "Any is called worse", "Target"]
    show(table, header, ["", "+.3f", ".1%", ".1%", ".1%"])


DEPENDENT = {
    "Independent rows": {},
    "Rows remember 8 rows": {"memory": 8, "spells": 4},
    "Rows remember 30 rows, by balanced accuracy": {"memory": 30, "spells": 12, "metric": "balanced_accuracy"},
    "The same in 10 splits": {"memory": 30, "spells": 12, "metric": "balanced_accuracy", "splits": 10},
    "A class of 20%": {"memory": 12, "spells": 3, "share": 0.2},
    "The rule drifts over 150 rows": {"drift": 150},
    "The rule drifts over 300 rows, which remember 10": {"drift": 300, "memory": 10, "spells": 5},
    "Noise that remembers 15 rows": {"accuracy": 0.5, "memory": 15, "spells": 8},
    "Noise that remembers 50 rows": {"accuracy": 0.5, "memory": 50, "spells": 20},
}
"""STRETCH_OVERLAP was chosen on other settings and seeds than these."""


def wandering(random, shape, memory):
    """Standard normal series, whose correlation falls by a factor of e over `memory` rows."""
    kept, steps = np.exp(-1 / memory) if memory else 0, random.normal(size=shape)
    steps[1:] *= np.sqrt(1 - kept**2)
    return lfilter([1], [1, -kept], steps, axis=0)


def recorded(seed, scheme, accuracy=0.72, memory=0, spells=0, drift=0, share=0.5, splits=FOLDS, metric="auc"):
    """A run of two equal models on a fresh recording, whose features, labels and rule each wander at their own pace."""
    random, shape = np.random.default_rng([1, seed]), (ROWS, 2 * BLOCK)
    y = (wandering(random, ROWS, spells) < ndtri(share)).astype(int)
    shifts = (ndtri(accuracy) + (0.4 * wandering(random, shape, drift) if drift else 0)) / BLOCK**0.5
    X = wandering(random, shape, memory) + (2 * y - 1)[:, None] * shifts
    strata = Strata(y, times=np.arange(ROWS), blocks=scheme == "blocks")
    return measured(X, y, folds(strata, splits, seed), scheme, halves(LDA) | {"majority": (MAJORITY, LEFT)}, metric)


def stretches(options):
    """How often intervals on dependent rows hold the truth, which is the mean score over 300 fresh recordings."""
    table, seeds, met = [], range(options.rounds_or(300)), True
    for (name, settings), scheme in product(options.chosen(DEPENDENT).items(), IN_STRETCHES):
        found = [rankings(parts(recorded(seed, scheme, **settings))[0])[0] for seed in seeds]
        models = [[one for one in ranking.standings if one.case.algorithm != "majority"] for ranking in found]
        value, low, high = np.array([one.score for pair in models for one in pair]).T
        held = np.mean((low <= value.mean()) & (value.mean() <= high))
        winner = np.mean([ranking.has_winner for ranking in found])
        beats = np.mean([not ranking.at_chance for ranking in found])
        table.append([name, scheme, value.mean(), held, winner, beats])
        met &= 0.9 <= held <= 0.98
    header = [f"Scenario ({len(seeds)} runs)", "Splits", "Truth", "Interval holds it", "False winner", "Beats majority"]
    show(table, header, ["", "", ".3f", ".1%", ".1%", ".1%"])
    return met


def unsteady(seed, spread, estimator="mlp", rows=6000, error=0.15):
    """Two models of one true error, of which the first's varies from fit to fit by a share `spread` of it.

    They err on nearly the same rows, so the rows alone make any gap look certain.
    """
    random, labels, results, arrays = np.random.default_rng(seed), np.arange(rows) % 2, [], {}
    for split in range(5):
        ease = random.random(rows)
        for name, rate in {"first": error * (1 + spread * random.normal()), "second": error}.items():
            key, right = f"{name} {split}", ease > rate
            case = {"part": MAIN, "dataset": "d", "algorithm": name, "n_features": 1, "n_samples": 4 * rows}
            results.append(
                case | {"split": split, "status": "ok", "n_test": rows, "key": key, "accuracy": right.mean()}
            )
            arrays[key] = {"labels": labels, "predicted": np.where(right, labels, 1 - labels)}
    table = DatasetFacts(checksum="", rows=5 * rows, classes=dict.fromkeys("01", 5 * rows // 2))
    study = {"algorithm": {"first": {"estimator": estimator}}}
    facts = RunFacts(name="", study=study, datasets={"d": table}, parts={MAIN: PartFacts(metric="accuracy")})
    return Run(frame(results), facts, arrays)


def fitted(accuracies, models, **settings):
    return partial(simulated, accuracies=accuracies, models=models, **settings)


SGD = SGDClassifier(loss="log_loss", random_state=0)
RACES = {
    "LDA on each half of the columns": fitted((0.8, 0.8), halves(LDA)),
    "kNN on each half": fitted((0.8, 0.8), halves(KNN)),
    "A tree on each half, 200 rows": fitted((0.8, 0.8), halves(TREE), rows=200),
    "SGD on each half, 20,000 rows": fitted((0.8, 0.8), halves(SGD), rows=20_000),
    "LDA on each half, 5% class, by AUC": fitted((0.8, 0.8), halves(LDA), **RARE, **BY_AUC),
    "LDA on each half, 3 repeats, by AUC": fitted((0.8, 0.8), halves(LDA), repeats=3, **BY_AUC),
    "Noise, 1-NN, every row three times": fitted((0.5, 0.5), halves(NEAREST), copies=3, rows=2100),
    "17 algorithms": fitted((0.8,) * 17, SEVENTEEN),
    "17 algorithms, 5% class, by AUC": fitted((0.8,) * 17, SEVENTEEN, **RARE, **BY_AUC),
    "Noise, 17 algorithms, by AUC": fitted((0.5,) * 17, SEVENTEEN, **BY_AUC),
    "A built-in whose error varies by 5% between fits": partial(unsteady, spread=0.05),
    "A user's estimator whose error varies by 15% between fits": partial(unsteady, spread=0.15, estimator="my:Net"),
}
BEYOND = {"Beyond the allowance: a built-in whose error varies by 15%": partial(unsteady, spread=0.15)}
"""It shows the method's limit, and has no target."""


def stops_the_first(run):
    [part] = parts(run)
    return part.cases[0].algorithm in stops_among(part, part.cases, part.metric)


def races(options):
    """How often a race stops the truly best algorithm, in 400 runs.

    That is the first one, which only ties with the others: the hardest case.
    """
    seeds, chosen = range(options.rounds_or(400)), options.chosen(RACES | BEYOND)
    shares = {name: np.mean([stops_the_first(draw(seed)) for seed in seeds]) for name, draw in chosen.items()}
    show(shares.items(), [f"Scenario ({len(seeds)} runs)", "The best is stopped"], ".1%")
    return all(share <= 0.05 for name, share in shares.items() if name in RACES)


FORECAST_TABLES = {
    "hard/adult-train.csv": -1,
    "tables/employee.csv": "left",
    "hard/fraud_oracle.csv": "FraudFound_P",
    "hard/eeg_eye_state.arff": -1,
}
"""With their targets. Each has the 12,500 rows that it takes."""


def beside_the_truth(path, target, options):
    sizes, far = ([25, 50, 100], 1000) if options.toy else ([250, 500, 1000], 10_000)
    table = {path.stem: {"path": path, "target": target, "split": "random"}}
    study = {"dataset": table, "splits": 3, "test_size": 0.2, "extras": [], "progress": False}
    study |= {"algorithms": ["tree", "lda"]} if options.toy else {}
    forecast = suite.benchmark(samples=sizes, **study).forecast()
    measured = suite.benchmark(samples=[far], **study).scores().set_index("algorithm")
    wanted = forecast[forecast["n_samples"] == far]
    return wanted.assign(truth=[measured.loc[row.algorithm].get(row.measure) for row in wanted.itertuples()]).dropna()


def forecasts(options):
    """Forecasts from 250, 500 and 1,000 rows of four tables in --data, beside what is then measured at 10,000."""
    data, tables = options.needs("data"), options.chosen(FORECAST_TABLES)
    every = pd.concat(beside_the_truth(data / name, target, options) for name, target in tables.items())
    rows, met = [], True
    for measure, pairs in every.groupby("measure"):
        held = pairs["truth"].between(pairs["low"], pairs["high"]).mean()
        if measure.endswith("_seconds"):
            close = (np.abs(np.log2(pairs["value"] / pairs["truth"])) <= 1).mean()
            width = (pairs["high"] / pairs["low"]).median()
            rows.append([measure, len(pairs), f"{close:.0%} within a factor of 2", f"{held:.0%}", f"{width:.1f}×"])
            met &= held >= 0.8 and width < 4 and (close >= 0.85 or measure != "fit_seconds")
        else:
            error, width = (pairs["value"] - pairs["truth"]).abs().median(), (pairs["high"] - pairs["low"]).median()
            rows.append([measure, len(pairs), f"median error {error:.3f}", f"{held:.0%}", f"{width:.3f}"])
            met &= held >= 0.8
    show(rows, ["Measure", "Pairs", "Forecast", "Range holds", "Median width"])
    fits = every[every["measure"] == "fit_seconds"]
    ratios = fits.assign(ratio=fits["value"] / fits["truth"]).pivot(
        index="algorithm", columns="dataset", values="ratio"
    )
    show(ratios, ["Forecast / measured fit time", *ratios])
    return met


if __name__ == "__main__":
    main(__doc__, [winners, stretches, races, forecasts], data=f"a folder with {', '.join(FORECAST_TABLES)}")

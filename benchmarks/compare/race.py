"""`--race` beside the full comparison and LazyPredict, and how often a race stops the truly best algorithm.

    python -m benchmarks.compare.race speed [--adult FILE] [--telco FILE] [--peer same|eight|none] [--report]
    python -m benchmarks.compare.race errors [--runs N] [--only WORD]
    python -m benchmarks.compare.race replay FOLDER

`speed` times whole commands, so it needs a quiet machine. `errors` is seeded. In each of its scenarios the first
algorithm is only just the best, which is the hardest case: it ties with the others. `replay` shows what a race would
have skipped of a stored full run. The first two exit 1 if a target is missed.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
from sklearn import config_context
from sklearn.linear_model import SGDClassifier
from tabulate import tabulate
from uv import find_uv_bin

from benchmarks.compare.ranking import BY_AUC, KNN, LDA, NEAREST, RARE, SEVENTEEN, TREE, halves, simulated
from suite.analysis.cases import parts
from suite.analysis.race import stops_among
from suite.analysis.ranking import rankings
from suite.results.folder import load
from suite.results.schema import MAIN, DatasetFacts, PartFacts, Run, RunFacts, frame

MOST_ERRORS = 0.05
EIGHT = "knn,tree,random_forest,adaboost,gradient_boosting,logistic,naive_bayes,lda"
PEERS = {"eight": EIGHT, "same": f"{EIGHT},mlp,majority"}
"""`same` is the default comparison on adult, less the four that LazyPredict cannot cross-validate there."""
HERE = Path(__file__).parent


def seconds(*words):
    start = perf_counter()
    subprocess.run([str(word) for word in words], check=True, capture_output=True)
    return perf_counter() - start


def ours(options, path, target, *more):
    """The command's seconds, and the algorithm that it ranks first."""
    with tempfile.TemporaryDirectory() as out:
        report = [] if options.report else ["--no-report"]
        taken = seconds(sys.executable, "-m", "suite", "run", path, "--target", target, "--out", out, *report, *more)
        return taken, rankings(parts(load(out))[0])[0].standings[0].case.algorithm


def lazypredict(path, algorithms):
    """Its seconds with every core, in an environment of its own with our versions of the libraries."""
    with tempfile.TemporaryDirectory() as folder:
        uv, python, pins = find_uv_bin(), Path(folder, "bin", "python"), HERE.parents[1] / "requirements.lock"
        seconds(uv, "venv", "--python", sys.executable, folder)
        seconds(uv, "pip", "install", "--compile-bytecode", "--python", python, "--constraint", pins, "lazypredict")
        return seconds(python, "-P", HERE / "race_peer.py", path, algorithms)


def speed(options):
    table = []
    for name, path, target, goal in [("adult", options.adult, "-1", 3), ("Telco", options.telco, "Churn", 2)]:
        if path:
            (raced, winner), (full, best) = ours(options, path, target, "--race"), ours(options, path, target)
            table.append([f"{name}: in full ({best} wins) / raced ({winner} wins)", raced, full, full / raced, goal])
    if options.adult and options.peer != "none":
        algorithms = PEERS[options.peer]
        raced, _ = ours(options, options.adult, "-1", "--race", "--algorithms", algorithms)
        peer = lazypredict(options.adult, algorithms)
        title = f"adult, {len(algorithms.split(','))} algorithms: LazyPredict / raced"
        table.append([title, raced, peer, peer / raced, 5])
    print(tabulate(table, ["Comparison", "Race, s", "Other, s", "Ratio", "Target"], floatfmt=".2f"))
    return int(any(ratio < goal for *_, ratio, goal in table))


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
SCENARIOS = {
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


def errors(options):
    shares = {}
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for name, draw in (SCENARIOS | BEYOND).items():
            if options.only in name:
                shares[name] = np.mean([stops_the_first(draw(seed)) for seed in range(options.runs)])
                print(f"{shares[name]:6.1%} of {options.runs} runs stop the best: {name}", flush=True)
    return int(any(share > MOST_ERRORS for name, share in shares.items() if name in SCENARIOS))


def replay(options):
    part = parts(load(options.folder))[0]
    for ranking in rankings(part):
        stops = stops_among(part, part.largest[ranking.dataset], ranking.metric)
        table = []
        for standing in ranking.standings:
            case = standing.case
            each = part.values(case, "fit_seconds") + part.values(case, "predict_seconds")
            splits = stops[case.algorithm].splits if case.algorithm in stops else case.planned
            table.append([case.algorithm, standing.is_worse, splits, each[:splits].sum(), each.sum()])
        table.append(["In all", None, *np.sum([row[2:] for row in table], axis=0)])
        print(tabulate(table, [ranking.dataset, "Worse in full", "Splits raced", "Raced, s", "In full, s"]))
    return 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    timed, simulation, stored = (commands.add_parser(each.__name__) for each in (speed, errors, replay))
    timed.add_argument("--adult", type=Path, help="UCI's adult training table, which has no header")
    timed.add_argument("--telco", type=Path, help="IBM's Telco-Customer-Churn.csv")
    timed.add_argument("--peer", choices=[*PEERS, "none"], default="same")
    timed.add_argument("--report", action="store_true", help="also write the report, on both sides")
    timed.set_defaults(command=speed)
    simulation.add_argument("--runs", type=int, default=400)
    simulation.add_argument("--only", default="", help="a word in the names of the scenarios to run")
    simulation.set_defaults(command=errors)
    stored.add_argument("folder", type=Path)
    stored.set_defaults(command=replay)
    options = parser.parse_args()
    return options.command(options)


if __name__ == "__main__":
    sys.exit(main())

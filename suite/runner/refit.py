"""From a plan's algorithm to a Pipeline that is fitted on all of a table's rows."""

import pickle
import sys
import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from suite.analysis.answers import analyse
from suite.analysis.cases import BASELINE
from suite.analysis.readings import Doubt
from suite.datasets.dataset import UNPREPARED
from suite.datasets.spec import DatasetSpec
from suite.datasets.stored import loaded
from suite.results.schema import MAIN, Run
from suite.runner.process import Lost
from suite.runner.sources import is_users
from suite.runner.sweep import limits
from suite.runner.workers import Workers, this_interpreter
from suite.study.plan import Plan
from suite.study.trial import Trial, as_json
from suite.tables.dataset import TableDataset
from suite.tables.model.cells import MISSING_TO_PANDAS
from suite.tables.model.steps import MakeFeatures, ReadColumns, WithLabels, unquoted
from suite.tables.model.table_format import TableFormat
from suite.worker.errors import InputError, unknown
from suite.worker.model import seed_globals
from suite.worker.recipe import Recipe, build
from suite.worker.split import Split
from suite.worker.trial import Settings, ready


def refit(plan: Plan, dataset: str, algorithm: str, part: str = MAIN) -> Pipeline:
    """The algorithm as one Pipeline from the raw table to its labels, fitted on all the rows that were measured.

    If the algorithm is tuned, its search is made again on all rows. It has the part's largest dimension and the seed
    of the first split. Each fit is held to the study's limits.
    """
    trial = _trial(plan, dataset, algorithm, part)
    if objection := _objection(plan, trial):
        raise InputError(objection)
    table = loaded(plan.datasets[dataset])
    assert isinstance(table, TableDataset)
    cut = replace(trial.cut, size=None, all_rows=True)

    labels = table.labels
    if files := plan.study.dataset.get(dataset, DatasetSpec()).files(Path(plan.study.folder)):
        labels = _as_pandas_spells(labels, table.written, files[0])
        _warn_of_words_like_blanks(table.written)

    steps: list[tuple[str, BaseEstimator]] = []
    if cut.view not in UNPREPARED or not issparse(table.raw):
        steps.append(("read", ReadColumns(table.written).as_learnt()))
    with threadpool_limits(plan.study.threads):
        split = table.split(cut)
        if cut.view not in UNPREPARED:
            matrix = replace(table.matrix, values=table.matrix.values[table.every_row()])
            features = MakeFeatures(table.written, cut.view == "scaled", cut.dimension)
            steps.append(("prepare", features.fit_matrix(matrix, split.y_train)))
    try:
        return Pipeline([*steps, ("model", _fit_within_limits(plan, trial, split, labels))])
    except Lost as lost:
        advice = " Give a longer timeout." if lost.status == "timeout" else ""
        raise InputError(f"{algorithm} could not be refitted on all of {dataset}: {lost.reason}.{advice}") from None


def refit_best(plan: Plan, run: Run) -> tuple[str, Pipeline]:
    """The best algorithm of a run on one table, and its refitted Pipeline."""
    require_one_model(plan)
    analysis = analyse(run)[0]
    ranking = analysis.rankings[0]
    if (doubt := analysis.doubts.get(ranking.dataset)) and not doubt.first_in_both:
        raise _undecided(doubt, "they do not have the same best algorithm")
    if not ranking.standings:
        raise InputError(f"No algorithm is ranked on {ranking.dataset}, so there is no best one to refit.")
    if ranking.passed_over:
        raise InputError("A race by another metric stopped algorithms that could be the best. Run without the race.")
    best = ranking.standings[0].case.algorithm
    if best == BASELINE:
        raise InputError(
            f"No ranked algorithm scored above {BASELINE} on {ranking.dataset}, so none is worth refitting."
        )
    return best, refit_named(plan, run, best)


def refit_named(plan: Plan, run: Run, algorithm: str) -> Pipeline:
    """The algorithm, refitted on a run's one table, unless the result depends on how that table is read."""
    require_one_model(plan)
    dataset = plan.trials[0].dataset
    if plan.second is None:
        return refit(plan, dataset, algorithm)
    doubt = analyse(run)[0].doubts[dataset]
    first, second = (set(each.datasets[dataset].facts.columns) for each in (plan, plan.second))
    if first != second:
        raise _undecided(doubt, f"only one of them uses {', '.join(sorted(first ^ second)[:10])}")
    pipeline = refit(plan, dataset, algorithm)
    if _trial(plan, dataset, algorithm, MAIN).recipe.grid:
        # A search's inner folds follow the reading, and a leak rewards the parameters that memorize.
        chosen = {as_json(each[-1].get_params()) for each in (pipeline, refit(plan.second, dataset, algorithm))}
        if len(chosen) > 1:
            raise _undecided(doubt, f"they tune {algorithm} differently")
    return pipeline


def _undecided(doubt: Doubt, difference: str) -> InputError:
    options = ", or ".join(f"{each.reading.options} {each.reading.condition}" for each in doubt.answers)
    return InputError(f"No model is made: {doubt.dataset} can be read in two ways, and {difference}. Give {options}.")


def require_one_model(plan: Plan) -> None:
    """Refuses, before anything is fitted, a study whose main part has no single best model to refit."""
    trials = [trial for trial in plan.trials if trial.part == MAIN]
    names = list(dict.fromkeys(trial.dataset for trial in trials))
    if len(names) > 1:
        raise InputError(
            f"A saved model is for one table, and this study has {len(names)}: {', '.join(names[:10])}. "
            "Name one, or choose it with --datasets."
        )
    if all(_objection(plan, trial) for trial in trials):
        raise InputError(_objection(plan, trials[0]))


def _trial(plan: Plan, dataset: str, algorithm: str, part: str) -> Trial:
    trials = [trial for trial in plan.trials if trial.split == 0]
    for key, wanted in (("part", part), ("dataset", dataset), ("algorithm", algorithm)):
        choices = dict.fromkeys(getattr(trial, key) for trial in trials)
        if wanted not in choices:
            raise unknown(key, wanted, choices)
        trials = [trial for trial in trials if getattr(trial, key) == wanted]
    return max(trials, key=lambda trial: (trial.n_samples, trial.n_features))


def _objection(plan: Plan, trial: Trial) -> str:
    """Why the trial's algorithm cannot be refitted, if it cannot."""
    if plan.datasets[trial.dataset].facts.generated:
        return f"{trial.dataset} is a generator, so it has no rows of its own to refit a model on."
    if trial.recipe.saved:
        return f"{trial.algorithm} is a saved model, which is never refitted."
    if trial.varied:
        return f"{trial.algorithm} is a validation curve, so it has no one set of parameters."
    if trial.search:
        return f"{trial.algorithm} takes each split's parameters from another part, so it has none for all rows."
    if trial.skip:
        return f"{trial.algorithm} is skipped: {trial.skip}."
    return ""


def _fit_within_limits(plan: Plan, trial: Trial, split: Split, labels: np.ndarray) -> WithLabels:
    """In a process of its own, which can be stopped. Raises Lost."""
    study = plan.study
    # Forking saves the imports, but the threads of the user's code, and OpenMP's, may not survive it.
    can_fork = sys.platform == "linux" and study.threads == 1 and not (is_users(trial.recipe) or plan.metrics)
    workers = Workers(None if can_fork else this_interpreter(), [trial.recipe], study.threads, study.timeout)
    with threadpool_limits(study.threads), closing(workers), closing(workers.start(trial.recipe)) as process:
        process.call(_do_imports, trial.recipe, limits=workers.import_limits)
        process.start(_fit, trial.recipe, split, trial.settings, labels, limits=limits(study), streams=True)
        done = False
        while not done:
            done, content = process.wait()
    build(trial.recipe, 0)  # so that the estimator's modules can be found here too
    model, messages = pickle.loads(content)
    for message in messages:
        warnings.warn(message, stacklevel=4)
    return model


def _do_imports(recipe: Recipe) -> None:
    """Before the time limit applies, as in a run."""
    build(recipe, 0)


def _fit(send: Callable[[None], None], recipe: Recipe, split: Split, settings: Settings, labels: np.ndarray) -> bytes:
    """The fitted model and its warnings, pickled so that a notebook's classes come back too."""
    sign_of_life = partial(send, None)  # The time limit counts anew from each.
    with warnings.catch_warnings(record=True, action="default") as caught:
        model = WithLabels(ready(recipe, split, settings, sign_of_life), labels)
        sign_of_life()
        seed_globals(split.seed)
        model.fit(split.X_train, labels[split.y_train])
    return cloudpickle.dumps((model, [each.message for each in caught]))


def _as_pandas_spells(labels: np.ndarray, written: TableFormat, path: Path) -> np.ndarray:
    """Labels with the padding or quotes that pandas.read_csv leaves on them, so that predictions equal its column."""
    if labels.dtype != object:
        return labels
    features, header = written.layouts
    target = [place for place, name in enumerate(header) if name not in features]
    try:
        cells = pd.read_csv(path, header=None, usecols=target, dtype=str, keep_default_na=False).iloc[:, 0]
    except Exception:  # noqa: BLE001  (on a file that is gone or is no plain CSV, pandas raises errors of any type)
        return labels
    commonest = {unquoted(cell): cell for cell in reversed(cells.value_counts().index)}
    return np.array([commonest.get(label, label) for label in labels], dtype=object)


def _warn_of_words_like_blanks(written: TableFormat) -> None:
    for name, column in written.columns.items():
        words = [word for word in MISSING_TO_PANDAS if word in column.categories]
        if words and not column.nan_means:
            warnings.warn(
                f"In column {name!r}, {words[0]!r} is a category, and pandas.read_csv would make it a blank like the "
                "others. Read new rows with keep_default_na=False.",
                stacklevel=3,
            )

"""From a plan's algorithm to a Pipeline that is fitted on all of a table's rows."""

import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from suite.analysis.cases import BASELINE, parts
from suite.analysis.ranking import rankings
from suite.datasets.dataset import UNPREPARED
from suite.datasets.spec import DatasetSpec
from suite.datasets.splits import make_split
from suite.datasets.stored import loaded
from suite.results.schema import MAIN, Run
from suite.study.catalogue import read_columns
from suite.study.plan import Plan
from suite.study.trial import Trial
from suite.tables.model.steps import PrepareColumns, ReadColumns, WithLabels
from suite.tables.reading.column_format import BLANK
from suite.tables.table import TableDataset
from suite.tables.table_format import MISSING_TO_PANDAS, TableFormat, unquoted
from suite.worker.errors import InputError, unknown
from suite.worker.model import seed_globals
from suite.worker.trial import Skipped, ready


def refit(plan: Plan, dataset: str, algorithm: str, part: str = MAIN) -> Pipeline:
    """The algorithm as one Pipeline from the raw table to its labels, fitted on all rows.

    If the algorithm is tuned, its search is made again on all rows. It has the part's largest dimension and the seed
    of the first split.
    """
    trial = _trial(plan, dataset, algorithm, part)
    if objection := _objection(plan, trial):
        raise InputError(objection)
    table = loaded(plan.datasets[dataset])
    assert isinstance(table, TableDataset)
    cut = replace(trial.cut, size=None, all_rows=True)

    spec = plan.study.dataset.get(dataset, DatasetSpec())
    labels = table.written.labels
    if spec.path is not None and labels.dtype == object:
        labels = _as_pandas_spells(table.written, spec.files(Path(plan.study.folder))[0])

    steps: list[tuple[str, Any]] = []
    if cut.view in UNPREPARED and issparse(table.raw):
        features = table.raw
    else:
        features = read_columns(dataset, spec, Path(plan.study.folder))
        _require_unchanged(dataset, features, table)
        if spec.path is not None:
            _warn_of_words_like_blanks(features[table.facts.columns])
        steps.append(("read", ReadColumns(table.written)))
    if cut.view not in UNPREPARED:
        steps.append(("prepare", PrepareColumns(table.encoding, cut.view == "scaled", cut.dimension)))

    with threadpool_limits(plan.study.threads), _keeping_random_states():
        split = make_split(table, cut)
        rows = table.positions.searchsorted(np.asarray(split.train_rows))
        try:
            model = WithLabels(ready(trial.recipe, split, trial.settings), labels)
            seed_globals(split.seed)
            pipeline = Pipeline([*steps, ("model", model)])
            return pipeline.fit(features[rows] if issparse(features) else features.iloc[rows], labels[split.y_train])
        except Skipped as reason:
            raise InputError(f"{algorithm} cannot be fitted on {dataset}: {reason}.") from None


def refit_best(plan: Plan, run: Run) -> tuple[str, Pipeline]:
    """The best algorithm of a run on one table, and its refitted Pipeline."""
    require_one_model(plan)
    ranking = rankings(parts(run)[0])[0]
    if not ranking.standings:
        raise InputError(f"No algorithm finished every split of {ranking.dataset}, so there is no best one to refit.")
    if ranking.passed_over:
        raise InputError("A race by another metric stopped algorithms that could be the best. Run without the race.")
    best = ranking.standings[0].case.algorithm
    if best == BASELINE:
        raise InputError(f"No algorithm scored above {BASELINE} on {ranking.dataset}, so none is worth refitting.")
    return best, refit(plan, ranking.dataset, best)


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


def _require_unchanged(name: str, features: pd.DataFrame, table: TableDataset) -> None:
    """The Pipeline's own reading of the table must give the very numbers that were measured."""
    if set(table.facts.columns) <= set(features.columns):
        values = table.encoding.matrix(ReadColumns(table.written).fit_transform(features)).values
        # The codes of free text are numbered afresh.
        again, measured = (np.delete(each, list(table.texts), axis=1) for each in (values, table.values))
        if np.array_equal(again, measured, equal_nan=True):
            return
    raise InputError(f"The table {name} has changed since it was measured. Run the study again.")


def _as_pandas_spells(written: TableFormat, path: Path) -> np.ndarray:
    """Labels with the padding or quotes that pandas.read_csv leaves on them, so that predictions equal its column."""
    features, header = written.layouts
    target = [place for place, name in enumerate(header) if name not in features]
    try:
        cells = pd.read_csv(path, header=None, usecols=target, dtype=str, keep_default_na=False).iloc[:, 0]
    except ValueError, IndexError:  # It is not a plain CSV file.
        return written.labels
    commonest = {unquoted(cell): cell for cell in reversed(cells.value_counts().index)}
    return np.array([commonest.get(label, label) for label in written.labels], dtype=object)


def _warn_of_words_like_blanks(features: pd.DataFrame) -> None:
    for name, column in features.select_dtypes("category").items():
        words = [word for word in MISSING_TO_PANDAS if word in column.cat.categories]
        if words and (len(words) > 1 or column.hasnans or BLANK in column.cat.categories):
            warnings.warn(
                f"In column {name!r}, {words[0]!r} is a category, and pandas.read_csv would make it a blank like the "
                "others. Read new rows with keep_default_na=False.",
                stacklevel=3,
            )


@contextmanager
def _keeping_random_states() -> Iterator[None]:
    """Fitting seeds the global generators, and this is the user's own process."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)

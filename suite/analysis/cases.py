"""A run's rows, gathered into parts and summarized over each case's splits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import pandas as pd

from suite.analysis.intervals import STRETCH_OVERLAP, binomial, mean_variance, resolved, t_margin
from suite.analysis.series import newest
from suite.analysis.summary import BASELINE, CaseSummary, Grid, Lines, grid_of, grouped, lines_along
from suite.results.schema import (
    CASE,
    COLUMNS,
    IN_STRETCHES,
    MAIN,
    NOT_NEEDED,
    Arrays,
    DatasetFacts,
    PartFacts,
    Run,
    Scheme,
)
from suite.worker.metrics import tally

MEASURES = [name for name, kind in COLUMNS.items() if kind is float]
COSTS = [name for name in MEASURES if name.endswith(("_seconds", "_bytes"))]
HEADLINE = ("accuracy", "f1", "auc")
CLASS_SCORES = ("probabilities", "decisions")
_IN_THE_PARTS_METRIC = ("train_score", "dev_score", "cv_score")
_WORST_FIRST = ("failed", "timeout", "skipped", "ok")


@dataclass(frozen=True, eq=False)
class Part:
    name: str
    facts: PartFacts
    rows: pd.DataFrame
    run: Run

    @property
    def metric(self) -> str:
        """What searches, training scores and curves use. A ranking says which metric it used."""
        return self.facts.metric

    @cached_property
    def measures(self) -> list[str]:
        """The columns of numbers, with the user's own metrics."""
        return list(dict.fromkeys([*MEASURES, *self.run.facts.metrics]))

    def built_in(self, algorithm: str) -> str | None:
        """The built-in algorithm that a name stands for, or None for the user's own estimator."""
        spec = self.run.facts.settings(self.name).get("algorithm", {}).get(algorithm, {})
        estimator = str(spec.get("estimator") or algorithm)
        return estimator if estimator.isidentifier() and not spec.get("saved") else None

    def sign(self, metric: str) -> int:
        return 1 if self.run.facts.metric(metric).higher_is_better else -1

    def bounds(self, column: str) -> tuple[float, float]:
        """The least and the most that a column can hold."""
        if column in COSTS:
            return 0, np.inf
        if column in ("train_accuracy", "dev_accuracy"):
            return 0, 1
        metric = self.run.facts.metric(self.metric if column in _IN_THE_PARTS_METRIC else column)
        return -np.inf if metric.low is None else metric.low, np.inf if metric.high is None else metric.high

    def unit(self, dataset: str, metric: str) -> float:
        """What counts as 1 for a metric, in rules such as "loses at most 0.01". A cost has its largest mean score."""
        return self._units.get((dataset, metric), 1.0)

    @cached_property
    def _units(self) -> dict[tuple[str, str], float]:
        units = {}
        for metric in self.run.facts.metrics:
            floor, ceiling = self.bounds(metric)
            means = self.rows.groupby(["dataset", "algorithm"])[metric].mean()
            for dataset, largest in means.abs().groupby(level="dataset").max().items():
                if np.isfinite(ceiling - floor):
                    units[str(dataset), metric] = ceiling - floor
                elif largest > 0:
                    units[str(dataset), metric] = float(largest)
        return units

    def trains_on_more(self, dataset: str, n_samples: int) -> bool:
        """Whether this size is only the first split's: in time order, each later one trains on all earlier rows."""
        asked = self.run.facts.settings(self.name).get("samples") or []
        return self.scheme(dataset) == "time" and n_samples not in asked

    def bayes_limit(self, dataset: str, metric: str) -> float | None:
        """The best score that any classifier can expect, where it is known: for two normal classes of equal size."""
        error = self.dataset(dataset).bayes_error
        if error is None:
            return None
        if metric == "auc" and 0 < error < 1:
            return NormalDist().cdf(2**0.5 * NormalDist().inv_cdf(1 - error))
        return 1 - error if metric in ("accuracy", "balanced_accuracy") else None

    def dataset(self, name: str) -> DatasetFacts:
        return self.run.facts.datasets.get(name) or DatasetFacts(checksum="")

    def condition(self, dataset: str) -> str:
        """When its scores hold, if the table can be read in two ways."""
        reading = self.dataset(dataset).reading
        return reading.condition if reading else ""

    def scheme(self, dataset: str) -> Scheme:
        return self.facts.schemes.get(dataset, "draws" if self.dataset(dataset).generated else "folds")

    def overlap(self, dataset: str, n_test: float, n_samples: float) -> float:
        """Test rows for each other row, where splits reuse rows. A training set cut short overlaps no more."""
        if self.scheme(dataset) == "draws":
            return 0.0
        ratio = n_test / max(n_samples, (self.dataset(dataset).rows or 0) - n_test, 1)
        return ratio * STRETCH_OVERLAP if self.scheme(dataset) in IN_STRETCHES else ratio

    def values(self, case: CaseSummary, column: str) -> np.ndarray:
        """One for each `ok` split."""
        return self._columns[column][case.done]

    def arrays(self, case: CaseSummary) -> list[Arrays]:
        """One mapping for each `ok` split, empty where nothing was stored."""
        splits = [self.run.arrays.get(key, {}) for key in self.values(case, "key")]
        if case.contradictory:
            return [{name: arrays[name] for name in arrays if name not in CLASS_SCORES} for arrays in splits]
        return splits

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        rows = _without_contradicted(self.rows, [name for name in self.measures if name not in COSTS])
        columns = {name: rows[name].to_numpy() for name in [*COLUMNS, *self.measures]}
        if self.pooled:
            columns["balanced_accuracy"] = self._pooled_balanced_accuracy()
        return columns

    @cached_property
    def tested_classes(self) -> dict[str, np.ndarray]:
        """By table whose predictions were stored, its test rows as splits × classes."""
        found = {}
        firsts = self.rows[self.rows["status"] == "ok"].drop_duplicates(["dataset", "split"])
        for dataset, keys in firsts.groupby("dataset", sort=False)["key"]:
            facts = self.dataset(str(dataset))
            if facts.generated or not facts.classes:
                continue
            splits = [self.run.arrays.get(key, {}) for key in keys]
            if all("labels" in arrays for arrays in splits):
                counts = [np.bincount(arrays["labels"], minlength=len(facts.classes)) for arrays in splits]
                found[str(dataset)] = np.array(counts)
        return found

    @cached_property
    def pooled(self) -> set[str]:
        """The tables whose balanced accuracy is pooled over the splits, since test sets lack classes."""
        return {dataset for dataset, rows in self.tested_classes.items() if need_pooling(rows)}

    def _pooled_balanced_accuracy(self) -> np.ndarray:
        rows = self.rows.reset_index(drop=True)
        values = rows["balanced_accuracy"].to_numpy(float, copy=True)
        for _, case in rows[rows["dataset"].isin(self.pooled) & (rows["status"] == "ok")].groupby(CASE):
            n_classes = len(self.dataset(case["dataset"].iloc[0]).classes)
            splits = [self.run.arrays.get(key, {}) for key in case["key"]]
            if not all("predicted" in arrays for arrays in splits):
                values[case.index] = np.nan
                continue
            tallies = [tally(arrays["labels"], arrays["predicted"], n_classes) for arrays in splits]
            hits, actual = np.array([one.hits for one in tallies]), np.array([one.actual for one in tallies])
            if case["algorithm"].iloc[0] == BASELINE:
                # Its answer changes with the classes that are held out, which is neither skill nor the lack of it.
                hits = actual / np.count_nonzero(actual.any(axis=0))
            values[case.index] = pooled_over_splits(hits, actual)
        return values

    @cached_property
    def prefitted(self) -> set[str]:
        """The algorithms that were fitted beforehand: saved models, and those whose rows say so."""
        return {*self.facts.saved, *self.rows["algorithm"][self.rows["caveat"] == "prefitted"]}

    @cached_property
    def threaded(self) -> pd.Series:
        """By row, whether it used more than the one thread that it was given. Only a study's own rows record that."""
        facts = self.run.facts
        recorded = self.run.others is None and "threads" in facts.study and (facts.threads or 1) == 1
        return (self.rows["status"] == "ok") & self.rows["threads"].isna() & recorded

    @cached_property
    def machines(self) -> list[str]:
        """Those that measured a row, the busiest first. Summaries hold only that one's costs."""
        names = self._columns["machine"][self._columns["status"] == "ok"]
        return pd.Series(names, dtype=object).value_counts().index.tolist()

    @cached_property
    def cases(self) -> list[CaseSummary]:
        columns = self._columns
        keys = list(zip(*(columns[name].tolist() for name in CASE[1:]), strict=True))
        places = grouped(np.argsort(columns["split"], kind="stable").tolist(), keys.__getitem__)
        number = {key: index for index, key in enumerate(dict.fromkeys(keys))}
        summaries = self._summaries(np.array([number[key] for key in keys]), list(number))
        status, reason = columns["status"].tolist(), columns["reason"].tolist()
        caveat, threaded = columns["caveat"].tolist(), self.threaded.tolist()
        measures = {name: place for place, name in enumerate(self.measures)}
        return [
            CaseSummary(
                *key,
                status=min((status[row] for row in places[key]), key=_WORST_FIRST.index),  # type: ignore[misc]
                planned=len(places[key]),
                done=np.array([row for row in places[key] if status[row] == "ok"], dtype=int),
                summary=summary,
                places=measures,
                raced=any(reason[row] == NOT_NEEDED for row in places[key]),
                prefitted=key[1] in self.prefitted,
                contradictory=any(caveat[row] == "contradictory" for row in places[key]),
                threaded=any(threaded[row] for row in places[key]),
            )
            for key, summary in zip(number, summaries, strict=True)
        ]

    def _summaries(self, numbers: np.ndarray, keys: list[tuple]) -> np.ndarray:
        columns, costs = self._columns, np.isin(self.measures, COSTS)
        values = np.column_stack([columns[name] for name in self.measures]).astype(float)
        values[columns["status"] != "ok"] = np.nan
        if len(self.machines) > 1:
            values[np.ix_(columns["machine"] != self.machines[0], costs)] = np.nan
        groups = pd.DataFrame(values).groupby(numbers)
        count, mean, variance, median, least, most = (
            groups.agg(name).to_numpy(float) for name in ("count", "mean", "var", "median", "min", "max")
        )
        n_test = pd.Series(columns["n_test"], dtype=float).groupby(numbers).mean().to_numpy()
        overlap = np.array([self.overlap(key[0], rows, key[-1]) for key, rows in zip(keys, n_test, strict=True)])
        metrics = [self.metric if name in _IN_THE_PARTS_METRIC else name for name in self.measures]
        units = {dataset: [self.unit(dataset, name) for name in metrics] for dataset in {key[0] for key in keys}}
        squared_units = np.array([units[key[0]] for key in keys]) ** 2
        variance = squared_units * resolved(variance / squared_units, n_test[:, None])
        margin = t_margin(np.sqrt(mean_variance(variance, count.clip(1), overlap[:, None])), count - 1)
        floors, ceilings = np.array([self.bounds(name) for name in self.measures]).T
        low, high = np.maximum(mean - margin, floors), np.minimum(mean + margin, ceilings)

        # Spread over seeds says nothing of the luck in the one test set.
        accuracy = self.measures.index("accuracy")
        alone = np.array([self.scheme(key[0]) == "fixed" for key in keys]) | (count[:, accuracy] == 1)
        low[alone] = high[alone] = np.nan
        exact = alone & np.array([self.scheme(key[0]) not in IN_STRETCHES for key in keys])
        low[exact, accuracy], high[exact, accuracy] = binomial(mean[exact, accuracy], n_test[exact])
        return np.stack(
            [np.where(costs, median, mean), np.where(costs, least, low), np.where(costs, most, high), count], axis=-1
        )

    @cached_property
    def plain(self) -> dict[str, list[CaseSummary]]:
        """By dataset, the cases that are not on a validation curve."""
        return grouped((case for case in self.cases if not case.varied), lambda case: case.dataset)

    @cached_property
    def largest(self) -> dict[str, list[CaseSummary]]:
        """By dataset, the cases at the largest size and dimension at which anything was tried."""
        found = {}
        for dataset, cases in self.plain.items():
            by_size = grouped(cases, lambda case: (case.n_samples, case.n_features))
            tried = [size for size, same in by_size.items() if any(len(c.done) or c.status != "skipped" for c in same)]
            found[dataset] = by_size[max(tried or by_size)]
        return found

    @cached_property
    def grids(self) -> dict[str, Grid]:
        """For each dataset on which anything ran."""
        found = {name: grid_of(cases, not self.dataset(name).generated) for name, cases in self.plain.items()}
        return {name: grid for name, grid in found.items() if grid}

    def lines(self, dataset: str, axis: str) -> dict[int, Lines]:
        grid = self.grids.get(dataset, {})
        if axis == "n_samples":
            grid = {point: grid[point] for point in grid if not self.trains_on_more(dataset, point.n_samples)}
        return lines_along(grid, axis)

    def main_lines(self, dataset: str, axis: str) -> Lines:
        return next(iter(self.lines(dataset, axis).values()), {})

    def table(self, cases: Sequence[CaseSummary], measures: Iterable[str]) -> pd.DataFrame:
        """A row for each case. A measure has `_low` and `_high`, and is named in `incomplete` if a split lacks it."""
        measures = list(dict.fromkeys(measures))
        columns: dict[str, list | np.ndarray] = {name: [getattr(case, name) for case in cases] for name in CASE[1:]}
        columns["splits"] = [len(case.done) for case in cases]
        summaries = np.array([case.summary for case in cases]).reshape(len(cases), len(self.measures), 4)
        for name in measures:
            value, low, high, _ = summaries[:, self.measures.index(name)].T
            columns |= {name: value, f"{name}_low": low, f"{name}_high": high}
        columns["incomplete"] = [" ".join(filter(case.incomplete, measures)) for case in cases]
        columns["threaded"] = [case.threaded for case in cases]
        return pd.DataFrame(columns)


def parts(run: Run) -> list[Part]:
    """In the study's order, the main part first. Of a history, only the newest commit and environment."""
    rows = newest(run.rows)
    by_name = {name or MAIN: same for name, same in rows.groupby("part", sort=False)}
    names = [name for name in dict.fromkeys([MAIN, *run.facts.parts, *by_name]) if name in by_name]
    return [Part(name, run.facts.parts.get(name) or PartFacts(), by_name[name], run) for name in names]


def _without_contradicted(rows: pd.DataFrame, scores: list[str]) -> pd.DataFrame:
    """A score that a contradictory split lacks is emptied on the case's other splits, whose mean would flatter it."""
    contradictory = rows["caveat"] == "contradictory"
    if not contradictory.any():
        return rows
    lacking = rows[scores].isna().where(contradictory, False, axis=0)
    return rows.assign(**rows[scores].mask(lacking.groupby([rows[name] for name in CASE]).transform("any")))


def need_pooling(rows: np.ndarray) -> bool:
    """Whether a test set holds one class, or lacks a class that has enough rows to be in all of them.

    On a test set of one class, balanced accuracy is just that class's recall, and a constant answer scores 1 or 0.
    `rows` is splits × classes.

    A rarer class is left as it is, since pooling would let its few rows weigh as much as a whole class.
    """
    common = rows.sum(axis=0) >= len(rows)
    return bool(((rows > 0).sum(axis=1) == 1).any() or (rows[:, common] == 0).any())


def pooled_over_splits(hits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A value for each split: their mean is the pooled balanced accuracy, and their spread gives its variance.

    Each class's recall is first averaged over the splits that test it. All are NaN if they test only one class.
    """
    tested = rows.any(axis=0)
    hits, rows, splits = hits[:, tested], rows[:, tested], len(rows)
    if tested.sum() < 2:
        return np.full(splits, np.nan)
    recalls = np.where(rows > 0, hits / rows.clip(1), np.nan)
    means, held = np.nanmean(recalls, axis=0), (rows > 0).sum(axis=0)
    # A mean over `held` splits is less sure than one over all of them, so its deviations count for more.
    weights = np.sqrt(splits * (splits - 1) / (held * (held - 1)).clip(1))
    return (means + np.nan_to_num(recalls - means) * weights).mean(axis=1)

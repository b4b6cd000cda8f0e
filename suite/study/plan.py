"""A study as data: every row that it will produce, before anything is fitted."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from suite.datasets.dataset import UNPREPARED, Cut, Dataset, Shape, View
from suite.datasets.folds import Design
from suite.datasets.spec import DatasetSpec
from suite.results.custom_metric import CustomMetric
from suite.results.schema import COLUMNS, MAIN, DatasetFacts, PartFacts
from suite.study.catalogue import DATASETS, open_all, open_dataset
from suite.study.metrics import custom_metrics, metric_for, try_out_all
from suite.study.recipes import recipes, require_buildable, untuned
from suite.study.spec import Study, Sweep
from suite.study.trial import Trial, as_json, size_of, with_searches
from suite.worker.errors import InputError, unknown
from suite.worker.recipe import Params, Recipe
from suite.worker.split import Split
from suite.worker.trial import Settings

SPLITTING_KEYS = ("splits", "repeats", "test_size", "seed")
MOST_TRIALS = 1_000_000
MOST_DRAWN_CELLS = 10**9
MOST_ROWS_FOR_KERNELS = 20_000
"""Past this, an algorithm whose cost grows with the square of the rows runs only if the study names it."""


@dataclass(frozen=True)
class Plan:
    """Plain data: the trials, and what they refer to."""

    study: Study
    datasets: dict[str, Dataset]
    trials: list[Trial]
    parts: dict[str, PartFacts]
    metrics: dict[str, CustomMetric]
    """The study's metrics that are not built in, each of which is a further column of the rows."""

    def split(self, trial: Trial) -> Split:
        return self.datasets[trial.dataset].split(trial.cut)

    @cached_property
    def searches(self) -> dict[int, int]:
        """For each trial that takes its parameters from a search, the trial that makes the search."""
        numbers = {(trial.case, trial.split): number for number, trial in enumerate(self.trials) if trial.recipe.grid}
        return {number: numbers[trial.search] for number, trial in enumerate(self.trials) if trial.search}

    @cached_property
    def second(self) -> Plan | None:
        """The main part on the other reading of each table that has two, at its largest size and dimension."""
        others = {name: other for name in dataset_names(self.study, self.study) if (other := self.datasets[name].other)}
        if not others:
            return None
        study = _only_for_ranking(self.study, list(others))
        with contextlib.suppress(InputError):
            return make_plan(study, others, self.metrics)
        try:
            # Splits that suit the leading reading may not suit the other, as ten folds do not suit six patients.
            return make_plan(replace(study, splits=None, repeats=1, test_size=None), others, self.metrics)
        except InputError as error:
            options = " or ".join(each.options for name in others if (each := self.datasets[name].facts.reading))
            raise InputError(f"The second reading cannot be measured. {error} To do without, give {options}.") from None


def _only_for_ranking(study: Study, names: list[str]) -> Study:
    """The study, cut down to what ranking its main part on these datasets takes."""
    searches = {}
    for part in study.part.keys() & study.searches:
        if shared := [name for name in dataset_names(study.part[part], study) if name in names]:
            searches[part] = replace(study.part[part], datasets=shared)
    largest = {key: [max(values)] for key in ("samples", "dimensions") if (values := getattr(study, key))}
    return replace(study, datasets=names, part=dict(sorted(searches.items())), extras=[], published=[], **largest)


def sweeps(study: Study) -> dict[str, Sweep]:
    return {MAIN: study, **study.part}


def open_datasets(study: Study, *variants: Study) -> dict[str, Dataset]:
    """The study's data, fit to serve also some variants of it that define their algorithms differently."""
    every = [sweep for each in (study, *variants) for sweep in sweeps(each).values()]
    views = {sweep.view(name) for sweep in every for name in sweep.names}
    names = [name for sweep in sweeps(study).values() for name in dataset_names(sweep, study)]
    return open_all({name: study.dataset.get(name, DatasetSpec()) for name in names}, Path(study.folder), views)


def dataset_facts(study: Study, names: Iterable[str]) -> dict[str, DatasetFacts]:
    """For results that do not describe their datasets. One that the study cannot open is left out."""
    facts = {}
    for name in names:
        with contextlib.suppress(InputError):
            dataset = open_dataset(name, study.dataset.get(name, DatasetSpec()), Path(study.folder))
            facts[name] = replace(dataset.facts, distributions={})
    return facts


def open_study(study: Study) -> Plan:
    """Builds every estimator, reads the data and makes the plan, so that any mistake is refused before a fit."""
    metrics = custom_metrics(study)
    require_buildable(study)
    return make_plan(study, open_datasets(study), metrics)


def make_plan(study: Study, datasets: dict[str, Dataset], metrics: dict[str, CustomMetric]) -> Plan:
    """The trials of a study on datasets that are open. It reads no file and fits nothing."""
    parts = sweeps(study)
    algorithms = {part: _recipes(sweep, study) for part, sweep in parts.items()}
    chosen = {part: {name: datasets[name] for name in dataset_names(sweep, study)} for part, sweep in parts.items()}
    _require_size(sum(_most_trials(parts[part], chosen[part], len(algorithms[part])) for part in parts))
    try_out_all(metrics, {name: dataset.facts for name, dataset in datasets.items()})
    trials: list[Trial] = []
    for part, sweep in parts.items():
        trials += _trials(part, sweep, chosen[part], algorithms[part], metrics)
    facts = {part: _facts(sweep, chosen[part], study) for part, sweep in parts.items()}
    for part, sweep in parts.items():
        for origin in sweep.searches:
            if origin not in parts:  # a choice of datasets or algorithms left it nothing to search
                continue
            # Where the origin splits differently, its search is made again on this part's splits, as a further part.
            further = f"{origin} for {part}"
            title = f"The search of {origin}, made again for the splits of {part}"
            splitting = {key: getattr(sweep, key) for key in SPLITTING_KEYS}
            again = replace(parts[origin], title=title, notes=[], published=[], **splitting)
            shared = {name: dataset for name, dataset in chosen[part].items() if name in chosen[origin]}
            spare = list(_trials(further, again, shared, algorithms[origin], metrics))
            trials = with_searches(trials, part, origin, spare, datasets)
            if any(trial.part == further for trial in trials):
                facts[further] = _facts(again, shared, study)
    _require_searches(trials, parts)
    return Plan(study, datasets, trials, facts, metrics)


def _require_searches(trials: list[Trial], parts: dict[str, Sweep]) -> None:
    """Refuses an algorithm with a grid that no search tunes, in a part that takes its parameters from searches."""
    for trial in trials:
        sweep = parts.get(trial.part)
        if sweep is None or not sweep.params_from or trial.search:
            continue
        spec = sweep.algorithm.get(trial.algorithm)
        if spec and spec.grid:
            raise InputError(
                f"Part {trial.part!r} takes its parameters from {' and '.join(sweep.searches)}, "
                f"where {trial.algorithm} is not tuned on {trial.dataset}."
            )


Recipes = list[tuple[str, Params, Recipe]]
"""Each algorithm's name, with the varied values and the recipe of one point of its validation curve."""


def _recipes(sweep: Sweep, study: Study) -> Recipes:
    for published in sweep.published:
        for score in published.scores:
            if score not in COLUMNS:
                raise unknown("published score", score, [name for name, kind in COLUMNS.items() if kind is float])
    for spec in sweep.algorithm.values():
        _require_size(size_of([spec.vary]))
    found: Recipes = []
    for name in sweep.names:
        found += [(name, varied, recipe) for varied, recipe in recipes(name, sweep, study.folder)]
    for name, _, recipe in found:
        if (tried := min(size_of(recipe.grid), recipe.budget or math.inf)) > MOST_TRIALS:
            raise InputError(f"The search for {name} has {tried:,} candidates, past {MOST_TRIALS:,}. Set a budget.")
    return found


def dataset_names(sweep: Sweep, study: Study) -> list[str]:
    names, valid = sweep.datasets or list(study.dataset), list(dict.fromkeys([*DATASETS, *study.dataset]))
    if not names:
        raise InputError(f"The study names no datasets. Add a [dataset.NAME], or list some of: {', '.join(valid)}")
    for name in names:
        if name not in valid:
            raise unknown("dataset", name, valid)
    return names


def _design(sweep: Sweep) -> Design:
    return Design(sweep.splits, sweep.repeats, sweep.test_size, sweep.seed)


def _most_trials(sweep: Sweep, datasets: dict[str, Dataset], algorithms: int) -> int:
    cases = algorithms * len(sweep.samples or [0]) * len(sweep.dimensions or [0])
    return cases * sum(dataset.count(_design(sweep)) for dataset in datasets.values())


def _require_size(trials: int) -> None:
    if trials > MOST_TRIALS:
        raise InputError(f"The plan has {trials:,} rows, past the limit of {MOST_TRIALS:,}. Divide the study.")


def _facts(sweep: Sweep, datasets: dict[str, Dataset], study: Study) -> PartFacts:
    schemes = {name: dataset.scheme(_design(sweep)) for name, dataset in datasets.items()}
    stand_ins = [name for name, spec in study.dataset.items() if spec.stand_in]
    published = [
        replace(each, comparable=False, cause="our data is a stand-in") if each.dataset in stand_ins else each
        for each in sweep.published
        if each.dataset in datasets and each.algorithm in sweep.names
    ]
    return PartFacts(
        title=sweep.title,
        notes=sweep.notes,
        metric=sweep.measured_by,
        default_metric=sweep.metric is None,
        untuned=untuned(sweep),
        saved=[name for name in sweep.names if sweep.view(name) == "whole"],
        schemes=schemes,
        published=published,
    )


def _settings(sweep: Sweep, datasets: dict[str, Dataset], metrics: dict[str, CustomMetric]) -> Settings:
    studies_scaling = sweep.samples or sweep.dimensions or any(each.facts.generated for each in datasets.values())
    usual = ["train", "latency", "memory"] if studies_scaling else []
    return Settings(metric_for(sweep, metrics), tuple(dict.fromkeys(usual if sweep.extras is None else sweep.extras)))


def _trials(
    part: str, sweep: Sweep, datasets: dict[str, Dataset], algorithms: Recipes, metrics: dict[str, CustomMetric]
) -> Iterator[Trial]:
    design, settings = _design(sweep), _settings(sweep, datasets, metrics)
    for name, dataset in datasets.items():
        try:
            shapes = dataset.shapes(design, sweep.samples, sweep.dimensions)
        except InputError as error:
            raise InputError(f"Dataset {name!r}: {error}") from None
        if dataset.facts.generated and max(each.n_samples * each.n_features for each in shapes) > MOST_DRAWN_CELLS:
            raise InputError(f"Dataset {name!r}: samples × dimensions is past the limit of {MOST_DRAWN_CELLS:,}.")
        for algorithm, varied, recipe in algorithms:
            view = sweep.view(algorithm)
            own_settings = _for_saved_model(settings) if recipe.saved else settings
            params_json, varied_json = as_json(recipe.params), as_json(varied) if varied else ""
            inner_splits = sweep.inner_splits if recipe.grid else 0
            for shape in shapes:
                skip = _reason_to_skip(sweep, dataset, recipe, view, shape)
                for index in range(dataset.count(design)):
                    yield Trial(
                        part=part,
                        dataset=name,
                        algorithm=algorithm,
                        params=params_json,
                        varied=varied_json,
                        n_features=shape.n_features,
                        n_samples=shape.n_samples,
                        recipe=recipe,
                        settings=own_settings,
                        cut=Cut(design, index, shape.size, shape.dimension, view, inner_splits),
                        skip=skip,
                    )


def _for_saved_model(settings: Settings) -> Settings:
    """The other extras look inside a fit, or inside the prepared columns."""
    return Settings(settings.metric, tuple(each for each in settings.extras if each in ("latency", "memory")))


def _reason_to_skip(sweep: Sweep, dataset: Dataset, recipe: Recipe, view: View, shape: Shape) -> str:
    """Empty for a case that is to run."""
    is_named = sweep.algorithms or sweep.algorithm
    if recipe.builtin and recipe.builtin.growth >= 2 and shape.n_samples > MOST_ROWS_FOR_KERNELS and not is_named:
        return f"too slow past {MOST_ROWS_FOR_KERNELS:,} rows to run unasked; name it in --algorithms"
    if view not in UNPREPARED:
        return dataset.only_raw
    if shape.dimension and not dataset.facts.generated:
        return "it takes the raw table, which has no encoded columns to choose from"
    return ""

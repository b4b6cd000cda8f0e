"""For a part with `params_from`: which search chooses each trial's parameters."""

from collections import defaultdict
from dataclasses import replace
from functools import cache

from suite.datasets.dataset import Cut, Dataset
from suite.study.trial import Trial


def with_searches(
    trials: list[Trial], part: str, origin: str, spare: list[Trial], datasets: dict[str, Dataset]
) -> list[Trial]:
    """The trials, with each of the part's tied to a search of the origin's that held out the trial's test rows.

    That is the first such search of its dataset and algorithm, at the largest size and at the same or the largest
    dimension. `spare` holds the origin's searches on the part's own splits, which are added where none would do.
    """

    @cache
    def test_rows(dataset: str, cut: Cut) -> frozenset[int]:
        """Empty for a generator, which draws each split afresh."""
        return frozenset(datasets[dataset].test_rows(cut).tolist())

    def held_out(trial: Trial) -> frozenset[int]:
        return test_rows(trial.dataset, Cut(trial.cut.design, trial.split, None, None))

    searches: dict[tuple[str, str], list[Trial]] = defaultdict(list)
    for trial in (*trials, *spare):
        if trial.recipe.grid and (trial.part == origin or trial.part.startswith(f"{origin} for ")):
            searches[trial.dataset, trial.algorithm].append(trial)

    def tied(trial: Trial) -> Trial:
        safe = [one for one in searches[trial.dataset, trial.algorithm] if held_out(trial) <= held_out(one)]
        if not safe:
            return trial
        first = [one for one in safe if (one.part, one.split) == (safe[0].part, safe[0].split)]
        search = max(first, key=lambda one: (one.n_features == trial.n_features, one.n_samples, one.n_features))
        return replace(trial, search=(search.case, search.split))

    trials = [tied(trial) if trial.part == part and not trial.search else trial for trial in trials]
    needed = {trial.search for trial in trials}
    return trials + [trial for trial in spare if (trial.case, trial.split) in needed]

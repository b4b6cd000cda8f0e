"""Custom metrics, which are all that are not built in: scikit-learn's scorers by name, and the user's own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import structs

from suite.results.definitions import digest_of
from suite.results.schema import ARRAYS, COLUMNS, HISTORY, DatasetFacts, MetricFacts
from suite.results.scores import answers_of
from suite.worker.errors import InputError
from suite.worker.metrics import ALIASES, Metric
from suite.worker.scorers import MetricSpec, Scorer, keys_of, metric_named
from suite.worker.scorers import require_known as require_known

TAKEN = {*COLUMNS, *HISTORY, *ARRAYS, *ALIASES, "digest", "measured", "unrecorded", "value"}
"""The names that rows use already."""
MADE_UP_ROWS_PER_CLASS = 4


@dataclass(frozen=True)
class CustomMetric:
    """A metric that adds a column to a run's rows."""

    metric: Metric
    digest: str = ""
    """A digest of its definition, if it is the user's own function."""

    @property
    def facts(self) -> MetricFacts:
        return structs.replace(MetricFacts.of(self.metric), digest=self.digest)

    def trial_scores(self, dataset: DatasetFacts, wrong: int = 1) -> list[float]:
        """Its scores for made-up predictions, with probabilities and with decision values.

        Of each class's rows, `wrong` are given the wrong class.
        """
        n_classes = len(dataset.classes)
        labels = np.tile(np.arange(n_classes), MADE_UP_ROWS_PER_CLASS)
        predicted = np.concatenate([np.roll(labels[: wrong * n_classes], 1), labels[wrong * n_classes :]])
        scores = 0.5 * np.eye(n_classes)[predicted] + 0.5 / n_classes
        made_up = [{"labels": labels, "predicted": predicted, kind: scores} for kind in ("probabilities", "decisions")]
        return [float(self.metric.compute(answers_of(arrays, dataset))) for arrays in made_up]

    def try_out(self, name: str, datasets: Mapping[str, DatasetFacts]) -> None:
        """Refuses a metric that does not suit a dataset's classes. asv's results may not say what these are."""
        alike = {(tuple(each.classes), each.positive): dataset for dataset, each in datasets.items() if each.classes}
        for (classes, _), dataset in alike.items():
            try:
                good = self.trial_scores(datasets[dataset], wrong=1)[0]
                bad = self.trial_scores(datasets[dataset], wrong=MADE_UP_ROWS_PER_CLASS // 2)[0]
            except Exception as error:  # noqa: BLE001  (the user's code)
                raise InputError(
                    f"Metric {name!r} cannot score {dataset}, whose labels are {', '.join(classes[:10])}. "
                    f"It is called with (y_true, y_pred) and must return one number. {type(error).__name__}: {error}"
                ) from None
            backwards = good < bad if self.metric.higher_is_better else good > bad
            if self.digest and backwards:
                raise InputError(
                    f"Metric {name!r} gives {good:g} for predictions with few mistakes and {bad:g} with more, so it "
                    f"would rank the worst first. Set greater_is_better = {str(good > bad).lower()} (in Python, "
                    "through make_scorer)."
                )


def name_of(given: Any) -> str:
    """The column for a function or scorer that was given no name."""
    function = keys_of(given)["function"]
    name = getattr(getattr(function, "func", function), "__name__", "")  # `func` is a partial's
    if not name.isidentifier():
        return "score"
    return f"own_{name}" if name in TAKEN else name


def by_name(name: str, text_labels: frozenset[str] = frozenset()) -> CustomMetric:
    return CustomMetric(metric_named(name, {}, text_labels=text_labels))


def defined(name: str, spec: MetricSpec, folder: str = "", text_labels: frozenset[str] = frozenset()) -> CustomMetric:
    """A user's own metric. This imports its function."""
    metric = metric_named(name, {name: spec}, folder, text_labels)
    scorer = metric.compute
    assert isinstance(scorer, Scorer)
    with scorer.own_modules():
        return CustomMetric(
            metric, digest_of(scorer.function, scorer.spec.params, scorer.spec.methods, spec.greater_is_better)
        )

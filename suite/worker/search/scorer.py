"""The suite's metrics as scikit-learn scorers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suite.worker.errors import InputError, unknown
from suite.worker.metrics import METRICS, VARIANTS, Answers, Average, Metric, Tally, class_scores, metric_of, tally


@dataclass(frozen=True)
class MetricScorer:
    """Scores a fitted classifier whose labels are class numbers from 0. Greater is better, so losses are negated."""

    name: str | Metric
    """A built-in metric's name, or a metric itself."""
    average: Average = "macro"
    sign_of_life: Callable[[], None] | None = None
    """Called whenever a fit has been scored, so that a time limit can apply to each fit of a search."""
    classes: tuple[str, ...] = ()
    """The label of each class number, for a user's own metric."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, Metric) and self.name not in METRICS | VARIANTS:
            raise unknown("metric", self.name, METRICS)
        is_class = isinstance(self.average, int | np.integer) and self.average >= 0
        if not is_class and self.average not in ("macro", "weighted"):
            raise InputError(f"average must be a class number, 'macro' or 'weighted', not {self.average!r}.")

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        if self.sign_of_life:
            self.sign_of_life()
        labels, known = np.asarray(y), np.asarray(estimator.classes_)
        if any(numbers.dtype.kind not in "iu" or numbers.min() < 0 for numbers in (labels, known)):
            raise InputError("MetricScorer needs labels that are class numbers from 0.")
        n_classes = int(max(labels.max(), known.max(), 0 if isinstance(self.average, str) else self.average)) + 1
        n_classes, metric = max(n_classes, len(self.classes)), metric_of(self.name)
        if metric.needs_scores:
            # These metrics read only the true counts, so the model is spared a prediction.
            actual = np.bincount(labels.astype(np.intp), minlength=n_classes)
            counts = Tally(np.zeros_like(actual), actual, np.zeros_like(actual))
            answers = Answers(labels, counts, self.average, *class_scores(estimator, X, known, n_classes))
        else:
            predicted = np.asarray(estimator.predict(X), dtype=np.intp)
            answers = Answers(labels, tally(labels, predicted, n_classes), self.average, predicted=predicted)
        value = float(metric.compute(replace(answers, classes=self.classes)))
        return value if metric.higher_is_better else -value

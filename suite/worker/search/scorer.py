"""The suite's metrics as scikit-learn scorers, and the scorers that can score a shortcut's replies."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import check_scoring

from suite.worker.errors import InputError, unknown
from suite.worker.metrics import (
    COUNTED,
    METRICS,
    VARIANTS,
    Answers,
    Average,
    Metric,
    Tally,
    auc,
    class_scores,
    metric_of,
    tally,
)
from suite.worker.scorers import PREDICT, Replay
from suite.worker.search.sharing import Data, Reply

COUNTING: dict[str, tuple[str, Average]] = {
    "accuracy": ("accuracy", "macro"),
    "balanced_accuracy": ("balanced_accuracy", "macro"),
    **COUNTED,
}
"""scikit-learn's names for the metrics that count predictions."""
REPLAYED = {
    "matthews_corrcoef": PREDICT,
    "average_precision": ("decision_function", "predict_proba"),
    **dict.fromkeys(["neg_log_loss", "neg_brier_score", "roc_auc_ovo", "roc_auc_ovo_weighted"], ("predict_proba",)),
}
"""Further scorers that read one method's output, which shortcuts hand to the scorer itself."""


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

    def __call__(self, estimator: BaseEstimator, X: Data, y: Data) -> float:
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


@dataclass(frozen=True)
class KnownScorer:
    """A scorer that is known to read nothing of a model but one method's output."""

    function: Callable[..., float]
    methods: tuple[str, ...]
    """It reads the first of these that the model has."""
    metric: str | None = None
    """The name of the suite's metric that gives the same numbers faster, if any."""
    average: Average = "macro"

    def method_of(self, model: BaseEstimator) -> str:
        return next((method for method in self.methods if hasattr(model, method)), self.methods[0])

    def may_round_apart(self, every_class_tested: bool) -> bool:
        """Whether the last digit can differ from the scorer's, because the terms are summed in another order."""
        if self.metric in (None, "accuracy") or isinstance(self.function, MetricScorer):
            return False
        return self.metric == "auc" or (isinstance(self.average, str) and not every_class_tested)

    def scores(self, reply: Reply, method: str, y: Data, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """One score for each entry of the reply: all at once where `metric` can, else through the scorer itself.

        `labels` is `y` as positions in `classes`.
        """
        if isinstance(self.function, MetricScorer) and self.function.sign_of_life:
            self.function.sign_of_life()
        outputs = reply.outputs[method]
        if self.metric and method == "predict":
            counts = tally(labels, classes.searchsorted(reply.classes)[outputs], len(classes))
            return np.asarray(metric_of(self.metric).compute(Answers(labels, counts, self.average)))
        if self.metric and len(reply.classes) == len(np.unique(labels)) == len(classes) and np.isfinite(outputs).all():
            if len(classes) == 2:
                return auc(labels == 1, outputs if outputs.ndim == 2 else outputs[..., 1])
            by_class = [auc(labels == c, outputs[..., c]) for c in range(len(classes))]
            return np.average(by_class, axis=0, weights=np.bincount(labels) if self.average == "weighted" else None)
        return np.array([self.function(Replay(reply.classes, method, output), None, y) for output in outputs])


def known_scorer(estimator: BaseEstimator, scoring: object, classes: np.ndarray) -> KnownScorer | None:
    """None for a scorer that we know nothing of, or that does not suit these classes."""
    if type(scoring) is MetricScorer:
        if metric_of(scoring.name).needs_scores:
            return KnownScorer(scoring, ("predict_proba", "decision_function"))
        numbered = classes.dtype.kind in "iu" and np.array_equal(classes, np.arange(len(classes)))
        fast = numbered and (isinstance(scoring.average, str) or scoring.average < len(classes))
        return KnownScorer(
            scoring, PREDICT, scoring.name if fast and isinstance(scoring.name, str) else None, scoring.average
        )
    if scoring is not None and not isinstance(scoring, str):
        return None
    scorer, binary = check_scoring(estimator, scoring), len(classes) == 2
    if scoring is None or scoring in COUNTING:
        return KnownScorer(scorer, PREDICT, *COUNTING[scoring or "accuracy"])
    if scoring in ("f1", "precision", "recall") and binary and 1 in classes.tolist():
        return KnownScorer(scorer, PREDICT, scoring, classes.tolist().index(1))
    if scoring == "roc_auc" and binary:
        return KnownScorer(scorer, ("decision_function", "predict_proba"), "auc")
    if scoring in ("roc_auc_ovr", "roc_auc_ovr_weighted"):
        return KnownScorer(scorer, ("predict_proba",), "auc", "weighted" if scoring.endswith("weighted") else "macro")
    if scoring in REPLAYED:
        return KnownScorer(scorer, REPLAYED[scoring])
    return None

"""Scores the replies of shortcuts: many candidates at once where it can, else through the scorer itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring

from suite.worker.metrics import COUNTED, Answers, Average, auc, metric_of, tally
from suite.worker.scorers import Replay
from suite.worker.search.scorer import MetricScorer
from suite.worker.search.sharing import Reply

PREDICT = ("predict",)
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
class Measure:
    """A scorer that is known to read nothing of a model but one method's output."""

    scorer: Callable[..., float]
    methods: tuple[str, ...]
    """It reads the first of these that the model has."""
    metric: str | None = None
    """The name of the suite's metric that gives the same numbers faster, if any."""
    average: Average = "macro"

    def method_of(self, model: Any) -> str:
        return next((method for method in self.methods if hasattr(model, method)), self.methods[0])

    def may_round_apart(self, every_class_tested: bool) -> bool:
        """Whether the last digit can differ from the scorer's, because the terms are summed in another order."""
        if self.metric in (None, "accuracy") or isinstance(self.scorer, MetricScorer):
            return False
        return self.metric == "auc" or (isinstance(self.average, str) and not every_class_tested)

    def scores(self, reply: Reply, method: str, y: Any, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """One score for each entry of the reply. `labels` is `y` as positions in `classes`."""
        if isinstance(self.scorer, MetricScorer) and self.scorer.sign_of_life:
            self.scorer.sign_of_life()
        outputs = reply.outputs[method]
        if self.metric and method == "predict":
            counts = tally(labels, classes.searchsorted(reply.classes)[outputs], len(classes))
            return np.asarray(metric_of(self.metric).compute(Answers(labels, counts, self.average)))
        if self.metric and len(reply.classes) == len(np.unique(labels)) == len(classes) and np.isfinite(outputs).all():
            if len(classes) == 2:
                return auc(labels == 1, outputs if outputs.ndim == 2 else outputs[..., 1])
            by_class = [auc(labels == c, outputs[..., c]) for c in range(len(classes))]
            return np.average(by_class, axis=0, weights=np.bincount(labels) if self.average == "weighted" else None)
        return np.array([self.scorer(Replay(reply.classes, method, output), None, y) for output in outputs])


def measure_of(estimator: Any, scoring: Any, classes: np.ndarray) -> Measure | None:
    """None for a scorer that we know nothing of, or that does not suit these classes."""
    if type(scoring) is MetricScorer:
        if metric_of(scoring.name).needs_scores:
            return Measure(scoring, ("predict_proba", "decision_function"))
        numbered = classes.dtype.kind in "iu" and np.array_equal(classes, np.arange(len(classes)))
        fast = numbered and (isinstance(scoring.average, str) or scoring.average < len(classes))
        return Measure(
            scoring, PREDICT, scoring.name if fast and isinstance(scoring.name, str) else None, scoring.average
        )
    if scoring is not None and not isinstance(scoring, str):
        return None
    scorer, binary = check_scoring(estimator, scoring), len(classes) == 2
    if scoring is None or scoring in COUNTING:
        return Measure(scorer, PREDICT, *COUNTING[scoring or "accuracy"])
    if scoring in ("f1", "precision", "recall") and binary and 1 in classes.tolist():
        return Measure(scorer, PREDICT, scoring, classes.tolist().index(1))
    if scoring == "roc_auc" and binary:
        return Measure(scorer, ("decision_function", "predict_proba"), "auc")
    if scoring in ("roc_auc_ovr", "roc_auc_ovr_weighted"):
        return Measure(scorer, ("predict_proba",), "auc", "weighted" if scoring.endswith("weighted") else "macro")
    if scoring in REPLAYED:
        return Measure(scorer, REPLAYED[scoring])
    return None

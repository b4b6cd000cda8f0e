"""A user's function, or one of scikit-learn's scorers, applied to a model's answers in the dataset's own labels."""

import inspect
import pkgutil
import sys
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from importlib.machinery import PathFinder
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import make_scorer
from sklearn.utils.metaestimators import available_if

from suite.worker.labels import typed_labels
from suite.worker.metrics import Answers
from suite.worker.recipe import imported

PREDICT = ("predict",)

_importing = threading.Lock()


@dataclass(frozen=True, eq=False)
class Scorer:
    """The arguments of `make_scorer`. Calling it gives the function's own value, never negated."""

    function: str | Callable[..., float]
    """The function, or its "module:name"."""
    params: dict[str, Any] = field(default_factory=dict)
    methods: tuple[str, ...] = PREDICT
    """It reads the first of these whose output the answers hold."""
    folder: str = ""
    """Where the function's module is looked for first."""
    text_labels: frozenset[str] = frozenset()
    """Labels that were given as text, though they may look like numbers."""

    @cached_property
    def loaded(self) -> Any:
        return _imported_apart(self.function, self.folder) if isinstance(self.function, str) else self.function

    def __getstate__(self) -> dict[str, Any]:
        """Another process imports the function for itself."""
        return {name: value for name, value in vars(self).items() if name != "loaded"}

    def __call__(self, answers: Answers) -> float:
        """NaN for a model that has none of the methods."""
        given_as_text = self.text_labels.issuperset(answers.classes)
        labels = np.array(answers.classes if given_as_text else typed_labels(answers.classes))
        replay = self._replay(answers, labels)
        if replay is None:
            return np.nan
        params = self.params | self._positive(labels, answers)
        with warnings.catch_warnings(action="ignore"):  # such as of an undefined precision, on every split
            scorer = make_scorer(self.loaded, response_method=replay.method, **params)
            return float(scorer(replay, None, labels[answers.labels]))

    def _replay(self, answers: Answers, labels: np.ndarray) -> "Replay | None":
        """A model with these answers, whose classes are sorted as those of scikit-learn's models are."""
        order = labels.argsort()
        scores_method = "predict_proba" if answers.probabilities else "decision_function"
        if self.methods == PREDICT:
            return Replay(labels[order], "predict", order.argsort()[answers.predicted])
        if answers.scores is None or scores_method not in self.methods:
            return None
        scores = answers.scores[:, order]
        if len(labels) == 2 and not answers.probabilities:
            scores = scores[:, 1]
        return Replay(labels[order], scores_method, scores)

    def _positive(self, labels: np.ndarray, answers: Answers) -> dict[str, Any]:
        """scikit-learn takes the label 1 for the positive class. Where there is none, the dataset's serves."""
        if isinstance(answers.average, str) or "pos_label" in self.params or 1 in labels.tolist():
            return {}
        parameter = inspect.signature(self.loaded).parameters.get("pos_label")
        if parameter is None or parameter.default in labels.tolist():
            return {}
        return {"pos_label": labels[answers.average].item()}


def is_scorer(value: Any) -> bool:
    """Whether it came from `make_scorer` or `get_scorer`."""
    return isinstance(value, type(make_scorer(max)))


def scorer_arguments(scorer: Any) -> dict[str, Any]:
    """What `make_scorer` was given, which scikit-learn keeps under private names only."""
    return {
        "function": scorer._score_func,
        "params": dict(scorer._kwargs),
        "response_method": scorer._response_method,
        "greater_is_better": scorer._sign > 0,
    }


def _imported_apart(name: str, folder: str) -> Any:
    """Imports from the folder afresh, and leaves no trace on `sys.path` or in `sys.modules`.

    A check and asv take the metric from the working tree, and an estimator from a commit, perhaps from one module.
    """

    def is_local(module: str) -> bool:
        spec = None if module == "suite" else PathFinder.find_spec(module, [folder])
        return bool(spec and spec.origin) and module not in sys.stdlib_module_names

    def remove_local() -> dict[str, Any]:
        tops = set(filter(is_local, {module.partition(".")[0] for module in list(sys.modules)} - {"__main__"}))
        return {module: sys.modules.pop(module) for module in list(sys.modules) if module.partition(".")[0] in tops}

    if not folder or "/" in name or name.partition(":")[0].endswith(".py"):
        return imported(name, "")  # which explains that a file is not a module
    with _importing:
        path, hidden = list(sys.path), remove_local()
        try:
            sys.path.insert(0, folder)
            return pkgutil.resolve_name(name)
        finally:
            sys.path[:] = path
            remove_local()
            sys.modules.update(hidden)


def _replays(method: str) -> Any:
    return available_if(lambda replay: replay.method == method)


class Replay(ClassifierMixin, BaseEstimator):
    """Has one method, which returns `output`. For `predict`, that holds positions in `classes_`."""

    def __init__(self, classes_: np.ndarray, method: str, output: np.ndarray) -> None:
        self.classes_, self.method, self.output = classes_, method, output

    @_replays("predict")
    def predict(self, X: None) -> np.ndarray:
        return self.classes_[self.output]

    @_replays("predict_proba")
    def predict_proba(self, X: None) -> np.ndarray:
        return self.output

    @_replays("decision_function")
    def decision_function(self, X: None) -> np.ndarray:
        return self.output

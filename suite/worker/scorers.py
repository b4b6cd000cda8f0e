"""Metrics that are not built in: scikit-learn's scorers by name, and a user's own functions."""

import inspect
import math
import pkgutil
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import ModuleType
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer
from sklearn.utils.metaestimators import available_if

from suite.worker.errors import InputError, unknown
from suite.worker.labels import typed_labels
from suite.worker.metrics import ALIASES, METRICS, VARIANTS, Answers, Metric
from suite.worker.recipe import Params, resolved

Method = Literal["predict", "predict_proba", "decision_function"]
PREDICT = ("predict",)

_importing = threading.RLock()


@dataclass(frozen=True)
class MetricSpec:
    """A study's [metric.NAME]. The first four keys are those of scikit-learn's `make_scorer`."""

    function: Any
    """A function of (y_true, y_pred) or a scorer, as module:name or in Python as itself."""
    params: Params = field(default_factory=dict)
    greater_is_better: bool = True
    response_method: Method | list[Method] = "predict"
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        if not callable(self.function) and not (isinstance(self.function, str) and set(self.function) & set(":.")):
            raise ValueError(f'function must be "module:name", not {self.function!r}')
        if self.low is not None and self.high is not None and not self.low < self.high:
            raise ValueError("low must be less than high")
        if not self.methods or ("predict" in self.methods and self.methods != PREDICT):
            raise ValueError("response_method must be predict, or any of predict_proba and decision_function")

    @property
    def methods(self) -> tuple[str, ...]:
        return (self.response_method,) if isinstance(self.response_method, str) else tuple(self.response_method)


@dataclass(frozen=True, eq=False)
class Scorer:
    """Applies a metric's function to a model's answers, in the dataset's own labels."""

    spec: MetricSpec
    folder: str = ""
    """Where the function's module is looked for first."""
    text_labels: frozenset[str] = frozenset()
    """Labels that were given as text, though they may look like numbers."""
    sign: int = 1

    def __getstate__(self) -> dict[str, object]:
        """Another process imports the function for itself."""
        return {name: value for name, value in vars(self).items() if name in self.__dataclass_fields__}

    @cached_property
    def function(self) -> Any:
        if not isinstance(self.spec.function, str):
            return self.spec.function
        with self.own_modules():
            return resolved(self.spec.function)

    @cached_property
    def _modules(self) -> dict[str, ModuleType]:
        return {}

    @contextmanager
    def own_modules(self) -> Iterator[None]:
        """Within it, the folder's modules are this scorer's own copies. Outside, they leave no trace.

        A check and asv take the metric from the working tree, and an estimator from a commit, perhaps from one module.
        The function also runs within it, since it may import its siblings only then.
        """
        if not (self.folder and isinstance(self.spec.function, str)):
            yield
            return
        local = {each.name for each in pkgutil.iter_modules([self.folder])} - {"suite", "__main__"}
        local -= sys.stdlib_module_names

        def remove_local() -> dict[str, ModuleType]:
            return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in local}

        with _importing:
            path, hidden = list(sys.path), remove_local()
            sys.path.insert(0, self.folder)
            sys.modules.update(self._modules)
            try:
                yield
            finally:
                sys.path[:] = path
                self._modules.update(remove_local())
                sys.modules.update(hidden)

    def __call__(self, answers: Answers) -> float:
        """NaN for a model that has none of the methods."""
        given_as_text = self.text_labels.issuperset(answers.classes)
        labels = np.array(answers.classes if given_as_text else typed_labels(answers.classes))
        replay = self._replay(answers, labels)
        if replay is None:
            return np.nan
        params = self.spec.params | self._positive(labels, answers)
        scorer = make_scorer(self.function, response_method=replay.method, **params)
        with warnings.catch_warnings(action="ignore"), self.own_modules():  # such as of an undefined precision
            return self.sign * float(scorer(replay, None, labels[answers.labels]))

    def _replay(self, answers: Answers, labels: np.ndarray) -> "Replay | None":
        """A model with these answers, whose classes are sorted as those of scikit-learn's models are."""
        order = labels.argsort()
        scores_method = "predict_proba" if answers.probabilities else "decision_function"
        if self.spec.methods == PREDICT:
            return Replay(labels[order], "predict", order.argsort()[answers.predicted])
        if answers.scores is None or scores_method not in self.spec.methods:
            return None
        scores = answers.scores[:, order]
        if len(labels) == 2 and not answers.probabilities:
            scores = scores[:, 1]
        return Replay(labels[order], scores_method, scores)

    def _positive(self, labels: np.ndarray, answers: Answers) -> Params:
        """scikit-learn takes the label 1 for the positive class. Where there is none, the dataset's serves."""
        if isinstance(answers.average, str) or "pos_label" in self.spec.params or 1 in labels.tolist():
            return {}
        parameter = inspect.signature(self.function).parameters.get("pos_label")
        if parameter is None or parameter.default in labels.tolist():
            return {}
        return {"pos_label": labels[answers.average].item()}


def _replays(method: str) -> Any:
    return available_if(lambda replay: replay.method == method)


class Replay(ClassifierMixin, BaseEstimator):
    """A stand-in for a fitted model, so that scikit-learn's scorers can score predictions that were made earlier.

    It has one method, which returns `output`. For `predict`, that holds positions in `classes_`.
    """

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


def keys_of(given: object) -> Params:
    """A function or scorer as the keys of [metric.NAME]. A table of such keys may name a scorer too."""
    keys: Params = dict(given) if isinstance(given, Mapping) else {"function": given}
    if not _is_scorer(keys.get("function")):
        return keys
    scorer = keys.pop("function")
    # scikit-learn keeps what `make_scorer` was given under private names only.
    methods = scorer._response_method if isinstance(scorer._response_method, str) else list(scorer._response_method)
    given_to_it = {"function": scorer._score_func, "response_method": methods, "greater_is_better": scorer._sign > 0}
    return given_to_it | keys | {"params": scorer._kwargs | keys.get("params", {})}


def _is_scorer(value: object) -> bool:
    """Whether it came from `make_scorer` or `get_scorer`."""
    return isinstance(value, type(make_scorer(max)))


def require_known(name: str, own: Mapping[str, object]) -> None:
    """Refuses a name that is not a built-in metric's, a scikit-learn scorer's or one of the user's own."""
    if name not in METRICS and name not in own and name not in get_scorer_names():
        raise unknown("metric", name, dict.fromkeys([*own, *METRICS, *ALIASES, *VARIANTS, *get_scorer_names()]))


def metric_named(
    name: str, own: Mapping[str, MetricSpec], folder: str = "", text_labels: frozenset[str] = frozenset()
) -> Metric:
    """A built-in metric, one of the user's own, or a scorer of scikit-learn's with the sign that its name says."""
    require_known(name, own)
    if name in own:
        return _own_metric(name, Scorer(own[name], folder, text_labels))
    if name in METRICS or name in VARIANTS:
        return (METRICS | VARIANTS)[name]
    spec = MetricSpec(**keys_of(get_scorer(name)))
    scorer = Scorer(spec, text_labels=text_labels, sign=1 if spec.greater_is_better else -1)
    return Metric(name, scorer, True, spec.methods != PREDICT, (-math.inf, math.inf if spec.greater_is_better else 0.0))


def _own_metric(name: str, scorer: Scorer) -> Metric:
    """This imports its function."""
    spec = scorer.spec
    try:
        function = scorer.function
    except (Exception, SystemExit) as error:  # noqa: BLE001  (importing runs the user's code)
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"Metric {name!r} ({spec.function}) cannot be imported. {cause}") from None
    if _is_scorer(function):
        inner = MetricSpec(**keys_of({"function": function, "params": spec.params}))
        if inner.greater_is_better != spec.greater_is_better:
            setting = f"greater_is_better = {str(inner.greater_is_better).lower()}"
            raise InputError(f"Metric {name!r}: its scorer has {setting}. Say the same under [metric.{name}].")
        function = inner.function
        scorer = replace(scorer, spec=replace(inner, function=f"{spec.function}._score_func"))
    if scorer.spec.methods == PREDICT and _takes_scores(function):
        raise InputError(
            f"Metric {name!r} takes scores, and would be given predicted labels. Set response_method = "
            '"predict_proba" (in Python, through make_scorer), or give the name of a metric.'
        )
    bounds = (-math.inf if spec.low is None else spec.low, math.inf if spec.high is None else spec.high)
    return Metric(name, scorer, spec.greater_is_better, scorer.spec.methods != PREDICT, bounds)


def _takes_scores(function: Any) -> bool:
    """By scikit-learn's names for a metric's second parameter. Such a function accepts labels too, and misleads."""
    try:
        names = list(inspect.signature(function).parameters)
    except ValueError:
        return False
    return not {"y_score", "y_prob", "y_proba", "pred_decision"}.isdisjoint(names[1:2])

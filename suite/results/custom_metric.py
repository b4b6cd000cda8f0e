"""Custom metrics, which are all that are not built in: scikit-learn's scorers by name, and the user's own."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from msgspec import Struct, structs
from sklearn.metrics import get_scorer, get_scorer_names

from suite.results.definitions import digest_of
from suite.results.schema import ARRAYS, COLUMNS, HISTORY, DatasetFacts, MetricFacts
from suite.results.scores import answers_of
from suite.worker.errors import InputError, unknown
from suite.worker.metrics import ALIASES, METRICS, VARIANTS, Metric
from suite.worker.scorers import PREDICT, Scorer, is_scorer, scorer_arguments

Method = Literal["predict", "predict_proba", "decision_function"]
TAKEN = {*COLUMNS, *HISTORY, *ARRAYS, *ALIASES, "digest", "measured", "unrecorded", "value"}
"""The names that rows use already."""
MADE_UP_ROWS_PER_CLASS = 4


class MetricSpec(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A study's [metric.NAME]. The first four keys are those of scikit-learn's `make_scorer`."""

    function: Any
    """A function of (y_true, y_pred) or a scorer, as module:name or in Python as itself."""
    params: dict[str, Any] = {}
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


def keys_of(given: Any) -> dict[str, Any]:
    """A function or scorer as the keys of [metric.NAME]. A table of such keys may name a scorer too."""
    keys = dict(given) if isinstance(given, Mapping) else {"function": given}
    if not is_scorer(keys.get("function")):
        return keys
    arguments = scorer_arguments(keys.pop("function"))
    if not isinstance(arguments["response_method"], str):
        arguments["response_method"] = list(arguments["response_method"])
    return arguments | keys | {"params": arguments["params"] | keys.get("params", {})}


def name_of(given: Any) -> str:
    """The column for a function or scorer that was given no name."""
    function = keys_of(given)["function"]
    name = getattr(getattr(function, "func", function), "__name__", "")  # `func` is a partial's
    if not name.isidentifier():
        return "score"
    return f"own_{name}" if name in TAKEN else name


def require_known(name: str, own: Mapping[str, Any]) -> None:
    """Refuses a name that is not a built-in metric's, a scikit-learn scorer's or one of the user's own."""
    if name not in METRICS and name not in own and name not in get_scorer_names():
        raise unknown("metric", name, dict.fromkeys([*own, *METRICS, *ALIASES, *VARIANTS, *get_scorer_names()]))


def by_name(name: str, text_labels: frozenset[str] = frozenset()) -> CustomMetric:
    """A scorer of scikit-learn's, with the sign that its name says."""
    if name in VARIANTS:
        return CustomMetric(VARIANTS[name])
    spec = MetricSpec(**keys_of(get_scorer(name)))
    scorer = Scorer(spec.function, spec.params, spec.methods, text_labels=text_labels)
    needs_scores = spec.methods != PREDICT
    if spec.greater_is_better:
        return CustomMetric(Metric(name, scorer, True, needs_scores, (-math.inf, math.inf)))
    return CustomMetric(Metric(name, lambda answers: -scorer(answers), True, needs_scores, (-math.inf, 0.0)))


def _takes_scores(function: Any) -> bool:
    """By scikit-learn's names for a metric's second parameter. Such a function accepts labels too, and misleads."""
    try:
        names = list(inspect.signature(function).parameters)
    except ValueError:
        return False
    return not {"y_score", "y_prob", "y_proba", "pred_decision"}.isdisjoint(names[1:2])


def defined(name: str, spec: MetricSpec, folder: str = "", text_labels: frozenset[str] = frozenset()) -> CustomMetric:
    """A user's own metric. This imports its function."""
    scorer = Scorer(spec.function, spec.params, spec.methods, folder, text_labels)
    try:
        function = scorer.loaded
    except (Exception, SystemExit) as error:  # noqa: BLE001  (importing runs the user's code)
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"Metric {name!r} ({spec.function}) cannot be imported. {cause}") from None
    if is_scorer(function):
        inner = MetricSpec(**keys_of({"function": function, "params": spec.params}))
        if inner.greater_is_better != spec.greater_is_better:
            setting = f"greater_is_better = {str(inner.greater_is_better).lower()}"
            raise InputError(f"Metric {name!r}: its scorer has {setting}. Say the same under [metric.{name}].")
        function = inner.function
        scorer = replace(scorer, function=f"{spec.function}._score_func", params=inner.params, methods=inner.methods)
    if scorer.methods == PREDICT and _takes_scores(function):
        raise InputError(
            f"Metric {name!r} takes scores, and would be given predicted labels. Set response_method = "
            '"predict_proba" (in Python, through make_scorer), or give the name of a metric.'
        )
    bounds = (-math.inf if spec.low is None else spec.low, math.inf if spec.high is None else spec.high)
    metric = Metric(name, scorer, spec.greater_is_better, scorer.methods != PREDICT, bounds)
    return CustomMetric(metric, digest_of(function, scorer.params, scorer.methods, spec.greater_is_better))

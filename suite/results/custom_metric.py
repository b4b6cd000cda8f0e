"""Custom metrics, which are all that are not built in: scikit-learn's scorers by name, and the user's own."""

import hashlib
import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from types import CodeType, FunctionType, LazyImportType
from typing import Any

import numpy as np
from msgspec import structs

from suite.results.schema import ARRAYS, COLUMNS, DIGESTS, HISTORY, DatasetFacts, MetricFacts
from suite.results.scores import answers_of
from suite.worker.errors import InputError
from suite.worker.metrics import ALIASES, Metric
from suite.worker.scorers import MetricSpec, Scorer, keys_of, metric_named
from suite.worker.scorers import require_known as require_known

TAKEN = {*COLUMNS, *HISTORY, *ARRAYS, *DIGESTS, *ALIASES, "measured", "value"}
"""The names that rows use already."""
MADE_UP_ROWS_PER_CLASS = 4
LIBRARIES = {"sklearn", "numpy", "scipy", "pandas", *sys.stdlib_module_names} - {"__main__"}
"""Their functions are known by name, since a new release of a library is not a new metric."""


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


def name_of(given: object) -> str:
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


def digest_of(*values: object) -> str:
    """A digest of what a metric computes, which is alike on every machine and survives edits around it.

    A function counts by its source and by the functions and values that it refers to.
    """
    return hashlib.sha256(repr(list(_described(values, []))).encode()).hexdigest()[:12]


def _described(value: Any, inside: list[object]) -> Iterator[str]:
    """`inside` holds the values that are being described, which ends a recursion."""
    if any(value is outer for outer in inside):
        return
    text, contents = _parts(value)
    yield text
    for each in contents:
        yield from _described(each, [*inside, value])


def _parts(value: Any) -> tuple[str, list[Any]]:
    """A value's own text, and the values within it."""
    if isinstance(value, Mapping):
        return "mapping", sorted(value.items(), key=lambda item: repr(item[0]))
    if isinstance(value, set | frozenset):
        return "set", sorted(value, key=repr)
    if isinstance(value, list | tuple):
        return "list", list(value)
    if isinstance(value, np.ndarray | np.generic):
        return repr(value.tolist()), []
    if isinstance(value, partial):
        return "partial", [value.func, value.args, value.keywords]
    if inspect.ismodule(value) or (hasattr(value, "__name__") and _is_library(getattr(value, "__module__", None))):
        return value.__name__, []
    if isinstance(value, FunctionType):
        return _source(value), [_referred_to(value), value.__defaults__, value.__kwdefaults__]
    if inspect.ismethod(value):
        return "method", [value.__func__, value.__self__]
    if not _is_library(type(value).__module__) and hasattr(value, "__dict__"):
        methods = {name: each for name, each in vars(type(value)).items() if isinstance(each, FunctionType)}
        return type(value).__name__, [methods, vars(value)]
    return re.sub(r" at 0x\w+", "", repr(value)), []


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in LIBRARIES


def _source(function: FunctionType) -> str:
    try:
        return inspect.getsource(function.__code__)
    except OSError:  # typed at a prompt
        return re.sub(r" at 0x\w+", "", repr([(code.co_code, code.co_consts) for code in _codes(function.__code__)]))


def _codes(code: CodeType) -> Iterator[CodeType]:
    """With those of inner functions and comprehensions."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _referred_to(function: FunctionType) -> dict[str, object]:
    """The variables that a function reads from outside, those of the user's other modules too."""
    names = {name for code in _codes(function.__code__) for name in code.co_names}
    found = {name: _resolved(value) for name, value in function.__globals__.items() if name in names}
    found |= inspect.getclosurevars(function).nonlocals
    for module in list(filter(inspect.ismodule, found.values())):
        if not _is_library(module.__name__):
            found |= {f"{module.__name__}.{name}": getattr(module, name) for name in vars(module).keys() & names}
    return found


def _resolved(value: object) -> object:
    return value.resolve() if isinstance(value, LazyImportType) else value

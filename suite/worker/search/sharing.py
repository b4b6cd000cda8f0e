"""What a shortcut is given, and what it gives back."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator

Params = Mapping[str, Any]
Data: TypeAlias = Any
"""Features or labels as the caller gave them: an array, a list, a DataFrame or a sparse matrix."""


@dataclass(frozen=True)
class Request:
    """Candidates that differ only in what one shortcut can vary, on one fold."""

    model: BaseEstimator
    """Unfitted, with the first candidate's parameters. The shortcut may change it."""
    candidates: Sequence[Params]
    X: Data
    y: Data
    queries: Sequence[Data]
    """The sets of rows to answer for: the test rows, and the training rows if they are scored too."""
    methods: Collection[str]
    """Which of predict, predict_proba and decision_function the scorers read."""

    def by_value(self, name: str) -> dict[Any, list[int]]:
        """The candidates' positions, by their value of one parameter."""
        positions: dict[Any, list[int]] = {}
        for position, params in enumerate(self.candidates):
            positions.setdefault(params[name], []).append(position)
        return positions


class Reply(NamedTuple):
    """What some candidates say about one query."""

    positions: Sequence[int]
    query: int
    classes: np.ndarray
    outputs: dict[str, np.ndarray]
    """By method. The first axis has an entry for each candidate, or one for them all. Predictions index `classes`."""


@dataclass(frozen=True)
class Shortcut:
    """A way to answer for several candidates with less work than a fit of each, and exactly as those fits would."""

    name: str
    varies: Callable[[Params], Collection[str]]
    """The parameters in which a candidate may differ from those it shares work with. Empty if it cannot share."""
    serve: Callable[[Request], Iterator[Reply]]
    """Candidates that have no reply when it ends or raises are left to the plain loop."""


def is_count(value: object, least: int = 1) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least

"""What a shortcut is given, and what it gives back."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

Params = Mapping[str, Any]


@dataclass(frozen=True)
class Request:
    """Candidates that differ only in what one shortcut can vary, on one fold."""

    model: Any
    """Unfitted, with the first candidate's parameters. The shortcut may change it."""
    candidates: Sequence[Params]
    X: Any
    y: Any
    queries: Sequence[Any]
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
    name: str
    types: tuple[type, ...]
    """Matched exactly, since a subclass may do anything."""
    varies: Callable[[Params], Collection[str]]
    """The parameters in which a candidate may differ from those it shares work with. Empty if it cannot share."""
    serve: Callable[[Request], Iterator[Reply]]
    """Candidates that get no reply are left to the plain loop."""


def reply(positions: Sequence[int], query: int, classes: np.ndarray, outputs: Mapping[str, np.ndarray]) -> Reply:
    """The reply of candidates that are all one model, from what its methods returned."""
    coded = {method: classes.searchsorted(said) if method == "predict" else said for method, said in outputs.items()}
    return Reply(positions, query, classes, {method: said[None] for method, said in coded.items()})


def ask(model: Any, positions: Sequence[int], request: Request, query: int) -> Reply:
    outputs = {method: getattr(model, method)(request.queries[query]) for method in request.methods}
    return reply(positions, query, model.classes_, outputs)


def ask_all(model: Any, positions: Sequence[int], request: Request) -> Iterator[Reply]:
    return (ask(model, positions, request, query) for query in range(len(request.queries)))


def is_count(value: object, least: int = 1) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def is_seeded(params: Params) -> bool:
    return is_count(params["random_state"], least=0)


def seeded_size(name: str) -> Callable[[Params], Collection[str]]:
    """`varies` for an ensemble whose first members, under one seed, do not depend on how many follow."""
    return lambda params: (name,) if is_seeded(params) and is_count(params[name]) else ()

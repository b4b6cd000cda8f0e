"""AdaBoost: the stages of the largest ensemble are the smaller ones."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.ensemble import AdaBoostClassifier

from suite.worker.search.sharing import Reply, Request, Shortcut, ask, ask_all, seeded_size

CLOSE = 1e-12


def _first(model: Any, size: int) -> Any:
    """The ensemble as it would be had it been fitted with this size."""
    smaller = copy(model)
    smaller.estimators_, smaller.estimator_weights_ = model.estimators_[:size], model.estimator_weights_[:size]
    return smaller


def _serve(request: Request) -> Iterator[Reply]:
    sizes = request.by_value("n_estimators")
    # One stage checks the parameters and the rows, which AdaBoost would otherwise check again for every member.
    model = request.model.set_params(n_estimators=1).fit(request.X, request.y)
    with config_context(skip_parameter_validation=True, assume_finite=True):
        model.set_params(n_estimators=max(sizes)).fit(request.X, request.y)
    # A stage's scores differ from the plain ones in the last digit, which is enough to make or break a tie.
    # So stages serve only clear predictions. Sizes past an early stop have no stage.
    staged = set(request.methods) == {"predict"} and len(model.classes_) > 1
    for size, positions in sizes.items():
        if not staged or size > len(model.estimators_):
            yield from ask_all(_first(model, size), positions, request)
    if not staged:
        return
    for query, rows in enumerate(request.queries):
        for size, decision in enumerate(model.staged_decision_function(rows), start=1):
            if size not in sizes:
                continue
            votes = np.column_stack([-decision, decision]) if decision.ndim == 1 else decision
            if (np.diff(np.sort(votes)[:, -2:]) > CLOSE).all():
                yield Reply(sizes[size], query, model.classes_, {"predict": votes.argmax(1)[None]})
            else:
                yield ask(_first(model, size), sizes[size], request, query)


SHORTCUT = Shortcut("adaboost", (AdaBoostClassifier,), seeded_size("n_estimators"), _serve)

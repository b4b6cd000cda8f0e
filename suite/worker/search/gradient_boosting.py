"""Gradient boosting: the stages of the longest run are the shorter runs."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier

from suite.worker.search.sharing import Reply, Request, Shortcut, ask_all, reply, seeded_size


def _plain_shape(said: np.ndarray, method: str) -> np.ndarray:
    """For two classes a stage's decision values may come as a column, where the plain ones are flat."""
    return said[:, 0] if method == "decision_function" and said.shape[1:] == (1,) else said


def _serve(size_name: str, request: Request) -> Iterator[Reply]:
    sizes = request.by_value(size_name)
    model = request.model.set_params(**{size_name: max(sizes)}).fit(request.X, request.y)
    reached = model.n_iter_ if size_name == "max_iter" else model.n_estimators_
    yield from ask_all(model, [position for size in sizes if size >= reached for position in sizes[size]], request)
    last = max((size for size in sizes if size < reached), default=0)
    for query, rows in enumerate(request.queries):
        stages = {method: getattr(model, f"staged_{method}")(rows) for method in request.methods}
        for size in range(1, last + 1):
            outputs = {method: _plain_shape(next(stage), method) for method, stage in stages.items()}
            if size in sizes:
                yield reply(sizes[size], query, model.classes_, outputs)


SHORTCUTS = tuple(
    Shortcut("gradient_boosting", (kind,), seeded_size(size_name), partial(_serve, size_name))
    for kind, size_name in ((GradientBoostingClassifier, "n_estimators"), (HistGradientBoostingClassifier, "max_iter"))
)

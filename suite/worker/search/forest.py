"""Forests: a warm start grows each size from the one before."""

import warnings
from collections.abc import Iterator

from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from suite.worker.search.sharing import Reply, Request, Shortcut, ask_all, seeded_size


def _serve(request: Request) -> Iterator[Reply]:
    for size, positions in sorted(request.by_value("n_estimators").items()):
        with warnings.catch_warnings():
            # The warning is about a warm start on other rows, and these stay the same.
            warnings.filterwarnings("ignore", "class_weight presets")
            request.model.set_params(n_estimators=size, warm_start=True).fit(request.X, request.y)
        yield from ask_all(request.model, positions, request)


SHORTCUT = Shortcut("forest", (RandomForestClassifier, ExtraTreesClassifier), seeded_size("n_estimators"), _serve)

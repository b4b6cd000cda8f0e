"""The shortcuts for trees, ensembles and SVC, and the table of all shortcuts."""

import math
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import partial

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from suite.worker.search import knn
from suite.worker.search.sharing import Params, Reply, Request, Shortcut, is_count

CLEAR_LEAD = 1e-12
"""By more than this, a class's lead in AdaBoost's vote cannot be rounding."""
IGNORED_BY_KERNEL = {"linear": ("degree", "gamma", "coef0"), "rbf": ("degree", "coef0"), "sigmoid": ("degree",)}
LARGEST_C_INT = 2**31 - 1


def _reply(positions: Sequence[int], query: int, classes: np.ndarray, outputs: Mapping[str, np.ndarray]) -> Reply:
    """The reply of candidates that are all one model, from what its methods returned."""
    coded = {method: classes.searchsorted(said) if method == "predict" else said for method, said in outputs.items()}
    return Reply(positions, query, classes, {method: said[None] for method, said in coded.items()})


def _ask(model: BaseEstimator, positions: Sequence[int], request: Request, query: int) -> Reply:
    outputs = {method: getattr(model, method)(request.queries[query]) for method in request.methods}
    return _reply(positions, query, model.classes_, outputs)


def _ask_all(model: BaseEstimator, positions: Sequence[int], request: Request) -> Iterator[Reply]:
    return (_ask(model, positions, request, query) for query in range(len(request.queries)))


def _is_seeded(params: Params) -> bool:
    return is_count(params["random_state"], least=0)


def _seeded_size(name: str) -> Callable[[Params], Collection[str]]:
    """`varies` for an ensemble whose first members, under one seed, do not depend on how many follow."""
    return lambda params: (name,) if _is_seeded(params) and is_count(params[name]) else ()


def _tree_varies(params: Params) -> tuple[str, ...]:
    # Pruning hides how deep the tree grew.
    shares = _is_seeded(params) and params["ccp_alpha"] == 0
    return ("max_depth",) if shares and (params["max_depth"] is None or is_count(params["max_depth"])) else ()


def _serve_tree(request: Request) -> Iterator[Reply]:
    """Every depth limit that a tree never reaches gives that same tree."""
    waiting = {limit or math.inf: positions for limit, positions in request.by_value("max_depth").items()}
    while waiting:
        deepest = max(waiting)
        request.model.max_depth = None if deepest == math.inf else deepest
        depth = request.model.fit(request.X, request.y).get_depth()
        # Strictly past: a limit that is just reached spares the last leaves a search, which shifts the random draws.
        same = [limit for limit in waiting if limit == deepest or limit > depth]
        yield from _ask_all(request.model, [position for limit in same for position in waiting.pop(limit)], request)


def _serve_forest(request: Request) -> Iterator[Reply]:
    """A warm start grows each size from the one before."""
    for size, positions in sorted(request.by_value("n_estimators").items()):
        with warnings.catch_warnings():
            # The warning is about a warm start on other rows, and these stay the same.
            warnings.filterwarnings("ignore", "class_weight presets")
            request.model.set_params(n_estimators=size, warm_start=True).fit(request.X, request.y)
        yield from _ask_all(request.model, positions, request)


def _first(model: AdaBoostClassifier, size: int) -> AdaBoostClassifier:
    """The ensemble as it would be had it been fitted with this size."""
    smaller = copy(model)
    smaller.estimators_, smaller.estimator_weights_ = model.estimators_[:size], model.estimator_weights_[:size]
    return smaller


def _serve_adaboost(request: Request) -> Iterator[Reply]:
    """The stages of the largest ensemble are the smaller ones."""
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
            yield from _ask_all(_first(model, size), positions, request)
    if not staged:
        return
    for query, rows in enumerate(request.queries):
        for size, decision in enumerate(model.staged_decision_function(rows), start=1):
            if size not in sizes:
                continue
            votes = np.column_stack([-decision, decision]) if decision.ndim == 1 else decision
            if (np.diff(np.sort(votes)[:, -2:]) > CLEAR_LEAD).all():
                yield Reply(sizes[size], query, model.classes_, {"predict": votes.argmax(1)[None]})
            else:
                yield _ask(_first(model, size), sizes[size], request, query)


def _plain_shape(said: np.ndarray, method: str) -> np.ndarray:
    """For two classes a stage's decision values may come as a column, where the plain ones are flat."""
    return said[:, 0] if method == "decision_function" and said.shape[1:] == (1,) else said


def _serve_gradient_boosting(size_name: str, request: Request) -> Iterator[Reply]:
    """The stages of the longest run are the shorter runs."""
    sizes = request.by_value(size_name)
    model = request.model.set_params(**{size_name: max(sizes)}).fit(request.X, request.y)
    reached = model.n_iter_ if size_name == "max_iter" else model.n_estimators_
    yield from _ask_all(model, [position for size in sizes if size >= reached for position in sizes[size]], request)
    last = max((size for size in sizes if size < reached), default=0)
    for query, rows in enumerate(request.queries):
        stages = {method: getattr(model, f"staged_{method}")(rows) for method in request.methods}
        for size in range(1, last + 1):
            outputs = {method: _plain_shape(next(stage), method) for method, stage in stages.items()}
            if size in sizes:
                yield _reply(sizes[size], query, model.classes_, outputs)


def _is_finite(value: object, least: float = -math.inf) -> bool:
    return isinstance(value, int | float) and math.isfinite(value) and value >= least


def _svc_varies(params: Params) -> tuple[str, ...]:
    kernel, degree, gamma = params["kernel"], params["degree"], params["gamma"]
    draws_random_folds = params.get("probability") in (True,)  # A deprecated parameter's default may be a string.
    if not isinstance(kernel, str) or (draws_random_folds and not _is_seeded(params)):
        return ()
    # SVC refuses a bad value even where it would not use it, and that candidate must fail alone.
    valid = {
        "degree": is_count(degree, least=0) and degree <= LARGEST_C_INT,
        "gamma": gamma in ("scale", "auto") if isinstance(gamma, str) else _is_finite(gamma, least=0),
        "coef0": _is_finite(params["coef0"]),
    }
    return tuple(name for name in IGNORED_BY_KERNEL.get(kernel, ()) if valid[name])


def _serve_svc(request: Request) -> Iterator[Reply]:
    """One fit serves every value of a parameter that the kernel ignores."""
    return _ask_all(request.model.fit(request.X, request.y), range(len(request.candidates)), request)


def _gradient_boosting(size_name: str) -> Shortcut:
    return Shortcut("gradient_boosting", _seeded_size(size_name), partial(_serve_gradient_boosting, size_name))


SHORTCUTS: dict[type, Shortcut] = {
    KNeighborsClassifier: Shortcut("knn", knn.varies, knn.serve),
    DecisionTreeClassifier: Shortcut("tree", _tree_varies, _serve_tree),
    ExtraTreeClassifier: Shortcut("tree", _tree_varies, _serve_tree),
    RandomForestClassifier: Shortcut("forest", _seeded_size("n_estimators"), _serve_forest),
    ExtraTreesClassifier: Shortcut("forest", _seeded_size("n_estimators"), _serve_forest),
    AdaBoostClassifier: Shortcut("adaboost", _seeded_size("n_estimators"), _serve_adaboost),
    GradientBoostingClassifier: _gradient_boosting("n_estimators"),
    HistGradientBoostingClassifier: _gradient_boosting("max_iter"),
    SVC: Shortcut("svc", _svc_varies, _serve_svc),
}
"""By exact type, since a subclass may do anything.

Cutting one deep tree at each depth, warm-starting a logistic path and precomputing an SVC's kernel all change the
fitted model, so they are not here.
"""

"""Support vector machines: one fit serves every value of a parameter that the kernel ignores."""

import math
from collections.abc import Iterator

from sklearn.svm import SVC

from suite.worker.search.sharing import Params, Reply, Request, Shortcut, ask_all, is_count, is_seeded

IGNORED = {"linear": ("degree", "gamma", "coef0"), "rbf": ("degree", "coef0"), "sigmoid": ("degree",)}
LARGEST_C_INT = 2**31 - 1


def _is_finite(value: object, least: float = -math.inf) -> bool:
    return isinstance(value, int | float) and math.isfinite(value) and value >= least


def _varies(params: Params) -> tuple[str, ...]:
    kernel, degree, gamma = params["kernel"], params["degree"], params["gamma"]
    draws_random_folds = params.get("probability") in (True,)  # A deprecated parameter's default may be a string.
    if not isinstance(kernel, str) or (draws_random_folds and not is_seeded(params)):
        return ()
    # SVC refuses a bad value even where it would not use it, and that candidate must fail alone.
    valid = {
        "degree": is_count(degree, least=0) and degree <= LARGEST_C_INT,
        "gamma": gamma in ("scale", "auto") if isinstance(gamma, str) else _is_finite(gamma, least=0),
        "coef0": _is_finite(params["coef0"]),
    }
    return tuple(name for name in IGNORED.get(kernel, ()) if valid[name])


def _serve(request: Request) -> Iterator[Reply]:
    return ask_all(request.model.fit(request.X, request.y), range(len(request.candidates)), request)


SHORTCUT = Shortcut("svc", (SVC,), _varies, _serve)

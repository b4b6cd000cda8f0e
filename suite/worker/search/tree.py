"""Trees: every depth limit that a tree never reaches gives that same tree."""

import math
from collections.abc import Iterator

from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from suite.worker.search.sharing import Params, Reply, Request, Shortcut, ask_all, is_count, is_seeded


def _varies(params: Params) -> tuple[str, ...]:
    # Pruning hides how deep the tree grew.
    shares = is_seeded(params) and params["ccp_alpha"] == 0
    return ("max_depth",) if shares and (params["max_depth"] is None or is_count(params["max_depth"])) else ()


def _serve(request: Request) -> Iterator[Reply]:
    waiting = {limit or math.inf: positions for limit, positions in request.by_value("max_depth").items()}
    while waiting:
        deepest = max(waiting)
        request.model.max_depth = None if deepest == math.inf else deepest
        depth = request.model.fit(request.X, request.y).get_depth()
        # Strictly past: a limit that is just reached spares the last leaves a search, which shifts the random draws.
        same = [limit for limit in waiting if limit == deepest or limit > depth]
        yield from ask_all(request.model, [position for limit in same for position in waiting.pop(limit)], request)


SHORTCUT = Shortcut("tree", (DecisionTreeClassifier, ExtraTreeClassifier), _varies, _serve)

"""Nearest neighbours: one query serves every k and both weightings.

Which of several equally distant rows is the k-th neighbour is the library's choice, and it changes with k. So wherever
that choice, or rounding, could change an answer, the real estimator is asked.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn import get_config

from suite.worker.search.sharing import Data, Params, Reply, Request, is_count

DISTANCES = ("minkowski", "euclidean", "l2", "manhattan", "cityblock", "l1", "chebyshev")
CLOSE = 1e-10
"""Distances or votes within this fraction of each other count as tied."""
LOOK_AHEAD = 8
"""Neighbours fetched past the largest k, to see where a tie there ends."""
MOST_CELLS = 2**20
"""The size of the working arrays."""


class Neighbours(NamedTuple):
    """For each row of a query, nearest first."""

    distances: np.ndarray
    labels: np.ndarray
    n_classes: int


class Ties(NamedTuple):
    """The places where a k cuts through a run of equally distant neighbours, which is start:end."""

    row: np.ndarray
    entry: np.ndarray
    """The k's position among those asked for."""
    k: np.ndarray
    start: np.ndarray
    end: np.ndarray


def varies(params: Params) -> tuple[str, ...]:
    known = params["metric"] in DISTANCES and params["weights"] in ("uniform", "distance", None)
    return ("n_neighbors", "weights") if known and is_count(params["n_neighbors"]) else ()


def serve(request: Request) -> Iterator[Reply]:
    if issparse(request.X):
        return
    n_train = len(request.X)
    ks = np.array([params["n_neighbors"] for params in request.candidates])
    # From half the training rows on, "auto" turns to brute force, which rounds and breaks ties in its own way.
    for alike in (ks < n_train // 2, (ks >= n_train // 2) & (ks <= n_train)):
        if alike.any():
            request.model.set_params(n_neighbors=int(ks[alike].max())).fit(request.X, request.y)
            for query in range(len(request.queries)):
                yield from _replies(request, query, np.flatnonzero(alike), ks)


def _replies(request: Request, query: int, positions: np.ndarray, ks: np.ndarray) -> Iterator[Reply]:
    model, rows = request.model, request.queries[query]
    distances, nearest = model.kneighbors(rows, min(int(ks[positions].max()) + LOOK_AHEAD, len(request.X)))
    # The votes here round as the estimator's do in double precision only.
    if distances.dtype != np.float64 or not np.isfinite(distances[:, -1]).all():
        return
    n_classes = len(model.classes_)
    labels = model.classes_.searchsorted(np.asarray(request.y)).astype(np.min_scalar_type(n_classes))[nearest]
    del nearest
    near = Neighbours(distances, labels, n_classes)
    separable = _rows_are_independent(request, rows, int(ks[positions].max()))
    weighted = np.array([request.candidates[position]["weights"] == "distance" for position in positions])
    at_once = max(1, 4 * MOST_CELLS // (len(distances) * (n_classes if "predict_proba" in request.methods else 4)))
    for weights, chosen in (("uniform", positions[~weighted]), ("distance", positions[weighted])):
        for start in range(0, len(chosen), at_once):
            batch = chosen[start : start + at_once]
            outputs = {}
            for method in request.methods:
                if model.classes_.dtype.kind not in "iu":
                    # Some releases fail on text labels with some settings, and then the candidate must fail here too.
                    model.weights = weights
                    getattr(model, method)(_take(rows, slice(1)))
                outputs[method], doubtful = _vote_in_blocks(near, ks[batch], weights == "distance", method)
                for entry in np.flatnonzero(doubtful.any(1)):
                    model.n_neighbors, model.weights = int(ks[batch[entry]]), weights
                    again = np.flatnonzero(doubtful[entry]) if separable else slice(None)
                    said = getattr(model, method)(_take(rows, again))
                    outputs[method][entry, again] = model.classes_.searchsorted(said) if method == "predict" else said
            yield Reply(batch.tolist(), query, model.classes_, outputs)


def _take(rows: Data, which: np.ndarray | slice) -> Data:
    return rows.iloc[which] if hasattr(rows, "iloc") else np.asarray(rows)[which]


def _rows_are_independent(request: Request, rows: Data, k: int) -> bool:
    """Whether the estimator answers for a few rows just as it does when they come with all the others."""
    model, n_train = request.model, len(request.X)
    if model.algorithm in ("kd_tree", "ball_tree"):
        return True
    few_columns = model.n_features_in_ <= 15
    if model.algorithm == "auto" and few_columns and k < n_train // 2 and model.effective_metric_ != "minkowski":
        return True
    # Brute force splits a large query between threads in another way than a small one, and so meets ties in another
    # order. Its Euclidean distances come from a matrix product, whose rounding depends on the shape of the query.
    if len(rows) > min(n_train, 4 * get_config()["pairwise_dist_chunk_size"]):
        return False
    return model.effective_metric_ != "euclidean" or (_multiplies_exactly(request.X) and _multiplies_exactly(rows))


def _multiplies_exactly(features: Data) -> bool:
    """Whether these are small multiples of 1/256, whose products and sums need no rounding."""
    steps = np.asarray(features, dtype=float) * 256
    return bool((steps == np.rint(steps)).all() and np.abs(steps).max() ** 2 * steps.shape[1] < 2**50)


def _vote_in_blocks(near: Neighbours, ks: np.ndarray, weighted: bool, method: str) -> tuple[np.ndarray, np.ndarray]:
    depth = int(ks.max()) + LOOK_AHEAD
    step = max(1, MOST_CELLS // (near.n_classes * max(depth, len(ks))))
    blocks = (np.s_[start : start + step, :depth] for start in range(0, len(near.labels), step))
    votes = [_vote(Neighbours(near.distances[b], near.labels[b], near.n_classes), ks, weighted, method) for b in blocks]
    said, doubtful = zip(*votes, strict=True)
    return np.concatenate(said, axis=1), np.concatenate(doubtful, axis=1)


def _weights(distances: np.ndarray, weighted: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each neighbour's weight, and for each row whether its weights are all 0 or 1, so that sums are exact."""
    if not weighted:
        return np.ones_like(distances), np.ones(len(distances), dtype=bool)
    with np.errstate(divide="ignore"):
        weights = 1 / distances
    # Training rows that coincide with the query take the whole vote.
    coincides = np.isinf(weights[:, 0])
    weights[coincides] = np.isinf(weights[coincides])
    return weights, coincides


def _running(near: Neighbours, weights: np.ndarray) -> np.ndarray:
    """Votes of the first 0, 1, 2, ... neighbours, by class and row, added up in the estimator's order."""
    n_rows, depth = weights.shape
    totals = np.zeros((depth + 1, near.n_classes, n_rows), dtype=weights.dtype)
    totals[np.arange(1, depth + 1), near.labels, np.arange(n_rows)[:, None]] = weights
    for count in range(depth):  # several times faster than cumsum
        totals[count + 1] += totals[count]
    return totals


def _vote(near: Neighbours, ks: np.ndarray, weighted: bool, method: str) -> tuple[np.ndarray, np.ndarray]:
    """The method's output by k and row, and where it may not be the estimator's."""
    weights, whole = _weights(near.distances, weighted)
    totals = _running(near, weights)
    votes = totals[ks]
    ties = _ties(near.distances, ks)
    doubtful = np.zeros((len(ks), len(weights)), dtype=bool)
    if method == "predict_proba":
        fewest, most = _vote_range(near, ties, weights, totals)
        doubtful[ties.entry, ties.row] = (fewest != most).any(1)
        shares = np.ascontiguousarray(votes.transpose(0, 2, 1))
        return shares / shares.sum(-1, keepdims=True), doubtful
    top, winner = votes.max(1), np.zeros(doubtful.shape, dtype=near.labels.dtype)
    for label in reversed(range(near.n_classes)):  # several times faster than argmax over a middle axis
        np.putmask(winner, votes[:, label] == top, label)
    if weighted:
        doubtful = ((votes >= top[:, None] * (1 - CLOSE)).sum(1) > 1) & ~whole
    # Most ties are dismissed at a glance: the winner has a majority even without any of the tied neighbours.
    at_stake = (ties.k - ties.start) * weights[ties.row, ties.start]
    matters = (top[ties.entry, ties.row] - at_stake) * (2 - CLOSE) <= votes.sum(1)[ties.entry, ties.row]
    ties = Ties(*(column[matters] for column in ties))
    # The winner must hold with its fewest votes against each rival's most. An exact draw goes to the first class.
    fewest, most = _vote_range(near, ties, weights, totals)
    leader, classes = winner[ties.entry, ties.row][:, None], np.arange(near.n_classes)
    lead = np.take_along_axis(fewest, leader, axis=1)
    beaten = (most < lead * (1 - CLOSE)) | (whole[ties.row, None] & (most == lead) & (classes > leader))
    doubtful[ties.entry, ties.row] |= ~(beaten | (classes == leader)).all(1)
    return winner, doubtful


def _ties(distances: np.ndarray, ks: np.ndarray) -> Ties:
    n_rows, depth = distances.shape
    gap = np.ones((n_rows, depth + 1), dtype=bool)  # before each neighbour, and after the last
    gap[:, 1:-1] = distances[:, :-1] < distances[:, 1:] * (1 - CLOSE)
    row, entry = np.nonzero(~gap.take(ks, axis=1))
    k, gaps = ks[entry], np.flatnonzero(gap)
    after = gaps.searchsorted(row * (depth + 1) + k)
    return Ties(row, entry, k, gaps[after - 1] % (depth + 1), gaps[after] % (depth + 1))


def _vote_range(near: Neighbours, ties: Ties, weights: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fewest and the most votes that each class can get, by tie and class."""
    row, _, k, start, end = ties
    counts = _running(near, np.ones(weights.shape, dtype=np.int32)) if len(row) else totals
    tied = counts[end, :, row] - counts[start, :, row]
    seats, size = (k - start)[:, None], (end - start)[:, None]
    # A run that reaches the last neighbour fetched may go on, with rows of any class.
    closed = (end < weights.shape[1])[:, None]
    fewest = np.where(closed, np.maximum(seats - (size - tied), 0), 0)
    most = np.where(closed, np.minimum(seats, tied), seats)
    before, weight = totals[start, :, row], weights[row, k - 1][:, None]
    return before + fewest * weight, before + most * weight

"""Quinlan's C4.5 decision tree on numeric features, with the conventions of Weka's J48.

Nodes live in flat arrays and every walk keeps its own stack, so depth limits neither fitting nor pickling.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri, xlogy
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from suite.worker.algorithms.validation import validate_data

LEAF = -1
TIE = 1e-6
"""Gains, gain ratios and error estimates this close are equal."""
RESOLUTION = 1e-5
"""No cut falls between values this close."""
PRUNING_MARGIN = 0.1
"""The smaller tree is preferred even if it is expected to get this many more rows wrong."""


@dataclass(frozen=True, eq=False)
class Tree:
    """Arrays by node, the root first. Rows above a node's threshold go to its second child."""

    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    counts: np.ndarray
    """Training rows by class."""

    def leaves(self, X: np.ndarray, rows: np.ndarray, start: int = 0) -> np.ndarray:
        """The leaf that each of these rows reaches from a node."""
        reached = np.full(len(rows), start)
        moving = np.arange(len(rows))
        while (moving := moving[self.feature[reached[moving]] != LEAF]).size:
            nodes = reached[moving]
            above = X[rows[moving], self.feature[nodes]] > self.threshold[nodes]
            reached[moving] = self.children[nodes, above.view(np.uint8)]
        return reached


class C45Classifier(ClassifierMixin, BaseEstimator):
    """C4.5: cuts chosen by gain ratio, then error-based pruning with subtree raising.

    Features are numbers with none missing, so impute and encode them first. Fitting involves no randomness.

    Parameters
    ----------
    confidence : float in (0, 0.5]
        The chance that a leaf's error rate exceeds the estimate used for pruning. Smaller values prune more.
    min_samples_leaf : int
        The fewest training rows on either side of a cut.
    """

    def __init__(self, confidence: float = 0.25, min_samples_leaf: int = 2) -> None:
        self.confidence = confidence
        self.min_samples_leaf = min_samples_leaf

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        if not (isinstance(self.confidence, float | np.floating) and 0 < self.confidence <= 0.5):
            raise ValueError(f"confidence must be above 0 and at most 0.5, not {self.confidence!r}.")
        if not (isinstance(self.min_samples_leaf, int | np.integer) and self.min_samples_leaf >= 1):
            raise ValueError(f"min_samples_leaf must be a whole number from 1, not {self.min_samples_leaf!r}.")
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        tree = _grow(X, labels, len(self.classes_), int(self.min_samples_leaf))
        _collapse(tree)
        _prune(tree, X, labels, self.confidence)
        self.tree_ = _reachable(tree)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """The class shares among the training rows of each row's leaf."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        counts = self.tree_.counts[self.tree_.leaves(X, np.arange(len(X)))]
        return counts / counts.sum(axis=1, keepdims=True)

    def predict(self, X: np.ndarray) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        return int((self.tree_.feature == LEAF).sum())


def _grow(X: np.ndarray, labels: np.ndarray, n_classes: int, min_leaf: int) -> Tree:
    """The unpruned tree. Each feature is sorted once; a node inherits its rows in every feature's order."""
    n_rows, n_features = X.shape
    columns = np.ascontiguousarray(X.T)
    ordered = np.sort(columns)
    # J48's fixed resolution would hide a feature measured in tiny units, so it shrinks for ranges under 0.01.
    resolution = np.minimum(RESOLUTION, ordered[:, -1] / 1000 - ordered[:, 0] / 1000)
    starts = np.arange(n_features)[:, None] * n_rows
    labels = labels.astype(np.min_scalar_type(n_classes))  # NumPy sorts narrow integers in linear time
    n_log_n = xlogy(np.arange(n_rows + 1), np.arange(n_rows + 1)) / np.log(2)
    goes_left = np.empty(n_rows, dtype=bool)

    nodes: list[tuple[int, float, np.ndarray]] = []
    children = []
    pending = [(columns.argsort(), LEAF, 0)]
    while pending:
        order, parent, side = pending.pop()
        node, size = len(nodes), order.shape[1]
        children.append([LEAF, LEAF])
        if parent != LEAF:
            children[parent][side] = node
        counts = np.bincount(labels[order[0]], minlength=n_classes)
        least = max(min_leaf, min(25, math.ceil(size / (10 * n_classes))))
        cut = None
        if size >= 2 * least and counts.max() < size:
            values = columns.take(order + starts)
            allowed = values[:, least - 1 : -least] + resolution[:, None] < values[:, least : size - least + 1]
            cut = _best_cut(labels.take(order), counts, allowed, least, n_log_n)
        if cut is None:
            nodes.append((LEAF, np.nan, counts))
            continue
        feature, n_left = cut
        below, above = values[feature, n_left - 1 : n_left + 1]
        nodes.append((feature, _threshold(ordered[feature], below, above, resolution[feature] / 10), counts))
        goes_left[order[feature]] = np.arange(size) < n_left
        left = goes_left.take(order).ravel()
        pending.append((order.compress(~left).reshape(n_features, -1), node, 1))
        pending.append((order.compress(left).reshape(n_features, -1), node, 0))

    features, thresholds, class_counts = map(np.array, zip(*nodes, strict=True))
    return Tree(features, thresholds, np.array(children), class_counts)


def _best_cut(
    labels: np.ndarray, counts: np.ndarray, allowed: np.ndarray, least: int, n_log_n: np.ndarray
) -> tuple[int, int] | None:
    """The feature to cut and the number of rows that go left, if any cut is worth its cost.

    `labels` has a node's labels in each feature's order. `allowed` marks the candidate cuts, from the one that sends
    `least` rows left.
    """
    n_features, size = labels.shape
    # Moving a class's k-th row across the cut changes the entropy by an amount that depends on k alone, whatever the
    # feature. A running sum of those steps scores every cut, at a cost that does not grow with the number of classes.
    moved = np.arange(size) - (counts.cumsum() - counts).repeat(counts)
    waiting = counts.repeat(counts) - moved
    steps = np.empty(labels.shape)
    by_class = labels.argsort(kind="stable")
    by_class += np.arange(0, labels.size, size)[:, None]
    steps.ravel()[by_class] = n_log_n[moved + 1] - n_log_n[moved] + n_log_n[waiting - 1] - n_log_n[waiting]

    sizes = n_log_n[least : size - least + 1]
    split_bits = n_log_n[size] - sizes - sizes[::-1]
    bits = steps.cumsum(axis=1)[:, least - 1 : -least] + split_bits
    bits *= allowed
    cuts = (bits >= bits.max(axis=1, keepdims=True) - TIE * size).argmax(axis=1)

    # A feature pays for the bits that it takes to name one of its candidate cuts.
    gains = (bits[np.arange(n_features), cuts] - np.log2(np.maximum(allowed.sum(axis=1), 1))) / size
    useful = gains > TIE
    if not useful.any():
        return None
    # Gain ratio alone would favour a lopsided cut that gains next to nothing.
    competing = useful & (gains >= gains[useful].mean() - 1e-3)
    ratios = np.where(competing, gains * size / split_bits[cuts], -1)
    feature = int((ratios >= ratios.max() - TIE).argmax())
    return feature, int(cuts[feature]) + least


def _threshold(ordered: np.ndarray, below: float, above: float, slack: float) -> float:
    """The largest training value up to the middle of a gap, with slack for rounding."""
    middle = min(below / 2 + above / 2 + slack, np.nextafter(above, below))
    snapped = ordered[ordered.searchsorted(middle, side="right") - 1]
    return min(snapped + slack, np.nextafter(above, below))


def _collapse(tree: Tree) -> None:
    """Turn into leaves the subtrees that correct no training row."""
    right = tree.counts.max(axis=1)
    for node in np.flatnonzero(tree.feature != LEAF)[::-1]:
        right_below = right[tree.children[node]].sum()
        if right_below == right[node]:
            tree.feature[node] = LEAF
        right[node] = right_below


def _expected_errors(counts: np.ndarray, confidence: float) -> np.ndarray:
    """For leaves with these class counts, rows times the upper confidence limit of the error rate.

    The limit is exact for a pure leaf, and otherwise Wilson's with a continuity correction.
    """
    n = counts.sum(axis=-1)
    wrong = n - counts.max(axis=-1)
    z, rate = -ndtri(confidence), (wrong + 0.5) / n
    wilson = (rate + z * z / (2 * n) + z * np.sqrt(rate * (1 - rate) / n + (z / (2 * n)) ** 2)) / (1 + z * z / n)
    return n * np.where(wrong == 0, 1 - confidence ** (1 / n), wilson)


def _prune(tree: Tree, X: np.ndarray, labels: np.ndarray, confidence: float) -> None:
    """From the leaves up, replace each subtree by a leaf or by its larger branch if that should do as well."""
    n_classes = tree.counts.shape[1]
    errors = np.empty(len(tree.feature))
    leaf_of = np.empty(len(X), dtype=np.intp)
    pending: list[tuple[int, np.ndarray, np.ndarray | None]] = [(0, np.arange(len(X)), None)]
    while pending:
        node, rows, above = pending.pop()
        if tree.feature[node] != LEAF and above is None:
            above = X[rows, tree.feature[node]] > tree.threshold[node]
            left, right = tree.children[node]
            pending += [(node, rows, above), (left, rows[~above], None), (right, rows[above], None)]
            continue

        tree.counts[node] = np.bincount(labels[rows], minlength=n_classes)
        as_leaf = _expected_errors(tree.counts[node], confidence)
        if above is not None:
            as_tree = errors[tree.children[node]].sum()
            side = int(2 * above.sum() >= len(rows))
            branch, displaced = tree.children[node, side], above != side
            leaves = leaf_of[rows]
            leaves[displaced] = tree.leaves(X, rows[displaced], branch)
            # Nodes are numbered depth first, so a branch's own are the next few.
            cells = (leaves - branch) * n_classes + labels[rows]
            counts = np.bincount(cells, minlength=(leaves.max() - branch + 1) * n_classes).reshape(-1, n_classes)
            as_branch = _expected_errors(counts[counts.any(axis=1)], confidence).sum()

            if as_leaf > min(as_tree, as_branch) + PRUNING_MARGIN + TIE:
                errors[node] = as_tree
                if as_branch <= as_tree + PRUNING_MARGIN + TIE:
                    for array in (tree.feature, tree.threshold, tree.children):
                        array[node] = array[branch]
                    pending.append((node, rows, None))  # its leaves have new rows, so it is pruned again
                continue
        tree.feature[node], errors[node], leaf_of[rows] = LEAF, as_leaf, node


def _reachable(tree: Tree) -> Tree:
    """The tree without the nodes that pruning cut off."""
    kept = np.zeros(len(tree.feature), dtype=bool)
    kept[0] = True
    for node in np.flatnonzero(tree.feature != LEAF):
        kept[tree.children[node]] |= kept[node]
    children = np.where(tree.feature[:, None] == LEAF, LEAF, (kept.cumsum() - 1)[tree.children])
    return Tree(tree.feature[kept], tree.threshold[kept], children[kept], tree.counts[kept])

"""Imputing, encoding, scaling and selection, learnt from training rows only."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

MOST_LEVELS = 32
"""A category column gets one 0/1 column for each of its commonest values, up to this many."""


def levels(codes: np.ndarray) -> np.ndarray:
    """The codes that get a column. Of two, the second says all."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=1)
    common = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(counts))])
    return common[1:] if len(common) == 2 else common


def _anova_f(encoded: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A number that ranks columns as the F statistic does: the share of their variance that lies between classes."""
    centred = encoded - encoded.mean(axis=0)
    between = sum(centred[labels == c].sum(axis=0) ** 2 / np.count_nonzero(labels == c) for c in np.unique(labels))
    share = between / np.maximum(np.einsum("ij,ij->j", centred, centred), np.finfo(float).tiny)
    return np.round(share, 12)  # so that equal columns tie on every machine


class Prepare(TransformerMixin, BaseEstimator):
    """Turns a matrix of numbers and category codes, with NaN for missing, into a model's features.

    Missing numbers become the mean and missing categories the mode. Numbers are standardized if `scale` is set.
    With `keep`, only that many encoded columns stay, the best by the F statistic, in their original order.
    """

    def __init__(self, categorical: tuple[int, ...] = (), scale: bool = True, keep: int | None = None) -> None:
        self.categorical = categorical
        self.scale = scale
        self.keep = keep

    def fit(self, values: np.ndarray, labels: np.ndarray) -> Self:
        missing = np.isnan(values)
        known = np.where(missing, 0, values) if missing.any() else values
        self.fill_ = known.sum(axis=0) / np.maximum(len(values) - missing.sum(axis=0), 1)
        centred = np.where(missing, 0, values - self.fill_)
        unit = 2.0 ** np.frexp(np.abs(centred).max(axis=0))[1]  # so that squares neither overflow nor vanish
        spread = unit * np.sqrt(np.mean((centred / unit) ** 2, axis=0))
        varies = spread > 1e-13 * np.abs(self.fill_)
        self.spread_ = np.where(varies, spread, 1)

        codes = [np.array([np.nan])] * values.shape[1]
        for column in self.categorical:
            codes[column] = levels(values[:, column])
            self.fill_[column] = np.bincount(values[~missing[:, column], column].astype(np.intp), minlength=1).argmax()
        self.sources_ = np.repeat(np.arange(len(codes)), [len(each) for each in codes])
        self.codes_ = np.concatenate(codes)
        if self.keep is not None and self.keep < len(self.sources_):
            best = np.sort(np.argsort(-_anova_f(self.transform(values), labels), kind="stable")[: self.keep])
            self.sources_, self.codes_ = self.sources_[best], self.codes_[best]
        return self

    def transform(self, values: np.ndarray) -> Any:
        filled = np.where(np.isnan(values), self.fill_, values)
        if self.scale:
            numeric = np.ones(values.shape[1], dtype=bool)
            numeric[list(self.categorical)] = False
            filled -= np.where(numeric, self.fill_, 0)
            filled /= np.where(numeric, self.spread_, 1)
        encoded = filled.take(self.sources_, axis=1)
        if self.categorical:
            np.copyto(encoded, encoded == self.codes_, where=~np.isnan(self.codes_))
        return encoded

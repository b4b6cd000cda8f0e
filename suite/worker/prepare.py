"""Imputing, encoding, scaling and selection, learnt from training rows only."""

__lazy_modules__ = ["sklearn.feature_extraction.text"]

from typing import Self, TypedDict

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.utils.extmath import randomized_svd

MOST_LEVELS = 32
"""A category column gets one 0/1 column for each of its commonest values, up to this many."""
MOST_WORDS = 20_000


class Words(TypedDict):
    """How often each word occurs in each distinct text of a column, as the arrays of a sparse matrix."""

    counts: np.ndarray
    words: np.ndarray
    starts: np.ndarray
    topics: int
    """How many features the column becomes."""


class Topics:
    """A text column's features: TF-IDF, reduced by a truncated SVD. Both are learnt from the texts given by code."""

    def __init__(self, text: Words, codes: np.ndarray) -> None:
        self._width = text["topics"]
        counts = _word_counts(text, codes, least_words=1)
        uses = counts.getnnz(axis=0)
        commonest = np.argsort(-uses, kind="stable")[:MOST_WORDS]
        self._words = np.sort(commonest[uses[commonest] > 1])
        if not len(self._words):
            return
        counts = counts[:, self._words]
        self._weights = TfidfTransformer(sublinear_tf=True).fit(counts.copy())
        weighted = self._weights.transform(counts)
        directions = randomized_svd(weighted, min(self._width, *weighted.shape), random_state=0)[2].T
        self._directions = np.pad(directions, [(0, 0), (0, self._width - directions.shape[1])])
        topics = weighted @ self._directions
        # One scale for all topics, since a scale for each would raise the faintest to the level of the strongest.
        spread = np.sqrt(topics.var(axis=0).mean())
        self._centre, self._spread = topics.mean(axis=0), spread if spread > 1e-12 else 1

    def of(self, text: Words, codes: np.ndarray) -> np.ndarray:
        if not len(self._words):
            return np.zeros((len(codes), self._width))
        counts = _word_counts(text, codes, least_words=self._words[-1] + 1)[:, self._words]
        return (self._weights.transform(counts) @ self._directions - self._centre) / self._spread


def _word_counts(text: Words, codes: np.ndarray, least_words: int) -> csr_matrix:
    """The word counts of the text that each code stands for. A missing text has none."""
    starts = np.append(text["starts"], text["starts"][-1])
    shape = len(starts) - 1, max(least_words, text["words"].max(initial=0) + 1)
    counts = csr_matrix((text["counts"], text["words"], starts), shape, dtype=float)
    return counts[np.nan_to_num(codes, nan=shape[0] - 1).astype(np.intp)]


def levels(codes: np.ndarray) -> np.ndarray:
    """The codes of a category that get a 0/1 column. Of only two, one column is enough."""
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
    `texts` gives the words of each column whose codes stand for free text.
    With `keep`, only that many encoded columns stay, the best by the F statistic, in their original order.
    """

    def __init__(
        self,
        categorical: tuple[int, ...] = (),
        scale: bool = True,
        keep: int | None = None,
        texts: dict[int, Words] | None = None,
    ) -> None:
        self.categorical = categorical
        self.scale = scale
        self.keep = keep
        self.texts = texts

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
        self.topics_ = {}
        for column, text in (self.texts or {}).items():
            codes[column] = np.full(text["topics"], np.nan)
            self.topics_[column] = Topics(text, values[:, column])
        self.sources_ = np.repeat(np.arange(len(codes)), [len(each) for each in codes])
        self.codes_ = np.concatenate(codes)
        self.places_ = np.concatenate([np.arange(len(each)) for each in codes])
        if self.keep is not None and self.keep < len(self.sources_):
            best = np.sort(np.argsort(-_anova_f(self.transform(values), labels), kind="stable")[: self.keep])
            self.sources_, self.codes_, self.places_ = self.sources_[best], self.codes_[best], self.places_[best]
        return self

    def transform(self, values: np.ndarray, texts: dict[int, Words] | None = None) -> np.ndarray:
        """`texts` is for rows whose codes stand for other texts than those that it was fitted with."""
        texts = texts or self.texts or {}
        filled = np.where(np.isnan(values), self.fill_, values)
        if self.scale:
            numeric = np.ones(values.shape[1], dtype=bool)
            numeric[list(self.categorical)] = False
            filled -= np.where(numeric, self.fill_, 0)
            filled /= np.where(numeric, self.spread_, 1)
        encoded = filled.take(self.sources_, axis=1)
        if self.categorical:
            np.copyto(encoded, encoded == self.codes_, where=~np.isnan(self.codes_))
        for column, topics in self.topics_.items():
            features = self.sources_ == column
            encoded[:, features] = topics.of(texts[column], values[:, column])[:, self.places_[features]]
        return encoded

"""Telling free text from keys and categories, and counting its words."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from suite.worker.prepare import MOST_LEVELS, Words

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese, where a character counts as a word
WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
SPACED_WORD = re.compile(rf"[{UNSPACED}]|[^\W\d_]{{2}}[^\s{UNSPACED}]*")
"""Runs to the next space, so that a path or a hash is one word."""

PROBED_TEXTS = 1000
LEAST_DISTINCT_SHARE = 0.2
SENTENCE_WORDS = 6
PHRASE_WORDS = 2.5
LEAST_RECURRING_SHARE = 0.25
MOST_TOPICS = 100


def is_free_text(column: pd.Series, asked_for: bool) -> bool:
    """Whether a column holds many different phrases made of words that recur. Names and addresses do not count,
    unless the user has asked for the column."""
    if column.dtype != "category":
        return False
    texts = column.cat.categories
    if len(texts) <= MOST_LEVELS or len(texts) < LEAST_DISTINCT_SHARE * min(column.count(), 10 * PROBED_TEXTS):
        return False
    probed = texts[:: max(len(texts) // PROBED_TEXTS, 1)]
    words = [word for text in probed for word in SPACED_WORD.findall(str(text))]
    counts = Counter(word.casefold() for word in words)
    if sum(count for count in counts.values() if count > 1) <= LEAST_RECURRING_SHARE * len(words):
        return False
    length = len(words) / len(probed)
    if asked_for:
        return length > 1.5
    capitalized = sum(word.istitle() for word in words) / len(words)
    return length >= SENTENCE_WORDS or (length >= PHRASE_WORDS and capitalized < 0.5)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Only numbers a column's words. Which are used, and with what weight, is learnt from training rows."""

    words: list[str]
    """In order of first use, which is the order in which a text's weights are summed."""
    numbers: np.ndarray
    topics: int

    def count(self, column: pd.Series) -> Words:
        """For other texts than those that it was made from. Words that it lacks are left out."""
        from sklearn.feature_extraction.text import CountVectorizer

        counter = CountVectorizer(token_pattern=WORD.pattern, vocabulary=self.words)
        counts = counter.transform([*column.cat.categories.astype(str), ""])  # It refuses an empty list.
        numbers = self.numbers[counts.indices]
        return {"counts": counts.data, "words": numbers, "starts": counts.indptr, "topics": self.topics}


def count_words(column: pd.Series) -> tuple[Vocabulary, Words]:
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(token_pattern=WORD.pattern)
    counts = counter.fit_transform(column.cat.categories.astype(str))
    texts, words = counts.shape
    # With more topics than this, a small training set would leave some of them empty.
    topics = int(np.clip(min(texts // 5, words * 2 // 3), 1, MOST_TOPICS))
    numbers = pd.unique(counts.indices)
    vocabulary = Vocabulary(counter.get_feature_names_out()[numbers].tolist(), numbers, topics)
    return vocabulary, {"counts": counts.data, "words": counts.indices, "starts": counts.indptr, "topics": topics}

"""Finding the columns that no model should see: constants, ids, keys and serial numbers. Free text is no key."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from suite.tables.model.table_format import UNSPACED
from suite.worker.prepare import MOST_LEVELS

EMPTY = "empty"
CONSTANT = "constant"
ROW_ID = "row id"
UNIQUE_KEY = "unique key"
REPEATED_ID = "id shared by several rows"

_ENTITY = (
    "(customer|cust|client|patient|subject|participant|respondent|person|user|member|employee|emp|student|passenger"
    "|account|applicant|household|session|transaction|order|invoice|loan|record|sample|case|serial|row)"
)
ID_NAME = re.compile(r"(.* )?(id|uid|uuid|guid|identifier)( (no|nr|num|number|code|\d+))?|id .*")
ENTITY_ID_NAME = re.compile(rf"(.* )?{_ENTITY} ?(id|key|(code )?(no|nr|nbr|num|number))")
ENTITY_NAME = re.compile(r"(customer|client|patient|subject|participant|respondent|user)( ?(name|code))?")
SUBJECT_NAME = re.compile(
    r"(.* )?(customer|client|patient|subject|subj|participant|respondent|person|individual|user|speaker|writer|author"
    r"|household|family|session|device|animal|mouse|molecule|hospital|site)( ?(id|name|code|no|nr|num|number))?"
)
COUNTER_NAME = re.compile(r"|index|idx|key|row|no|nr|(s|sl|sr) ?no|serial|unnamed \d+")
MOST_CATEGORIES_CALLED_ID = 20  # region_id with a dozen values is a category
FEWEST_KEYS = 10
NEARLY_ALL = 0.9
MOST_ROWS_PER_KEY = 10

# Of serial numbers:
FEWEST_VALUES = 20
FEWEST_IN_A_CLASS = 5
LEAST_SERIAL_SHARE = 0.95
"""Of the values, this many are distinct in their class; and of the steps, this many go one way to follow the file."""
FEWEST_MISSING_TIES = 5  # a measurement avoids this many by chance once in 150 times
SHORTEST_RUN = 10
REACH = 5
THIN_TAIL = 2.5

# Of free text:
SPACED_WORD = re.compile(rf"[{UNSPACED}]|[^\W\d_]{{2}}[^\s{UNSPACED}]*")
"""Runs to the next space, so that a path or a hash is one word."""
PROBED_TEXTS = 1000
LEAST_DISTINCT_SHARE = 0.2
SENTENCE_WORDS = 6
PHRASE_WORDS = 2.5
"""Texts as short as this count only if most of their words are not capitalized, as those of names are."""
LEAST_RECURRING_SHARE = 0.25


def useless_columns(features: pd.DataFrame) -> dict[str, str]:
    """The columns that no model should see, each with the reason."""
    reasons, possible_keys = {}, {}
    for name, column in features.items():
        text = isinstance(column.dtype, pd.CategoricalDtype)
        values = column.cat.codes.to_numpy() if text else column.to_numpy()
        values = values[column.notna().to_numpy()]
        if not len(values):
            reasons[name] = EMPTY
        elif values.min() == values.max():
            reasons[name] = CONSTANT
        elif text or (values.dtype.kind != "M" and (values == np.round(values)).all()):
            distinct = len(pd.unique(values))
            key = None
            if text:
                key = UNIQUE_KEY
            elif _counts_up(values, distinct):
                key = ROW_ID
            if reason := _id_by_name(name, distinct, len(values)):
                reasons[name] = reason
            elif key and _is_one_per_row(key, distinct, len(values)):
                reasons[name] = key
            elif key and distinct >= max(2 * FEWEST_KEYS, len(values) / MOST_ROWS_PER_KEY):
                possible_keys[name] = key, distinct
    for name in [name for name, reason in reasons.items() if reason == REPEATED_ID]:
        reasons |= {other: REPEATED_ID for other in _aliases(features, name) if other not in reasons}
    others = [name for name in features.columns if reasons.get(name) in (None, REPEATED_ID)]
    if possible_keys and len(others) > 1:
        # Copied rows repeat their key, so it is measured against the distinct rows.
        hashes = pd.util.hash_pandas_object(features[others], index=False)
        for name, (key, distinct) in possible_keys.items():
            if _is_one_per_row(key, distinct, hashes[features[name].notna()].nunique()):
                reasons[name] = key
    return {name: reasons[name] for name in features.columns if name in reasons}


def words_of(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=Id\b)", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _id_by_name(name: str, distinct: int, rows: int) -> str | None:
    words = words_of(name)
    many = distinct > MOST_CATEGORIES_CALLED_ID
    if (
        (ID_NAME.fullmatch(words) and (many or 2 * distinct > rows or words == "id"))
        or (ENTITY_ID_NAME.fullmatch(words) and (many or 2 * distinct > rows or words.endswith("id")))
        or (ENTITY_NAME.fullmatch(words) and many)
    ):
        return ROW_ID if distinct == rows else REPEATED_ID
    return ROW_ID if COUNTER_NAME.fullmatch(words) and distinct == rows else None


def _aliases(features: pd.DataFrame, name: str) -> Iterator[str]:
    """Columns that spell an id another way: the same numbers, or one text per id, such as a customer's email."""
    ids, distinct = pd.factorize(features[name])
    if len(distinct) > MOST_CATEGORIES_CALLED_ID:
        for other, column in features.items():
            text = isinstance(column.dtype, pd.CategoricalDtype)
            if np.array_equal(pd.factorize(column)[0], ids) if text else column.equals(features[name]):
                yield other


def _counts_up(values: np.ndarray, distinct: int) -> bool:
    """Whether whole numbers fill their range too well for a measurement, which would repeat itself by chance."""
    density = distinct / (np.ptp(values) + 1)
    return density == 1 or (density >= 0.5 and distinct * density >= 2 * FEWEST_KEYS)


def _is_one_per_row(key: str, distinct: int, rows: int) -> bool:
    # Two people may share a name, but not a number.
    return distinct >= FEWEST_KEYS and distinct >= rows * (NEARLY_ALL if key == UNIQUE_KEY else 1)


def serial_columns(features: pd.DataFrame, labels: np.ndarray) -> dict[str, bool]:
    """The columns that may number the rows, each with whether a measurement that the file is sorted by would differ."""
    whole = [str(name) for name, column in features.items() if _is_whole(column.to_numpy())]
    if not whole:
        return {}
    # A copied row repeats its number.
    original = ~pd.util.hash_pandas_object(features, index=False).duplicated().to_numpy()
    found = {}
    for name in whole:
        rows = original & features[name].notna().to_numpy()
        if (is_sure := _is_serial(features[name].to_numpy()[rows], labels[rows])) is not None:
            found[name] = is_sure
    return found


def _is_whole(values: np.ndarray) -> bool:
    if values.dtype.kind != "f":
        return False
    known = values[~np.isnan(values)]
    return bool((known == np.round(known)).all()) and len(pd.unique(known)) >= FEWEST_VALUES


def _is_serial(values: np.ndarray, labels: np.ndarray) -> bool | None:
    """None if not, and False if only perhaps. Each class is looked at alone, as numbering often restarts in each."""
    by_class = [each.to_numpy() for _, each in pd.Series(values).groupby(labels)]
    steps = np.concatenate([np.diff(each) for each in by_class])
    ascending = [np.sort(each) for each in by_class]
    ties = sum(np.count_nonzero(np.diff(each) == 0) for each in ascending)
    if (
        max(map(len, by_class)) < FEWEST_IN_A_CLASS
        or len(steps) < FEWEST_VALUES
        or ties > (1 - LEAST_SERIAL_SHARE) * len(values)
    ):
        return None
    if _thins_out(np.sort(values)) and _thins_out(max(ascending, key=len)):
        return None
    expected = sum(_ties_by_chance(each) for each in ascending)
    if expected >= FEWEST_MISSING_TIES and ties <= 0.05 * expected:
        return True
    if max(np.mean(steps > 0), np.mean(steps < 0)) < LEAST_SERIAL_SHARE:
        return None
    # The gaps between sorted measurements vary as much as they are wide. Those between handed-out numbers vary less.
    gaps = np.diff(np.sort(values))
    is_regular = gaps.std() < min(0.75, 1 - 3 / np.sqrt(len(gaps))) * gaps.mean()
    # Rows that were entered class by class have long runs of one label. Along a measurement, the classes overlap.
    changes = np.flatnonzero(np.diff(labels[np.argsort(values)]))
    return bool(is_regular or np.median(np.diff([-1, *changes, len(values) - 1])) >= SHORTEST_RUN)


def _ties_by_chance(ascending: np.ndarray) -> float:
    """A measurement hits the same number again as often as it hits any one number close by."""
    close = ascending.searchsorted(ascending + REACH, side="right") - ascending.searchsorted(ascending, side="right")
    return close.sum() / (2 * REACH)


def _thins_out(ascending: np.ndarray) -> bool:
    """Whether values grow sparse towards an end, as a measurement's do. Numbers that are handed out lie evenly."""
    gaps = np.diff(ascending)
    tail = max(len(gaps) // 10, 10)
    middle = gaps[len(gaps) // 4 : len(gaps) - len(gaps) // 4]
    return bool(max(gaps[:tail].mean(), gaps[-tail:].mean()) > THIN_TAIL * middle.mean())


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

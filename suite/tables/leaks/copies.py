"""Finding what would flatter a score: ids and copied rows, which no split may let through."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

SEED = 0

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
COUNTER_NAME = re.compile(r"|index|idx|key|row|no|nr|(s|sl|sr) ?no|serial|unnamed \d+")
MOST_CATEGORIES_CALLED_ID = 20  # region_id with a dozen values is a category
FEWEST_KEYS = 10
NEARLY_ALL = 0.9
MOST_ROWS_PER_KEY = 10

MOST_COPIES = 10
MOST_SHUFFLES = 20
SHUFFLED_CELLS = 200_000
COMMON_BY_CHANCE = 10  # expected rows of one pattern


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


def _id_by_name(name: str, distinct: int, rows: int) -> str | None:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=Id\b)", " ", name)
    words = " ".join(re.findall(r"[^\W_]+", spaced.lower()))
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


def copy_groups(values: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray | None:
    """A group number per row that keeps copies together, or None if rows repeat only by chance.

    Identical rows share a group, but for a pattern so common that chance explains it. Given the labels, a table with
    few distinct values that was copied whole is cut into its sets of copies; without them, into its distinct rows.
    """
    patterns = row_patterns(values.T, len(values))
    counts = np.bincount(patterns)
    rows, repeats = len(values), len(values) - len(counts)
    if not repeats:
        return None
    rng = np.random.default_rng(SEED)
    shuffles = int(np.clip(SHUFFLED_CELLS // max(values.size, 1), 1, MOST_SHUFFLES))
    shuffled = [row_patterns(map(rng.permutation, values.T), rows).max() + 1 for _ in range(shuffles)]
    chance = rows - float(np.mean(shuffled))
    rare_by_chance = chance <= 0.1 * repeats
    # Columns that depend on each other also repeat more than shuffled ones, so a mere excess counts only while
    # groups are small, where keeping them together costs a model little.
    excess = repeats - chance > max(0.1 * repeats, 3 * np.sqrt(chance)) and rows <= 5 * len(counts)
    if not rare_by_chance:
        cells = patterns if labels is None else row_patterns([patterns, pd.factorize(labels)[0]], rows)
        if copies := _times_copied(np.bincount(cells)):
            if labels is None or excess:
                return patterns
            # Rows with the same values and label are interchangeable, so any `copies` of them make up a set.
            return row_patterns([cells, pd.Series(cells).groupby(cells).cumcount().to_numpy() // copies], rows)
    if not (rare_by_chance or excess):
        return None
    alone = _common_patterns(values, patterns, counts)[patterns]
    groups = pd.factorize(np.where(alone, len(counts) + np.arange(rows), patterns))[0]
    return groups if groups.max() + 1 < rows else None


def row_patterns(columns: Iterable[np.ndarray], rows: int) -> np.ndarray:
    """Numbers the distinct rows in order of appearance, by a 64-bit hash."""
    hashes = np.zeros(rows, dtype=np.uint64)
    for column in columns:
        hashes = pd.util.hash_array(hashes ^ bits_of(column)) + np.uint64(1)
    return pd.factorize(hashes)[0]


def bits_of(column: np.ndarray) -> np.ndarray:
    # Zero and NaN each have several bit patterns.
    return np.where(np.isnan(column), np.nan, column + 0.0).astype(np.float64, copy=False).view(np.uint64)


def _times_copied(counts: np.ndarray) -> int | None:
    """The factor that nearly every count is a multiple of, if that is too much of a coincidence."""
    for factor in range(MOST_COPIES, 1, -1):
        if np.mean(counts % factor == 0) >= NEARLY_ALL and NEARLY_ALL * len(counts) * np.log10(factor) >= 4:
            return factor
    return None


def _common_patterns(values: np.ndarray, patterns: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Patterns that many rows share with no copying, such as all zeros. As groups they would unbalance the folds."""
    common = np.zeros(len(counts), dtype=bool)
    large = np.flatnonzero(counts >= COMMON_BY_CHANCE * np.median(counts))
    if len(large):
        examples = np.unique(patterns, return_index=True)[1][large]
        expected, usual = np.full(len(large), float(len(values))), np.ones(len(large), dtype=bool)
        for column in values.T:
            codes = pd.factorize(column, use_na_sentinel=False)[0]
            shares = np.bincount(codes) / len(values)
            expected *= shares[codes[examples]]
            usual &= shares[codes[examples]] == shares.max()
        common[large] = (expected >= COMMON_BY_CHANCE) | (usual & (counts[large] > 0.1 * len(values)))
    return common

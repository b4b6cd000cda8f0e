"""Finding serial and ticket numbers by their values: whole numbers that were handed out, not measured."""

import numpy as np
import pandas as pd

SERIAL = "serial number"

FEWEST_VALUES = 20
FEWEST_IN_A_CLASS = 5
NEARLY_ALL = 0.95
FEWEST_MISSING_TIES = 5  # a measurement avoids this many by chance once in 150 times
REACH = 5
THIN_TAIL = 2.5


def serial_columns(features: pd.DataFrame, labels: np.ndarray) -> list[str]:
    whole = [str(name) for name, column in features.items() if _is_whole(column.to_numpy())]
    if not whole:
        return []
    # A copied row repeats its number.
    original = ~pd.util.hash_pandas_object(features, index=False).duplicated().to_numpy()
    found = []
    for name in whole:
        rows = original & features[name].notna().to_numpy()
        if _is_serial(features[name].to_numpy()[rows], labels[rows]):
            found.append(name)
    return found


def _is_whole(values: np.ndarray) -> bool:
    if values.dtype.kind != "f":
        return False
    known = values[~np.isnan(values)]
    return bool((known == np.round(known)).all()) and len(pd.unique(known)) >= FEWEST_VALUES


def _is_serial(values: np.ndarray, labels: np.ndarray) -> bool:
    """Each class is looked at alone, because numbering often starts again in each."""
    by_class = [each.to_numpy() for _, each in pd.Series(values).groupby(labels)]
    steps = np.concatenate([np.diff(each) for each in by_class])
    ascending = [np.sort(each) for each in by_class]
    ties = sum(np.count_nonzero(np.diff(each) == 0) for each in ascending)
    if (
        max(map(len, by_class)) < FEWEST_IN_A_CLASS
        or len(steps) < FEWEST_VALUES
        or ties > (1 - NEARLY_ALL) * len(values)
    ):
        return False
    if thins_out(np.sort(values)) and thins_out(max(ascending, key=len)):
        return False
    follows_the_file = max(np.mean(steps > 0), np.mean(steps < 0)) >= NEARLY_ALL
    expected = sum(_ties_by_chance(each) for each in ascending)
    return bool(follows_the_file or (expected >= FEWEST_MISSING_TIES and ties <= 0.05 * expected))


def _ties_by_chance(ascending: np.ndarray) -> float:
    """A measurement hits the same number again as often as it hits any one number close by."""
    close = ascending.searchsorted(ascending + REACH, side="right") - ascending.searchsorted(ascending, side="right")
    return close.sum() / (2 * REACH)


def thins_out(ascending: np.ndarray) -> bool:
    """Whether values grow sparse towards an end, as a measurement's do. Numbers that are handed out lie evenly."""
    gaps = np.diff(ascending)
    tail = max(len(gaps) // 10, 10)
    middle = gaps[len(gaps) // 4 : len(gaps) - len(gaps) // 4]
    return bool(max(gaps[:tail].mean(), gaps[-tail:].mean()) > THIN_TAIL * middle.mean())

"""The target column as class labels."""

import unicodedata
from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd

from suite.tables.model.cells import (
    NO_LABEL,
    PLAIN,
    TRUTH,
    as_text,
    distinct,
    is_declared,
    is_missing,
    plain_number,
    respelled,
    to_text,
)
from suite.tables.reading.cells import counted
from suite.worker.errors import InputError

BOOLEAN_PAIRS = ({"true", "false"}, {"yes", "no"}, {"t", "f"}, {"y", "n"})
MOST_CLASSES = 1000
MOST_FRACTIONAL_CLASSES = 20  # half stars and doses are classes; more values than this are a measurement
MOST_UNQUESTIONED_CLASSES = 30
RARE_CLASS = 5
FEWEST_ROWS_TO_JUDGE = 10
MOST_REPLACED_SHARE = 0.02


def to_labels(column: pd.Series, decimal: str | None) -> tuple[pd.Series, list[str]]:
    """The labels, blank where a row has none, and notes on them. Refuses a column that does not hold classes."""
    text = to_text(column)
    counts = counted(text)
    cells = sorted(counts, key=counts.__getitem__)  # the commonest last
    present = [cell for cell in cells if not is_missing(cell)]
    marks = {".", decimal or "."}
    numeric = bool(present) and all(any(PLAIN[mark].fullmatch(cell) for mark in marks) for cell in present)
    words = {cell.lower() for cell in present}
    notes = []
    if numeric:
        names = _number_names(present)
    elif words in BOOLEAN_PAIRS or (words and words <= set(TRUTH)):
        commonest = {cell.lower(): cell for cell in present} | TRUTH
        names = {cell: commonest[cell.lower()] for cell in present}
    else:
        names = {cell: cell for cell in cells if cell.lower() not in NO_LABEL}
        for cell in sorted(names):
            plain = unicodedata.normalize("NFKC", cell).removesuffix(".")
            if plain != cell and plain in names:
                names[cell] = plain
                notes.append(f"{cell!r} in {column.name!r} is read as {plain!r}.")
    labels = respelled(text, names.get)
    _check_classes(labels, numeric and not is_declared(column))
    return labels, notes + _notes(str(column.name), distinct(labels))


def spelled_like(labels: pd.Series, training: pd.Series) -> pd.Series:
    """A test file's labels, written as in the training file where only case, a final point or zeros differ."""
    if labels.dtype == training.dtype == float:
        return labels
    text = to_text(labels)
    here, there = set(distinct(text)), set(distinct(to_text(training)))
    spellings = {_loose_form(cell): cell for cell in sorted(there - here)}
    return respelled(text, lambda cell: cell if cell in there else spellings.get(_loose_form(cell), cell))


def compare_classes(labels: pd.Series, training: pd.Series) -> list[str]:
    """Refuses test labels that are not those of the training file. A few new classes only get a note."""
    new = labels[~labels.isin(training.unique())]
    if new.empty:
        return []
    new_share, lost_share = len(new) / len(labels), (~training.isin(labels.unique())).mean()
    shared = labels.nunique() - new.nunique()
    found = f"{len(new):,} of its {len(labels):,} rows have labels that the training file lacks ({_listed(new)})"
    # A class under another name shows as a new one in the place of a lost one.
    if shared < 2 or new_share > 0.5 or min(new_share, lost_share) > MOST_REPLACED_SHARE:
        raise InputError(f"{found}. The training file has {_listed(training)}. Give each class one name in both.")
    return [f"{found}. No model can predict them."]


def _loose_form(label: str) -> str | float:
    """Equal for labels that differ only in case, a final point or zeros."""
    value = plain_number(label, ".")
    return label.casefold().rstrip(".") if value is None else value


def _listed(labels: pd.Series) -> str:
    return ", ".join(map(repr, labels.value_counts().index[:10]))


def _number_names(cells: list[str]) -> dict[str, str]:
    """1.0 is 1, and 0.50 is 0.5. But 3.1 and 3.10, or 250 and 250.0, in one column are codes that keep their digits."""
    exact = {cell: Decimal(cell.replace(",", ".")) for cell in cells}
    spellings = Counter(map(float, set(map(str, exact.values()))))
    names = {}
    for cell, value in exact.items():
        if cell.isdecimal():  # a float would round long codes, and merge 01 with 1
            names[cell] = cell
        elif spellings[float(value)] > 1:
            names[cell] = str(value)
        else:
            names[cell] = as_text(float(value))
    return names


def _check_classes(labels: pd.Series, numeric: bool) -> None:
    sizes = counted(labels)
    name, classes, counts = labels.name, list(sizes), np.array(list(sizes.values()))
    if not classes:
        raise InputError(f"The target {name!r} is empty: no row has a label.")
    if len(classes) == 1:
        raise InputError(f"The target {name!r} has a single class, {classes[0]!r}. Classifying needs at least two.")
    rows = int(counts.sum())
    scattered = len(classes) > MOST_CLASSES or (rows >= FEWEST_ROWS_TO_JUDGE and 2 * len(classes) > rows)
    seen = f"{len(classes):,} distinct values in {rows:,} rows, such as {', '.join(c[:30] for c in classes[:3])}"
    if numeric and (scattered or _is_measurement(np.array(classes, dtype=float), counts)):
        raise InputError(
            f"The target {name!r} is continuous: it has {seen}. Choose a column of classes, or bin this one."
        )
    if scattered:
        raise InputError(
            f"The target {name!r} does not hold classes: it has {seen}. "
            f"The limit is {MOST_CLASSES:,} classes, with two rows each on average."
        )


def _is_measurement(values: np.ndarray, counts: np.ndarray) -> bool:
    if (values != np.round(values)).any():
        return len(values) > MOST_FRACTIONAL_CLASSES or counts.max() == 1
    numbered = values.min() in (0, 1) and np.ptp(values) == len(values) - 1
    return len(values) > MOST_UNQUESTIONED_CLASSES and not numbered and counts.min() < RARE_CLASS


def _notes(name: str, classes: list[str]) -> list[str]:
    notes = [f"{label!r} in {name!r} is read as a class." for label in classes if is_missing(label)]
    first: dict[str | float, str] = {}
    for label in classes:
        if (len(label) > 1 or label.isdecimal()) and (twin := first.setdefault(_loose_form(label), label)) != label:
            notes.append(f"{twin!r} and {label!r} in {name!r} are read as different classes.")
    return notes

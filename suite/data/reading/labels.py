"""The target column as class labels."""

import numpy as np

from suite.data.reading.cells import Column, Text, to_text
from suite.data.reading.spellings import BOOLEAN_PAIRS, NO_LABEL, TRUTH, as_text, is_missing, plain_number
from suite.errors import InputError

MOST_CLASSES = 1000
MOST_FRACTIONAL_CLASSES = 20  # half stars and doses are classes; more values than this are a measurement
MOST_UNQUESTIONED_CLASSES = 30
RARE_CLASS = 5
FEWEST_ROWS_TO_JUDGE = 10


def to_labels(name: str, column: Column, decimal: str | None) -> tuple[Text, list[str]]:
    """The labels, blank where a row has none, and notes on them. Refuses a column that does not hold classes."""
    text = to_text(column)
    present = [cell for cell in text.cells if not is_missing(cell)]
    numbers = {cell: _number(cell, decimal) for cell in present}
    numeric = bool(present) and None not in numbers.values()
    if numeric:
        # Digits stay as written: a float would round long codes, and merge 01 with 1.
        names = {cell: cell if cell.isdecimal() else as_text(value) for cell, value in numbers.items()}
    elif (words := {cell.lower() for cell in present}) in BOOLEAN_PAIRS or (words and words <= set(TRUTH)):
        commonest = {text.cells[n].lower(): text.cells[n] for n in np.argsort(text.counts(), kind="stable")}
        names = {cell: (commonest | TRUTH)[cell.lower()] for cell in present}
    else:
        names = {cell: cell for cell in text.cells if cell.lower() not in NO_LABEL}
    labels = text.respelled([names.get(cell, "") for cell in text.cells])
    _check_classes(name, labels, numeric and not text.declared)
    return labels, _notes(name, labels.cells)


def _number(cell: str, decimal: str | None) -> float | None:
    value = plain_number(cell, ".")
    return plain_number(cell, ",") if value is None and decimal == "," else value


def _check_classes(name: str, labels: Text, numeric: bool) -> None:
    classes, counts = labels.cells, labels.counts()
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
    first: dict[str, str] = {}
    for label in classes:
        if len(label) > 1 and (twin := first.setdefault(label.casefold().rstrip("."), label)) != label:
            notes.append(f"{twin!r} and {label!r} in {name!r} are read as different classes.")
    return notes

"""Two digests of a table: one for exactly what is measured, and one for its rows however they are written."""

import hashlib

import numpy as np
import pandas as pd

MOST_CODES = 32
"""A number with no more values than this may be a category's code."""


def checksum(features: pd.DataFrame, classes: list[str], *arrays: np.ndarray | None) -> str:
    words = [list(column.cat.categories) for _, column in features.items() if column.dtype == "category"]
    digest = hashlib.sha256(repr((list(features.columns), words, classes)).encode())
    for array in arrays:
        digest.update(b"-" if array is None else np.nan_to_num(array.astype(float), copy=False, nan=np.inf).data)
    return digest.hexdigest()[:16]


def source(features: pd.DataFrame, labels: np.ndarray) -> str:
    """The same for tables that differ only in the order of rows or columns, in names, in units or in codes.

    A number is known by its rank, and a category by the rows that hold it.
    """
    rows = np.zeros(len(labels), dtype=np.uint64)
    categories = [labels]
    for _, column in features.items():
        codes, distinct = pd.factorize(column, sort=True)
        if column.dtype == "category" or len(distinct) <= MOST_CODES:
            categories.append((codes + 1).astype(np.int32))
        else:
            rows += pd.util.hash_array(codes)
    # The first round tells categories apart by their sizes, and the next by the categories that they occur with.
    for _ in range(2):
        known = pd.util.hash_array(rows + np.uint64(1))
        for codes in categories:
            holders = np.zeros(codes.max() + 1, dtype=np.uint64)
            np.add.at(holders, codes, known)
            rows += pd.util.hash_array(holders)[codes]
    return hashlib.sha256(np.sort(rows).astype("<u8").tobytes()).hexdigest()[:16]

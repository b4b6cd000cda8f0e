"""One reading of a table in the making: the columns that it learns from, and how it divides the rows."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from suite.datasets.folds import Strata
from suite.datasets.spec import DatasetSpec
from suite.datasets.table import Table
from suite.tables.grouping import feature_name, groups_of, named_values
from suite.tables.leaks.doubts import honouring
from suite.tables.leaks.giveaways import giveaways
from suite.tables.leaks.suspects import Suspect
from suite.tables.leaks.wording import DROPPED_AS
from suite.tables.model.cells import MISSING_TO_PANDAS, is_text
from suite.tables.model.table_format import BLANK, WORD, Matrix, TableFormat, Vocabulary
from suite.tables.reading.columns import plain_format
from suite.tables.splitting import (
    FOLDS_COLUMN,
    GROUP_COLUMN,
    ORDER_COLUMN,
    Division,
    divide,
    stated_groups,
    with_training_rows,
)
from suite.worker.errors import InputError
from suite.worker.prepare import MOST_LEVELS

MOST_ENCODED_CELLS = 10**9
DATE_PARTS = ("month", "day_of_week", "hour")
MOST_TOPICS = 100


@dataclass(frozen=True, eq=False)
class Draft:
    """Each part is worked out when first needed. Without guards, it is the plain reading."""

    table: Table
    spec: DatasetSpec
    classes: list[str]
    labels: np.ndarray
    useless: dict[str, str]
    texts: list[str]
    raw: bool
    guards: tuple[Suspect, ...] = ()

    @cached_property
    def dropped(self) -> dict[str, str]:
        doubted = {name: DROPPED_AS[each.kind] for each in self.guards for name in each.columns}
        doubted = {name: why for name, why in doubted.items() if name in self.table.features}
        named = _named_columns(self.table, self.spec)
        found = self.useless | {name: why for name, why in doubted.items() if name not in self.useless} | named
        kept = {feature_name(self.table, name) for name in self.spec.keep}
        return {name: why for name, why in found.items() if name not in kept}

    @cached_property
    def written(self) -> TableFormat:
        return _table_format(self.table, self.dropped, self.texts, self.raw)

    @cached_property
    def matrix(self) -> Matrix:
        matrix = self.written.matrix(self.table.features)
        _require_size(self.written, matrix)
        return matrix

    @cached_property
    def groups(self) -> tuple[list[str], np.ndarray | None]:
        """The columns that group the rows, and each row's group. Where one column says it all, as `group` has it."""
        kept = {feature_name(self.table, name) for name in self.spec.keep}
        ids = {name: why for name, why in self.useless.items() if name not in kept}
        names, groups = stated_groups(self.table, self.spec, ids)
        if not (subjects := [each for each in self.guards if each.kind == "subject"]):
            return names, groups
        groups = reduce(honouring, subjects, Strata(self.labels, () if groups is None else (groups,))).groupings[0]
        name, last = subjects[-1].name, subjects[-1].values
        if name in self.table.features or name in self.table.index:
            last = groups_of(named_values(self.table, name).values)  # in which a filler is a group like any other
        if np.array_equal(pd.factorize(last)[0], pd.factorize(groups)[0]):
            return [name], last
        return [], groups

    @cached_property
    def division(self) -> Division:
        names, groups = self.groups
        orders = [each for each in self.guards if each.kind in ("time", "blocks")]
        found = reduce(honouring, orders, Strata(self.labels, () if groups is None else (groups,)))
        division = divide(self.table, self.spec, self.matrix, found, names)
        copies = [each for each in self.guards if each.kind == "copies"]
        division = replace(division, strata=reduce(honouring, copies, division.strata))
        ties_rows = any(each.kind in ("subject", "copies") for each in self.guards)
        return with_training_rows(division) if ties_rows and division.test is not None else division

    @cached_property
    def giveaways(self) -> dict[tuple[str, ...], float]:
        found = giveaways(self.matrix.values, self.matrix.coded, self.labels)
        return {tuple(dict.fromkeys(self.matrix.names[list(places)])): found[places] for places in found}


def _named_columns(table: Table, spec: DatasetSpec) -> dict[str, str]:
    """The columns that the user has given another role than that of a feature."""
    roles = {feature_name(table, name): "named in drop" for name in spec.drop}
    for wanted, role in ((spec.group, GROUP_COLUMN), (spec.order, ORDER_COLUMN), (spec.folds_column, FOLDS_COLUMN)):
        column = None if wanted is None else named_values(table, wanted).column
        if column is not None and column in table.features:
            roles[column] = role
    return roles


def _table_format(table: Table, dropped: dict[str, str], texts: list[str], raw: bool) -> TableFormat:
    """The formats of the columns that are learnt from, completed by what each becomes in the matrix."""
    columns = {}
    for name, column in table.features.items():
        if name in dropped:
            continue
        written = table.formats.get(name) or plain_format(column)
        if column.dtype.kind == "M":
            parts = tuple(part for part in DATE_PARTS if getattr(column.dt, part).nunique() > 1)
            written = replace(written, date_parts=parts)
        if name in texts:
            written = replace(written, vocabulary=_vocabulary(column))
        if is_text(column) and (raw or name not in texts):  # so that a saved model holds free text only if it must
            categories = column.cat.categories
            words = [word for word in MISSING_TO_PANDAS if word in categories]
            stands_for_nan = table.header and len(words) == 1 and not column.hasnans and BLANK not in categories
            written = replace(
                written, categories=tuple(categories.tolist()), nan_means=words[0] if stands_for_nan else None
            )
        columns[name] = written
    if not columns:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(dropped.items())[:10])
        raise InputError(f"No column is left to learn from ({reasons}). Name any to use all the same with --keep.")
    return TableFormat(columns, [list(table.features.columns), list(table.header or table.features.columns)])


def _vocabulary(column: pd.Series) -> Vocabulary:
    texts = column.cat.categories.astype(str).tolist()
    words = list(dict.fromkeys(word for text in texts for word in WORD.findall(text.lower())))
    alphabetical = np.argsort(np.argsort(np.array(words, dtype=object)))
    # With more topics than this, a small training set would leave some of them empty.
    topics = int(np.clip(min(len(texts) // 5, len(words) * 2 // 3), 1, MOST_TOPICS))
    return Vocabulary(words, alphabetical.astype(np.int32), topics)


def _require_size(written: TableFormat, matrix: Matrix) -> None:
    rows, width = matrix.values.shape
    categories = [written.columns[name].categories for name in matrix.names[list(matrix.categorical)]]
    width += sum(min(len(each), MOST_LEVELS) - 1 for each in categories)
    width += sum(text["topics"] - 1 for text in matrix.texts.values())
    if width * rows > MOST_ENCODED_CELLS:
        raise InputError(f"Encoded, the table has {rows:,} × {width:,} cells, past {MOST_ENCODED_CELLS:,}.")

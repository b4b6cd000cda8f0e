"""A report's tables, and the columns that many of them share."""

from functools import partial

from suite.analysis.intervals import Estimate
from suite.report.document import Column
from suite.report.wording import INCOMPLETE, amount, heading, label, settings, span, whole

DATASET = Column("Dataset", ["dataset"])
ALGORITHM = Column("Algorithm", ["algorithm"])
DIMENSIONS = Column("Dimensions", ["n_features"], whole)
ROWS = Column("Rows", ["n_samples"], whole)
METRIC = Column("Metric", ["metric"], label)
AGAINST = Column("Against", ["against"])
VERDICT = Column("Verdict", ["verdict"])
SPLITS = Column("Splits", ["splits"], whole)
SETTING = Column("Setting", ["varied"], settings)


def measure(name: str, title: str = "", field: str = "") -> Column:
    """A column of results with its unit, marked where the data's `incomplete` names it."""

    def text(value: float, incomplete: str) -> str:
        return amount(name, value) + (INCOMPLETE if name in incomplete.split() else "")

    return Column(title or heading(name), [field or name, "incomplete"], text, is_time=name.endswith("_seconds"))


def mixed_amounts(title: str, field: str, measure_field: str = "measure", is_time: bool = False) -> Column:
    """Values whose unit differs by row: `measure_field` names each row's column of results."""
    return Column(title, [field, measure_field], lambda value, name: amount(name, value), is_time=is_time)


def interval(low: str, high: str, name: str = "", title: str = "95% interval") -> Column:
    """Two fields as "a to b", in the unit of the column of results `name`."""
    return Column(title, [low, high], lambda *ends: span(Estimate(0, *ends), partial(amount, name)))

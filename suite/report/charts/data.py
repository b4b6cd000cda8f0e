"""Charts of the datasets themselves: rows by class, and each column's distribution."""

from itertools import islice, pairwise

import numpy as np

from suite.report.charts import marks
from suite.report.charts.marks import Axis
from suite.report.charts.style import COLOURS, numbered_key
from suite.report.document import Chart, Panel, Spec
from suite.report.wording import class_name
from suite.results.schema import DatasetFacts, Distribution

MOST_BARS = 12
MOST_COLUMNS = 19
MOST_CLASSES = 100
MOST_FILES = 3
COLUMNS_IN_FILE = 7
SIZE = 190, 110


def column_spec(name: str, distribution: Distribution, classes: dict[str, int]) -> Spec:
    key, y = numbered_key(classes), Axis("Share of the class")
    records = []
    # Shares are of all the class's rows, since missing values and rare categories are not among the counts.
    for (label, rows), counts in zip(islice(classes.items(), len(COLOURS)), distribution.counts, strict=False):
        if distribution.categories:
            bins: list[tuple[str | float, str]] = [(text, text) for text in distribution.categories]
        else:
            bins = [((low + high) / 2, f"{low:.3g} to {high:.3g}") for low, high in pairwise(distribution.edges)]
        for (x, text), count in zip(bins, counts, strict=True):
            records.append({"name": label, "x": x, "y": count / rows, "tip": f"{text}: {count / rows:.1%} of {label}"})
    if not distribution.categories:
        spec = marks.lines([name], records, Axis(), y, key)
        *_, line, markers = spec["layer"]
        line["mark"]["interpolate"] = "step"
        spec["layer"] = [line, marks.for_hovering(markers)]
        return spec
    commonest = np.sort(np.argsort(-np.sum(distribution.counts, axis=0), kind="stable")[:MOST_BARS])
    shown = [distribution.categories[place] for place in commonest]
    return marks.bars([name], [one for one in records if one["x"] in shown], Axis("", "names", shown), y, key)


def distributions(datasets: dict[str, DatasetFacts]) -> Chart:
    tables: dict[str, tuple[str, DatasetFacts]] = {}
    for name, facts in datasets.items():
        if facts.classes and all(facts.classes.values()):
            tables.setdefault(facts.source or name, (name, facts))
    panels = []
    for number, (name, facts) in enumerate(tables.values()):
        classes = {class_name(label): count or 0 for label, count in islice(facts.classes.items(), MOST_CLASSES)}
        records = [
            {"name": label, "x": label, "y": rows, "tip": f"{label}: {rows:,} rows"} for label, rows in classes.items()
        ]
        axes = Axis("", "names", list(classes)), Axis("Rows", "count")
        specs = [marks.bars([f"Classes of {name}"], records, *axes, numbered_key(classes))]
        specs += [column_spec(*pair, classes) for pair in islice(facts.distributions.items(), MOST_COLUMNS)]
        for place, spec in enumerate(specs):
            file = f"distributions in {name}" if number < MOST_FILES and place <= COLUMNS_IN_FILE else ""
            panels.append(Panel(marks.sized(spec, *SIZE), name, file=file))
    note = (
        f"Rows by class, and up to {MOST_COLUMNS} columns for up to {len(COLOURS)} classes. Shares are of all the "
        f"class's rows. Missing values, and categories past the {MOST_BARS} commonest, are not drawn. The files hold "
        f"{COLUMNS_IN_FILE} columns of each of the first {MOST_FILES} tables, and the page all the tables."
    )
    return Chart("Distributions", note, panels, columns=4, folded=len(datasets) > 1)

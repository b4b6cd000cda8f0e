"""What `clfbench list` prints."""

import tomllib

from suite.algorithms.catalogue import ALGORITHMS
from suite.cli import terminal
from suite.data.catalogue import BUNDLED
from suite.data.generators import GENERATORS
from suite.data.papers import PAPER_TABLES
from suite.metrics import METRICS
from suite.study.load import builtin_studies


def _gist(function: object) -> str:
    return (function.__doc__ or "").partition(". ")[0].removesuffix(".")


def show_builtins() -> None:
    algorithms = [(name, each.label, each.estimator) for name, each in ALGORITHMS.items()]
    datasets = [
        *((name, "generator", _gist(each)) for name, each in GENERATORS.items()),
        *((name, "bundled", credit) for name, credit in BUNDLED.items()),
        *((name, "download", _gist(each)) for name, each in PAPER_TABLES.items()),
    ]
    studies = [
        (name, tomllib.loads(path.read_text("utf-8")).get("title", "")) for name, path in builtin_studies().items()
    ]
    terminal.table("", ["algorithm", "name", "estimator"], algorithms)
    terminal.table("", ["dataset", "kind", "about"], datasets)
    terminal.table("", ["study", "title"], studies)
    terminal.say(f"\nMetrics: {', '.join(METRICS)}")

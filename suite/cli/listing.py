"""What `clfbench list` prints."""

import tomllib

from suite.cli import terminal
from suite.study.catalogue import DATASETS
from suite.study.load import builtin_studies
from suite.worker.algorithms.catalogue import ALGORITHMS
from suite.worker.metrics import METRICS


def show_builtins() -> None:
    algorithms = [(name, each.label, each.estimator) for name, each in ALGORITHMS.items()]
    datasets = [(name, each.kind, each.about) for name, each in DATASETS.items()]
    studies = [
        (name, tomllib.loads(path.read_text("utf-8")).get("title", "")) for name, path in builtin_studies().items()
    ]
    terminal.table("", ["algorithm", "name", "estimator"], algorithms)
    terminal.table("", ["dataset", "kind", "about"], datasets)
    terminal.table("", ["study", "title"], studies)
    terminal.say(f"\nMetrics: {', '.join(METRICS)}")

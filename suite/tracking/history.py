"""asv's results together with the study that they came from, which asv does not store."""

from pathlib import Path

import msgspec

from suite.results import asv
from suite.results.schema import Run
from suite.study.load import study_around
from suite.study.plan import dataset_facts


def read(folder: Path) -> Run:
    """asv's results, with the tolerances and the datasets' facts of the nearest clfbench.toml."""
    run, study = asv.read(folder), study_around(folder, Path.cwd())
    run.facts.study = {"check": msgspec.to_builtins(study.check), "metric": study.measured_by}
    undescribed = [name for name, facts in run.facts.datasets.items() if not facts.checksum]
    run.facts.datasets |= dataset_facts(study, undescribed)
    return run

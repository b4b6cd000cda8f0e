"""Getting the scores of live sides and comparing them by a study, for the check and for bisecting."""

from collections.abc import Mapping

from suite.check.rows import compare_rows
from suite.check.verdicts import Verdict
from suite.results.custom_metric import CustomMetric
from suite.results.shards import Row
from suite.study.plan import sweeps
from suite.study.spec import Study


def compare_scores(base: list[Row], head: list[Row], study: Study, custom: Mapping[str, CustomMetric]) -> list[Verdict]:
    ranking = {name: part.measured_by for name, part in sweeps(study).items()}
    return compare_rows(base, head, study.check, ranking, {name: metric.facts for name, metric in custom.items()})

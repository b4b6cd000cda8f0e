"""The sides that bisecting meets on its way, and measuring some cases on two of them."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from suite.check.sampling import compare_costs
from suite.check.scores import compare_scores
from suite.check.starting import runner_on, start_sides
from suite.check.timing import Timer, together
from suite.check.verdicts import COSTS, Verdict
from suite.results.schema import Case, Row
from suite.runner.on_side import SideRunner
from suite.sides.side import Side, SideSpec
from suite.study.spec import Study
from suite.worker.errors import InputError

Key = tuple[Case, str]
"""A case and a measure."""


class StepSides:
    """Each side is built and started once, and runs only what it is asked for."""

    def __init__(
        self,
        base: SideRunner,
        head: SideRunner,
        study: Study,
        regressions: list[Verdict],
        notify: Callable[[str], None],
    ) -> None:
        self.study, self.notify = study, notify
        self.head = head.side.spec
        self._plan, self._pythons, self._stack = base.plan, (base.side.python, head.side.python), ExitStack()
        self._algorithms = {verdict.case.algorithm for verdict in regressions}
        self._runners: dict[str, SideRunner | None] = {repr(one.side.spec): one for one in (base, head)}
        self._rows: dict[tuple[SideRunner, Case], list[Row]] = {}

    def close(self) -> None:
        self._stack.close()

    def start(self, specs: list[SideSpec]) -> None:
        together(self.runner, specs, [runner for runner in self._runners.values() if runner])

    def runner(self, spec: SideSpec) -> SideRunner | None:
        """None if it does not build or import."""
        if repr(spec) not in self._runners:
            self.notify(f"Trying {spec.label}")
            # A step keeps to a Python that the check has run on, if it can.
            wanted = replace(spec, preferred=(*spec.preferred, *self._pythons))
            try:
                [self._runners[repr(spec)]] = start_sides([wanted], self.study, self._on, self._stack, self.notify)
            except InputError:
                self.notify(f"Stepping over {spec.label}, which does not build or import")
                self._runners[repr(spec)] = None
            if runner := self._runners[repr(spec)]:
                self._runners[repr(runner.side.spec)] = runner
        return self._runners[repr(spec)]

    def _on(self, sides: list[Side]) -> list[SideRunner]:
        datasets = self._plan.datasets
        return [
            runner_on(side, self.study, datasets, 1, lambda one: one.algorithm in self._algorithms) for side in sides
        ]

    def scores(self, base: SideRunner, head: SideRunner, cases: set[Case]) -> dict[Key, Verdict]:
        def rows(runner: SideRunner) -> list[Row]:
            if new := {case for case in cases if (runner, case) not in self._rows}:
                found = runner.rows(lambda trial: trial.case in new).records()
                for case in new:
                    self._rows[runner, case] = [row for row in found if Case.of(row) == case]
            return [row for case in cases for row in self._rows[runner, case]]

        old, new = together(rows, [base, head], [base, head])
        return {verdict.key: verdict for verdict in compare_scores(old, new, self.study, self._plan.metrics)}

    def timer(self, base: SideRunner, head: SideRunner, cases: set[Case], lanes: int) -> Timer:
        """A timer for these cases. It needs each side to have run their first splits."""

        def first_splits(runner: SideRunner) -> None:
            if new := cases - runner.measured.keys():
                runner.rows(lambda trial: trial.split == 0 and trial.case in new)

        together(first_splits, [base, head], [base, head])
        return Timer(base, head, lanes)

    def judge(self, base: SideRunner, head: SideRunner, regressions: list[Verdict]) -> dict[Key, Verdict]:
        """The check's own verdicts on these cases and measures."""
        found = self.scores(base, head, {one.case for one in regressions if one.measure not in COSTS})
        if costly := [one for one in regressions if one.measure in COSTS]:
            timer = self.timer(base, head, {one.case for one in costly}, lanes=2)
            costs: dict[Case, list[str]] = {}
            for one in costly:
                if one.measure in timer.costs_of(one.case):
                    costs.setdefault(one.case, []).append(one.measure)
            timed = compare_costs(costs, timer.measure, timer.restart, self.study.check, self.notify)
            found |= {verdict.key: verdict for verdict in timed}
        return found

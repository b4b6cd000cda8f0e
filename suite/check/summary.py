"""Findings in words: a few sentences, and a short table with the worst first."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from suite.check.findings import COSTS, STATUS, VERDICTS, Case, Finding, exit_code
from suite.metrics import METRICS
from suite.report.text import one_line, shortened

HEADER = ["verdict", "case", "measure", "base", "head", "change", "predictions changed", "note"]
LONGEST_NOTE = 160


@dataclass(frozen=True)
class Comparison:
    study: str
    base: str
    head: str
    findings: list[Finding]
    """Worst first."""
    strict: bool
    setups: dict[str, tuple[str, str]]
    """What each side really ran: a library or an estimator, with its version or source on the base and on the head."""
    notes: list[str]

    @property
    def title(self) -> str:
        return f"Check of {self.study}: {self.base} → {self.head}"

    @property
    def exit_code(self) -> int:
        return exit_code(self.findings, self.strict)


def amount(measure: str, value: float | None) -> str:
    if value is None:
        return ""
    if measure == "memory_bytes":
        return f"{value / 1e6:.1f} MB"
    if measure in COSTS:
        return f"{value * 1e3:.3g} ms" if value < 0.9995 else f"{value:.2f} s"
    return f"{value:.4f}"


def change(finding: Finding) -> str:
    if finding.ratio is not None:
        return f"×{finding.ratio:.2f} ({finding.low:.2f}–{finding.high:.2f})"
    return "" if finding.base is None or finding.head is None else f"{finding.head - finding.base:+.4f}"


def _predictions(finding: Finding) -> str:
    if finding.measure not in METRICS or not finding.compared:
        return ""
    if finding.n_test is None:
        return "some" if finding.changed is None else "none"
    return f"{finding.changed} of {finding.n_test}"


def _has_changed(finding: Finding) -> bool:
    return finding.measure in METRICS and finding.compared and finding.changed != 0


def table(findings: list[Finding]) -> list[list[str]]:
    """A row for all that is worth a look. A case's scores with one verdict share a row, with the largest change."""
    remarked = {f.case for f in findings if f.measure in METRICS and f.verdict != "same"}
    groups: dict[tuple[Case, str, str], list[Finding]] = defaultdict(list)
    for f in findings:
        if f.verdict != "same" or f.measure == STATUS or (_has_changed(f) and f.case not in remarked):
            groups[f.case, f.verdict, "scores" if f.measure in METRICS else f.measure].append(f)
    rows = []
    for first, *others in (sorted(group, key=lambda f: -abs(f.loss)) for group in groups.values()):
        name = METRICS[first.measure].label if first.measure in METRICS else COSTS.get(first.measure, "")
        rows.append(
            [
                "fails" if first.measure == STATUS and first.verdict == "same" else first.verdict,
                one_line(str(first.case)),
                f"{name} and {len(others)} more" if others else name,
                amount(first.measure, first.base),
                amount(first.measure, first.head),
                change(first),
                _predictions(first),
                shortened(first.note, LONGEST_NOTE),
            ]
        )
    return rows


def _cases(count: int) -> str:
    return f"{count} case" if count == 1 else f"{count} cases"


def sentences(comparison: Comparison) -> list[str]:
    findings = comparison.findings
    worst = {f.case: f.verdict for f in reversed(findings) if (f.measure, f.verdict) != (STATUS, "same")}
    counts = Counter(worst.values())
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict])
    outcome = ["Passed", "Failed", "Nothing could be compared"][comparison.exit_code]
    said = [f"{outcome}. {_cases(len(worst))}: {tally}." if worst else f"{outcome}."]
    if failing := {f.case for f in findings if (f.measure, f.verdict) == (STATUS, "same")}:
        said.append(f"Failing on both sides, which is no regression: {_cases(len(failing))}.")
    if changed := {f.case: f.changed for f in findings if _has_changed(f)}:
        total = "Test" if None in changed.values() else f"{sum(filter(None, changed.values()))} test"
        said.append(
            f"{total} {'prediction' if total == '1 test' else 'predictions'} changed in {_cases(len(changed))}."
        )
    elif any(f.compared for f in findings):
        said.append("No test prediction changed.")
    if counts["inconclusive"] and not comparison.strict:
        said.append("Inconclusive cases were too noisy or too near the tolerance to call, and fail only with --strict.")
    if differences := [f"{name} {old} → {new}" for name, (old, new) in comparison.setups.items() if old != new]:
        said.append(f"The sides differ in: {'; '.join(differences)}.")
    return [one_line(sentence) for sentence in [*said, *comparison.notes]]

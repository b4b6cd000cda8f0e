"""A check from start to finish."""

import tempfile
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from suite.algorithms.catalogue import ALGORITHMS
from suite.check import summary
from suite.check.findings import Finding, worst_first
from suite.check.interpreter import Crew, Setup
from suite.check.output import FILES, write_outputs
from suite.check.proof import Proof, prove
from suite.check.sampling import compare_costs
from suite.check.scores import Scores, compare_scores
from suite.check.scoring import Scorer
from suite.check.sides import HERE, Live, Stored, open_sides
from suite.check.turns import Timer
from suite.errors import unknown
from suite.results.files import claim
from suite.runner.sweep import sweep
from suite.study.plan import Plan, make_plan, sweeps
from suite.study.spec import Study

MOST_TERMINAL_ROWS = 20
ALWAYS_SHOWN = ["python", "scikit-learn", "numpy", "scipy"]

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Checked:
    exit_code: int
    summary: list[str]
    header: list[str]
    rows: list[list[str]]
    """A short table, worst first. It is empty if nothing changed."""
    findings: list[Finding]


def check(
    study: Study,
    base: str,
    head: str | None = None,
    *,
    out: Path,
    scores_only: bool = False,
    strict: bool = False,
    progress: Progress = lambda message: None,
) -> Checked:
    """Compares the head with the base, and writes check.csv, check.md and index.html into `out`."""
    named = dict.fromkeys([*ALGORITHMS, *(name for part in sweeps(study).values() for name in part.algorithm)])
    for name in study.check.algorithm.keys() - named:
        raise unknown("algorithm under [check.algorithm]", name, named)
    with tempfile.TemporaryDirectory(prefix="clfbench-") as scratch, closing(Crew()) as crew:
        old, new = open_sides(study, base, head, Path(scratch).resolve(), progress)
        claim(out, FILES)
        findings, proofs, heard = _compare(study, {"base": old, "head": new}, scores_only, progress, crew)
    notes = list(dict.fromkeys([*proofs["base"].notes, *proofs["head"].notes]))
    if heard:
        kinds = (f"{name} ({text.partition(':')[0]})" for name, text in heard.items())
        notes.append(f"Warnings on the head: {', '.join(kinds)}. A run records them in full.")
    if not scores_only and Stored in (type(old), type(new)):
        notes.append("Time and memory were not judged, since a side is stored.")
    setups = _setups(proofs["base"], proofs["head"])
    comparison = summary.Comparison(study.name, old.label, new.label, findings, strict, setups, notes)
    write_outputs(comparison, out)

    rows, sentences = summary.table(comparison.findings), summary.sentences(comparison)
    if len(rows) > MOST_TERMINAL_ROWS:
        sentences.append(f"The table shows the worst {MOST_TERMINAL_ROWS} of {len(rows)} rows.")
    rows = rows[:MOST_TERMINAL_ROWS]
    used = [column for column in range(len(summary.HEADER)) if any(row[column] for row in rows)]
    header, rows = [summary.HEADER[column] for column in used], [[row[column] for column in used] for row in rows]
    return Checked(comparison.exit_code, sentences, header, rows, comparison.findings)


def _compare(
    study: Study, sides: Mapping[str, Stored | Live], scores_only: bool, progress: Progress, crew: Crew
) -> tuple[list[Finding], dict[str, Proof], Mapping[str, str]]:
    """The findings, what each side imported, and the head's warnings."""
    scores = {name: side.scores for name, side in sides.items() if isinstance(side, Stored)}
    scorers: dict[str, Scorer] = {}
    if len(scores) < 2:
        plan = _without_extras(make_plan(study))
        progress(f"Scoring {len(plan.trials)} fits a side")
        for name, side in sides.items():
            if isinstance(side, Live) and side.label == HERE and scores:
                scores[name] = Scores.of(sweep(plan, None))
            elif isinstance(side, Live):
                scorers[name] = Scorer(crew.hire(Setup.of(side, plan)), may_lack=name == "base")
        scores |= zip(scorers, crew.together(Scorer.score, scorers.values()), strict=True)

    metrics = {name: part.metric for name, part in sweeps(study).items()}
    findings = compare_scores(scores["base"], scores["head"], study.check, metrics)
    if len(scorers) == 2 and not scores_only:
        timer = Timer(crew, scorers["base"], scorers["head"])
        cases = sorted(timer.cases & {finding.case for finding in findings if finding.compared})
        findings += compare_costs(cases, timer.measure, timer.restart, study.check, progress)
    proofs = {name: Proof(side.baseline.versions) for name, side in scores.items()}
    proofs |= {name: prove(one.interpreter.setup) for name, one in scorers.items()}
    return worst_first(findings), proofs, scores["head"].warnings


def _without_extras(plan: Plan) -> Plan:
    return replace(plan, trials=[replace(each, settings=replace(each.settings, extras=())) for each in plan.trials])


def _setups(base: Proof, head: Proof) -> dict[str, tuple[str, str]]:
    """The main libraries, those asked for, any others that differ, and the estimators' files."""
    shared = base.versions.keys() & head.versions.keys()
    differing = sorted(name for name in shared if base.versions[name] != head.versions[name])
    names = [*(name for name in ALWAYS_SHOWN if name in shared), *base.asked, *head.asked, *differing]
    setups = {name: (base.versions.get(name, "none"), head.versions.get(name, "none")) for name in names}
    for name in sorted(base.sources.keys() & head.sources.keys()):
        setups[f"the source of {name}"] = base.sources[name], head.sources[name]
    return setups

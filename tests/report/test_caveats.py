"""Rows whose scores or times cannot be taken as they are: fitted beforehand, contradictory, or on several threads."""

import csv
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from msgspec import structs
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import suite
from suite.analysis import race
from suite.analysis.answers import analyse
from suite.cli.reporting import show_answers
from suite.report import write_report
from suite.report.document import Chart
from suite.report.findings import findings
from suite.report.sections import sections
from suite.results.merging import merge
from suite.results.schema import MAIN, OTHERS, PENDING, DatasetFacts, PartFacts, Published, RunFacts, frame

SKILL = {"odd": 2.5, "good": 1.5, "weak": 0.6, "majority": 0}
SWEEP = {"dimensions": (2, 4), "sizes": (100, 400, 1600)}
PREFITTED = "a model that was fitted beforehand may have seen the test rows: odd."
CONTRADICTORY = "odd's class scores contradict its own predictions, so they are not used"


def results(odd, on=range(5), skill=SKILL, datasets="d", dimensions=(4,), sizes=(1600,), **part):
    """A run in which the rows of `odd`, which scores highest and is fastest, get the given values `on` some splits."""
    rows, arrays, labels = [], {}, np.arange(400) % 2
    for dataset, name, width, size, split in product(datasets, skill, dimensions, sizes, range(5)):
        random = np.random.default_rng([split, width, size, *map(ord, name + dataset)])
        lean = skill[name] * (size / 1600) ** 0.2 * (labels - 0.5) + random.normal(size=400)
        chance = expit(lean) if skill[name] else np.full(400, 0.5)
        predicted, key = (chance > 0.5).astype(int), str((dataset, name, width, size, split))
        row = {"part": MAIN, "dataset": dataset, "algorithm": name, "n_features": width, "n_samples": size}
        row |= {"split": split, "status": "ok", "key": key, "n_test": 400, "threads": 1, "machine": "box"}
        row |= dict.fromkeys(["accuracy", "balanced_accuracy"], balanced_accuracy_score(labels, predicted))
        row |= dict.fromkeys(["fit_seconds", "predict_seconds"], size / 1600 * (0.25 if name == "odd" else 2))
        row |= {"auc": roc_auc_score(labels, chance)} | (odd if name == "odd" and split in on else {})
        arrays[key] = {"labels": labels, "predicted": predicted}
        if row.get("caveat") == "contradictory":
            row["auc"] = None
        else:
            arrays[key]["probabilities"] = np.column_stack([1 - chance, chance])
        rows.append(row)
    table = DatasetFacts(checksum="", rows=2000, classes={"no": 1000, "yes": 1000}, positive="yes")
    facts = RunFacts(
        name="test",
        study={"threads": 1},
        datasets=dict.fromkeys(datasets, table),
        parts={MAIN: PartFacts(**{"default_metric": True} | part)},
        machines={"box": {}},
    )
    return suite.Results(frame(rows), facts, arrays)


def without_odd(run):
    return replace(run, rows=run.rows[run.rows["algorithm"] != "odd"])


def verdicts(run):
    return run.leaderboard().set_index("algorithm")["verdict"].to_dict()


def test_without_a_caveat_the_odd_one_is_best_and_unmarked():
    run = results({})
    assert verdicts(run)["odd"] == "best" and "‡" not in repr(run)


@pytest.mark.parametrize("on", [range(5), [3]])
def test_a_prefitted_algorithm_is_shown_and_changes_no_other_verdict(on, tmp_path, capsys):
    run = results({"caveat": "prefitted"}, on)
    board = run.leaderboard().set_index("algorithm")
    assert board["verdict"]["odd"] == "prefitted, not ranked"
    assert board["score"]["odd"] == pytest.approx(run.rows.query("algorithm == 'odd'")["auc"].mean())
    assert board.drop("odd").equals(without_odd(run).leaderboard().set_index("algorithm"))
    [answer] = run.findings()
    assert "good scores best" in answer and "beats all the others that are ranked" in answer and PREFITTED in answer
    show_answers(run, analyse(run))
    assert PREFITTED in capsys.readouterr().out
    assert PREFITTED in write_report(run, tmp_path, workers=1).read_text()


@pytest.mark.parametrize("run", [{"odd": {"caveat": "prefitted"}}, {"odd": {}, "saved": ["odd"]}], ids=["row", "file"])
def test_a_prefitted_algorithm_is_in_no_answer_of_a_sweep(run):
    run = results(**run, **SWEEP)
    [analysis], [others] = analyse(run), analyse(without_odd(run))
    assert set(analysis.winners["winner"]) == {"good"}
    for answer in ("winners", "crossovers", "rows_needed", "fewest_columns", "dimension_losses", "forecasts"):
        assert getattr(analysis, answer).equals(getattr(others, answer))


def test_over_many_datasets_a_prefitted_algorithm_has_no_rank_and_the_reason_is_given():
    run = results({"caveat": "prefitted"}, datasets="abcde")
    assert analyse(run)[0].overall.ranks.to_dict() == {"good": 1, "weak": 2}
    assert any(PREFITTED in text for text in run.findings())


def test_a_prefitted_algorithm_alone_is_not_best_and_is_never_refitted():
    run = results({"caveat": "prefitted"}, skill={"odd": 2})
    [answer] = run.findings()
    assert "none is ranked" in answer and PREFITTED in answer
    with pytest.raises(suite.InputError, match="odd was fitted beforehand"):
        replace(run, _refit=lambda *_: pytest.fail("refitted")).model("odd")


def test_a_prefitted_algorithms_auc_does_not_choose_the_others_metric():
    run = results({"caveat": "prefitted"})
    run.rows.loc[run.rows["algorithm"].isin(["good", "weak"]), "auc"] = np.nan
    assert set(run.leaderboard()["metric"]) == {"balanced_accuracy"} and verdicts(run)["good"] == "best"


def raced(run):
    """What stops whom when rows are measured only as the race asks for them."""
    [part] = [analysis.part for analysis in analyse(run)]
    cases, needs = {case.algorithm: case for case in part.cases}, {}

    def look(splits, running):
        return race.shown_worse(race.first_splits(part, [cases[name] for name in running], splits), "auc", 5)

    while True:
        statuses = {name: [] for name in cases}
        for row in run.rows.to_dict("records"):
            measured = row["split"] < needs.get(row["algorithm"], 0)
            statuses[row["algorithm"]].append(race.status_of(row if measured else row | {"reason": PENDING}))
        state = race.replay(statuses, look)
        if all(splits <= needs.get(name, 0) for name, splits in state.needs.items()):
            return {name: stop.rival for name, stop in state.stops.items()}, needs["odd"]
        needs |= {name: max(splits, needs.get(name, 0)) for name, splits in state.needs.items()}


@pytest.mark.parametrize(("caveat", "on"), list(product(["prefitted", "contradictory"], [range(5), [3]])))
def test_an_algorithm_with_a_caveat_leads_no_race(caveat, on):
    assert raced(results({})) == ({"good": "odd", "weak": "odd"}, 5)
    assert raced(results({"caveat": caveat}, on)) == ({"weak": "good"}, 5)


@pytest.mark.parametrize("on", [range(5), [3]])
def test_contradictory_class_scores_count_as_none_at_all(on):
    run, labels_only = results({"caveat": "contradictory"}, on), results({"auc": None})
    assert run.leaderboard().equals(labels_only.leaderboard())
    assert verdicts(run) == {"good": "best", "weak": "worse", "majority": "worse", "odd": "better"}
    assert set(run.thresholds()["algorithm"]) == {"good", "weak"}
    answer, reason = run.findings()
    assert "odd has no usable class scores and so has no AUC. By balanced accuracy" in answer
    assert CONTRADICTORY in reason


def test_contradictory_class_scores_leave_a_ranking_by_labels_alone():
    run = results({"caveat": "contradictory"}, default_metric=False)
    assert verdicts(run)["odd"] == "best" and CONTRADICTORY in run.findings()[1]


def test_a_ranking_says_when_contradictory_class_scores_changed_its_metric():
    run = results({"caveat": "contradictory"}, skill={"odd": 2, "majority": 0})
    assert "by balanced accuracy, not AUC, since no ranked algorithm has usable class scores" in run.findings()[0]


def test_a_contradiction_at_one_point_of_a_sweep_is_said():
    run = results({"caveat": "contradictory"}, **SWEEP)
    rows = run.rows.assign(caveat=run.rows["caveat"].where(run.rows["n_samples"] == 100, ""))
    assert any(f"in 2 of 6 cases, {CONTRADICTORY}" in text for text in replace(run, rows=rows).findings())


@pytest.fixture(scope="module")
def threaded():
    claim = Published(dataset="d", algorithm="odd", scores={"fit_seconds": 9})
    odd = {"threads": None, "latency_seconds": 0.001}
    run = results(odd, [1], published=[claim], **SWEEP)
    run.rows.loc[(run.rows["algorithm"] == "majority") & (run.rows["split"] == 0), "machine"] = "other"
    return run


@pytest.fixture(scope="module")
def threaded_report(threaded, tmp_path_factory):
    return write_report(threaded, tmp_path_factory.mktemp("threaded"), workers=1).parent


def test_every_time_of_a_threaded_algorithm_is_marked_in_tables_and_no_other(threaded_report):
    marked = set()
    for path in threaded_report.glob("tables/*.md"):
        text = path.read_text()
        for line in re.findall(r"(?m)^\|.*", text):
            times = [cell.strip() for cell in line.split("|") if re.search(r"\d [mµ]?s\b", cell)]
            ours = [time for time in times if time != "9 s"] if "| odd " in line else []
            assert all(time.endswith("‡") for time in ours) and ("| odd " in line or "‡" not in line)
        if "‡" in text:
            marked.add(path.stem)
            assert text.count("‡ Used threads") == path.with_suffix(".tex").read_text().count(r"\ddag{} Used") == 1
            assert not re.search("‡|threaded", path.with_suffix(".csv").read_text())
    assert marked == {"summary-d", "cases", "forecast", "exponents", "measures", "machines", "replication-of-times"}
    with (threaded_report / "tables/summary-d.csv").open() as file:
        assert {row["algorithm"]: row["fit_seconds"] for row in csv.DictReader(file)}["odd"] == "0.25"
    assert re.search(r"1 ms†‡.*† Incomplete.*‡ Used threads", (threaded_report / "index.html").read_text(), re.DOTALL)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")
def test_a_marked_table_compiles(threaded_report, tmp_path):
    body = (threaded_report / "tables/summary-d.tex").read_text()
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "a.tex").write_text(rf"{preamble}{body}\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, check=True)
    assert r"250 ms\ddag{}" in body


def test_every_time_of_a_threaded_algorithm_is_marked_in_charts_and_no_other(threaded, threaded_report):
    blocks = [*section.blocks for section in sections(threaded, analyse(threaded), [])]
    for panel in [*block.panels for block in blocks if isinstance(block, Chart)]:
        for record in panel.spec["data"]["values"]:
            is_its_time = record.get("algorithm") == "odd" and bool(re.search(r"\d [mµ]?s\b", record["tip"]))
            assert ("‡" in record["tip"]) == is_its_time
    marked = {path.stem for path in threaded_report.glob("figures/*.svg") if ">‡<" in path.read_text()}
    assert marked == {"times-against-dimensions", "times-against-training-rows", "forecast", "cost"}
    assert "‡ used more than one thread" in (threaded_report / "figures/cost.svg").read_text()


def test_the_terminal_and_a_notebook_mark_times_and_explain_once(threaded, capsys):
    show_answers(threaded, analyse(threaded))
    for text in (capsys.readouterr().out, repr(threaded), threaded._repr_html_()):
        assert text.count("250 ms‡") == 3 and "2 s‡" not in text  # Its two cells, and the forecast's sentence.
        assert text.count("odd used threads or processes of its own") == 1


def test_sentences_mark_threaded_times():
    best = results({"threads": None}, **SWEEP)
    assert re.search(r"A fit would take [^.]*\d.*\)‡, against 250 ms‡ now", " ".join(best.findings()))
    run = results({"threads": None}, skill={"good": 9, "odd": 4.5})
    assert "A cheaper choice is odd: it fits and predicts in 500 ms‡ against 4 s," in run.findings()[0]


def test_a_study_with_several_threads_says_so_once():
    run = results({"threads": None})
    run = replace(run, facts=structs.replace(run.facts, threads=2, study={"threads": 2}))
    assert "‡" not in repr(run) and repr(run).count("Every algorithm could use 2 threads") == 1


def test_rows_that_never_recorded_threads_are_not_marked():
    assert "‡" not in repr(replace(results({"threads": None}), others=frame([], OTHERS)))
    old = suite.load(Path(__file__).parents[1] / "results/format_1/run")
    assert "‡" not in repr(old)
    merged = merge([old, results({"threads": None}, metric=old.facts.parts[MAIN].metric, default_metric=False)])
    assert {case.algorithm for case in analyse(merged)[0].part.cases if case.threaded} == {"odd"}
    assert not any("threads =" in machine for machine in merged.facts.machines)
    assert any("odd used threads" in text for text in findings(merged))

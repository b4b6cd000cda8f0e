import csv
import re
import shutil
from dataclasses import replace
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

from suite.errors import InputError
from suite.report import write_report
from suite.results.schema import COLUMNS, HISTORY, MAIN, PENDING, DatasetFacts, PartFacts, Run, RunFacts, frame


def names(folder):
    return {path.stem for path in folder.glob("*")}


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def words_in(figure):
    return [element.text for element in ElementTree.parse(figure).findall(".//{*}text")]


def test_each_part_shows_what_its_rows_hold(report):
    assert names(report / "figures") == {
        *("ranking", "cost", "curves", "confusion", "importance", "distributions-in-i-50"),
        *(
            "sizes-scores-against-training-rows",
            "sizes-times-against-training-rows",
            "sizes-learning",
            "sizes-importance",
        ),
        *("depth-tree-against-max_depth", "inside-epochs", "inside-stages", "inside-boundaries-blobs"),
    }
    tables = names(report / "tables")
    assert tables >= {"settings", "generalization", "sizes-forecast", "errors-errors", "replication-of-times"}
    assert not any(name.startswith(("depth-summary", "sizes-summary", "inside-summary")) for name in tables)
    assert len(list((report / "tables").iterdir())) == 3 * len(tables)
    assert "MSE" in read_csv(report / "tables/errors-measures.csv")[0]
    assert "MSE" not in read_csv(report / "tables/measures.csv")[0]


def test_tables_hold_the_rows_means(run, report):
    means = run.rows[run.rows["part"] == MAIN].groupby("algorithm")["auc"].mean()
    shown = {row["Algorithm"].lstrip("'"): float(row["AUC"]) for row in read_csv(report / "tables/summary-i-50.csv")}
    assert shown == pytest.approx(means.to_dict(), abs=0.0005)


def test_replication_file(report):
    score, time = read_csv(report / "replication.csv")
    assert list(score)[:8] == ["dataset", "algorithm", "metric", "published", "measured", "low", "high", "verdict"]
    assert 0.01 < float(score["low"]) < float(score["measured"]) < float(score["high"])
    assert (score["verdict"], score["cause"]) == ("differs", "unexplained")
    assert (time["verdict"], time["low"]) == ("not comparable", "")


def test_awkward_names_stay_text(report, awkward):
    assert set(words_in(report / "figures/importance.svg")) >= {*awkward, "_tree|$x_1$", "<i>50%"}
    assert not re.search("<script|<i>", (report / "index.html").read_text())
    rendered = MarkdownIt("commonmark").enable("table").render((report / "report.md").read_text())
    assert not re.search("<script|<i>|<em>|<a href=.x", rendered)
    assert re.search(r"<td[^>]*>_tree\|\$x_1\$</td>", rendered)
    for path in report.rglob("*.csv"):
        assert not any(re.match("[=@]", cell) for row in read_csv(path) for cell in row.values())
    for path in (report / "tables").glob("*.tex"):
        assert not re.search(r"(?<!\\)[%_#]|[<>|]|(?<!\\)\$x", path.read_text())


def test_the_page_works_offline_on_a_laptop_and_a_phone(report):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        page, heard = driver.chromium.launch(executable_path=chromium).new_page(offline=True), []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: heard.append(what))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or heard.append(request.url))
        page.goto((report / "index.html").as_uri())
        assert page.inner_text("h1") == "<script>alert(1)</script> & $x_1$"
        drawn = page.evaluate("[...document.images].filter(image => image.naturalWidth).length")
        assert drawn == len(names(report / "figures"))
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert not heard


def test_a_new_report_removes_only_its_own_old_files(bare, tmp_path):
    write_report(bare, tmp_path)
    (tmp_path / "figures/mine.svg").write_text("mine")
    write_report(replace(bare, rows=bare.rows[bare.rows["algorithm"] == "majority"]), tmp_path)
    assert names(tmp_path / "figures") == {"mine"}


def test_a_users_file_is_not_overwritten(bare, tmp_path):
    (tmp_path / "report.md").write_text("mine")
    with pytest.raises(InputError, match="not written by clfbench"):
        write_report(bare, tmp_path)
    assert (tmp_path / "report.md").read_text() == "mine"


@pytest.mark.parametrize(("status", "reason"), [("failed", "ValueError: no\nmore"), ("skipped", PENDING)])
def test_a_run_with_no_results_lists_every_case(run, tmp_path, status, reason):
    kept = ["part", "dataset", "algorithm", "varied", "n_features", "n_samples", "split"]
    rows = frame([row | {"status": status, "reason": reason} for row in run.rows[kept].to_dict("records")])
    write_report(Run(rows, type(run.facts)(name="none", parts=run.facts.parts)), tmp_path)
    listed = read_csv(tmp_path / "tables/not-ok.csv")
    assert len(listed) == len(rows.drop_duplicates(kept[:-1]))
    assert {row["Reason"] for row in listed} == {reason}
    assert ("This run is partial" in (tmp_path / "index.html").read_text()) == (reason == PENDING)


def test_warnings_are_summarized_once_and_machines_kept_apart(bare, tmp_path):
    rows = bare.rows[bare.rows["algorithm"] == "majority"]
    rows = rows.assign(
        warnings=[f"Stopped at {n}\nStopped at 7" for n in (9, 10, 0.5)], machine=list("xxy"), fit_seconds=[1, 3, 50]
    )
    write_report(replace(bare, rows=rows), tmp_path)
    assert [row["Fits"] for row in read_csv(tmp_path / "tables/warnings.csv")] == ["3"]
    times = {row["Machine"]: row["Fit time"] for row in read_csv(tmp_path / "tables/machines.csv")}
    assert times == {"x": "2 s", "y": "50 s"}


def test_a_history_over_versions_and_commits(tmp_path):
    steps = [("a" * 40, "2026-01-01", "1.5.2"), ("a" * 40, "2026-01-01", "1.7.2"), ("b" * 40, "2026-02-01", "1.7.2")]
    rows = [
        {"commit": commit, "date": date, "environment": f"numpy 2.1, scikit-learn {version}", "part": MAIN}
        | {"dataset": dataset, "algorithm": name, "n_features": d, "n_samples": 100, "split": 0, "status": "ok"}
        | {"accuracy": 0.8 - place / 50 - 0.2 * (name == "adaboost" and version == "1.5.2"), "fit_seconds": np.sqrt(d)}
        for (commit, date, version), dataset, (place, name), d in product(
            steps, "xyz", enumerate(["knn", "adaboost", "tree"]), (2, 4)
        )
    ]
    datasets = {"x": DatasetFacts(checksum="", bayes_error=0.1)}
    facts = RunFacts(name="asv", datasets=datasets, parts={MAIN: PartFacts(metric="accuracy")})
    write_report(Run(frame(rows, COLUMNS | HISTORY), facts), tmp_path)
    changed = read_csv(tmp_path / "tables/over-library-versions-changed-scores.csv")
    assert [(row["Algorithm"], row["Before"], row["After"]) for row in changed] == [("adaboost", "0.580", "0.780")] * 6
    assert {"1.5.2", "1.7.2", "Accuracy"} <= set(words_in(tmp_path / "figures/over-library-versions-scores.svg"))
    assert {"a" * 8, "b" * 8, "Fit time"} <= set(words_in(tmp_path / "figures/over-commits-times.svg"))
    assert "1 − Bayes error" in words_in(tmp_path / "figures/scores-against-dimensions.svg")
    assert "ranks" in names(tmp_path / "figures")

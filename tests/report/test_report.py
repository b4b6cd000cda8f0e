import csv
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

from suite.report import write_report
from suite.report.document import Table
from suite.report.rendering import as_latex
from suite.results.schema import COLUMNS, HISTORY, MAIN, PENDING, DatasetFacts, PartFacts, Run, RunFacts, frame
from suite.worker.errors import InputError


def names(folder):
    return {path.stem for path in folder.glob("*")}


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def words_in(figure):
    return [element.text for element in ElementTree.parse(figure).findall(".//{*}text")]


def test_each_part_shows_what_its_rows_hold(report):
    assert names(report / "figures") >= {
        *("ranking", "cost", "curves", "confusion", "importance", "distributions-in-i-50"),
        *("sizes-scores-against-training-rows", "sizes-times-against-training-rows", "sizes-learning"),
        *("depth-tree-against-max_depth", "inside-epochs", "inside-stages", "inside-boundaries-blobs"),
    }
    assert len(list((report / "figures").iterdir())) == 2 * len(names(report / "figures"))
    tables = names(report / "tables")
    assert tables >= {"settings", "generalization", "sizes-cases", "errors-errors", "replication-of-times"}
    assert not any(name.startswith(("depth-summary", "sizes-summary", "inside-summary")) for name in tables)
    assert len(list((report / "tables").iterdir())) == 3 * len(tables)
    assert "mse" in read_csv(report / "tables/errors-measures.csv")[0]
    assert "mse" not in read_csv(report / "tables/measures.csv")[0]


def test_tables_hold_the_rows_means(run, report):
    means = run.rows[run.rows["part"] == MAIN].groupby("algorithm")["auc"].mean()
    shown = {row["algorithm"].lstrip("'"): float(row["auc"]) for row in read_csv(report / "tables/summary-i-50.csv")}
    assert shown == pytest.approx(means.to_dict())


def test_replication_file(report):
    score, time = read_csv(report / "replication.csv")
    assert list(score)[:8] == ["dataset", "algorithm", "metric", "published", "measured", "low", "high", "verdict"]
    assert 0.01 < float(score["low"]) < float(score["measured"]) < float(score["high"])
    assert (score["verdict"], score["cause"]) == ("differs", "unexplained")
    assert (time["verdict"], time["low"]) == ("not comparable", "")


def test_awkward_names_stay_text(report, awkward):
    assert set(words_in(report / "figures/importance.svg")) >= {*awkward, "_tree|$x_1$", "<i>50%"}
    assert not re.search("<script|<i>", (report / "index.html").read_text().partition("</main>")[0])
    rendered = MarkdownIt("commonmark").enable("table").render((report / "report.md").read_text())
    assert not re.search("<script|<i>|<em>|<a href=.x", rendered)
    assert re.search(r"<td[^>]*>_tree\|\$x_1\$</td>", rendered)
    for path in report.rglob("*.csv"):
        assert not any(re.match("[=@]", cell) for row in read_csv(path) for cell in row.values())
    for path in (report / "tables").glob("*.tex"):
        assert not re.search(r"(?<!\\)[%_#]|[<>|]|(?<!\\)\$x", "".join(re.findall(r".*\\\\\n", path.read_text())))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")
def test_every_table_compiles_and_fits_an_articles_page(report, tmp_path):
    rows = [["≥50K 类别 Ürgüp Łódź α", "a long sentence that has to wrap " * 4], ["commit", "0123456789" * 5]] * 45  # noqa: RUF001
    (tmp_path / "long.tex").write_text(as_latex(Table.of_text("", "", ["label", "note"], rows)), "utf-8")
    inputs = "".join(f"\\input{{{path}}}\n" for path in [tmp_path / "long.tex", *(report / "tables").glob("*.tex")])
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{preamble}\n{inputs}\\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace").stdout
    assert "Output written" in log and "Overfull" not in log


def test_one_worker_starts_no_process(bare, tmp_path, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    assert write_report(bare, tmp_path, workers=1).exists()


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
    assert {row["reason"] for row in listed} == {reason}
    assert ("This run is partial" in (tmp_path / "index.html").read_text()) == (reason == PENDING)


def test_warnings_are_summarized_once_and_machines_kept_apart(bare, tmp_path):
    rows = bare.rows[bare.rows["algorithm"] == "majority"]
    rows = rows.assign(
        warnings=[f"Stopped at {n}\nStopped at 7" for n in (9, 10, 0.5)], machine=list("xxy"), fit_seconds=[1, 3, 50]
    )
    write_report(replace(bare, rows=rows), tmp_path)
    assert [row["fits"] for row in read_csv(tmp_path / "tables/warnings.csv")] == ["3"]
    times = {row["machine"]: float(row["fit_seconds"]) for row in read_csv(tmp_path / "tables/machines.csv")}
    assert times == {"x": 2, "y": 50}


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
    assert [row["algorithm"] for row in changed] == ["adaboost"] * 6
    assert (float(changed[0]["old"]), float(changed[0]["new"])) == pytest.approx((0.58, 0.78))
    title, _, opening, *_ = (tmp_path / "report.md").read_text().splitlines()
    assert title == "# What changed over 2 commits and 2 environments"
    assert "adaboost's accuracy changed in 6 cases" in opening
    assert (tmp_path / "report.md").read_text().split("\n## ")[1].startswith("Over library versions")
    assert {"1.5.2", "1.7.2", "Accuracy"} <= set(words_in(tmp_path / "figures/over-library-versions-scores.svg"))
    assert {"a" * 8, "b" * 8, "Fit time"} <= set(words_in(tmp_path / "figures/over-commits-times.svg"))
    assert "Bayes limit" in words_in(tmp_path / "figures/scores-against-dimensions.svg")
    assert "ranks" in names(tmp_path / "figures")

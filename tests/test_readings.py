"""A table that can be read in two ways: what is measured, stored, said and refitted."""

import re
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from typer.testing import CliRunner

import suite
from suite.cli.commands import app
from suite.results.schema import Reading
from suite.runner.sweep import sweep
from suite.study import plan as planning
from suite.study.catalogue import open_all, open_dataset
from suite.study.load import load_study
from suite.worker.errors import InputError

SAME, NEW = "for new rows of the same `<b>*who*`s", "for new `<b>*who*`s"
PLAIN = Reading(kind="plain", condition=SAME, options="--split random")
GUARDED = Reading(kind="guarded", condition=NEW, options="--group who")
ALGORITHMS = ["lda", "knn", "majority"]
RUN = ["run", "t.csv", "--target", "y", "--algorithms", "lda,knn,majority", "--workers", "1", "--out", "out"]


@pytest.fixture(autouse=True)
def two_readings(tmp_path, monkeypatch):
    """A table is read plainly, and a second time by `who`, unless an option settles it or its name says "sure"."""

    def open_twice(specs, folder, views):
        def read(name, reading=None, **keys):
            table = open_dataset(name, structs.replace(specs[name], **keys), folder, views)
            return replace(table, facts=structs.replace(table.facts, reading=reading), other=None)

        found = {}
        for name, spec in specs.items():
            plain = {"split": "random", "drop": [] if "keeps" in name else ["who"]}
            if spec.split == "random" or "sure" in name:
                found[name] = read(name, **plain)
            else:
                found[name] = replace(read(name, PLAIN, **plain), other=read(name, GUARDED, group="who"))
        return found

    monkeypatch.setattr(planning, "open_all", open_twice)
    monkeypatch.chdir(tmp_path)
    write_table("t.csv")


def write_table(path, signal=0.0, people=30, seed=0):
    """Each person's rows lie together and share a label. Only `signal` tells anything of a new person."""
    random, who = np.random.default_rng(seed), np.repeat(np.arange(people), 300 // people)
    X = random.normal(size=(people, 3))[who] + random.normal(scale=0.02, size=(len(who), 3))
    table = pd.DataFrame(X, columns=list("abc")).assign(who=[f"p{each}" for each in who], y=who % 2)
    table.assign(a=table["a"] + signal * table["y"]).to_csv(path, index=False)


def study(name="t", **keys):
    return {"dataset": {name: {"path": "t.csv", "target": "y", **keys}}, "algorithms": ALGORITHMS}


def measure(name="t", **settings):
    return suite.benchmark(**study(name) | {"workers": 1, "progress": False, "report": False} | settings)


def invoke(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def test_each_reading_scores_as_its_options_do_and_only_the_lead_is_in_the_rows():
    both = measure(out="out")
    plain = measure(dataset=study(split="random")["dataset"])
    stored, readings = suite.load("out"), pd.read_csv("out/readings.csv")
    assert both.rows["auc"].tolist() == plain.rows["auc"].tolist() == stored.rows["auc"].tolist()
    assert len(pd.read_csv("out/results.csv")) == 15
    assert plain.second is None and plain.readings().empty

    assert list(readings) == ["dataset", "reading", "lead", "algorithm", "score", "low", "high", "verdict"]
    knn = readings[readings["algorithm"] == "knn"].set_index("reading")
    assert knn["lead"].to_dict() == {"plain": 1, "guarded": 0}
    assert knn["score"].tolist() == pytest.approx([1, stored.second.rows.query("algorithm == 'knn'")["auc"].mean()])
    assert knn.loc["guarded", "low"] < 0.5 < knn.loc["guarded", "high"]
    assert readings.query("verdict == 'best'")["reading"].tolist() == ["plain"]
    assert stored.findings() == both.findings()
    assert set(both.leaderboard()["condition"]) == {SAME}


def test_where_the_readings_disagree_every_claim_has_its_condition():
    found = measure(samples=[30, 60, 1000])
    side_by_side, *others = found.findings()
    assert re.fullmatch(rf".*knn has AUC 1.000 .* {re.escape(SAME)}, and AUC 0.\d+ .* {re.escape(NEW)}.", side_by_side)
    claims = [text for text in others if re.search("best|beat|first|help|add little", text)]
    assert len(claims) >= 3
    assert all(SAME in text or NEW in text for text in claims)
    assert sum("--split random" in text and "--group who" in text for text in others) == 1
    assert set(found.second.rows["n_samples"]) == {240}


def test_what_both_readings_show_needs_no_condition():
    write_table("t.csv", signal=3, people=150)
    assert "In both readings of t, lda comes first, and lda and knn beat majority." in measure().findings()


def test_every_output_gives_both_and_conditions_stay_text(tmp_path):
    printed = invoke(*RUN)
    assert re.search(rf"AUC {re.escape(SAME)} +AUC {re.escape(NEW)}", printed)
    assert "Fits to measure: 30." in printed
    assert (tmp_path / "out" / "readings.csv").exists()
    loaded = suite.load("out")
    for page in ((tmp_path / "out" / "index.html").read_text(), loaded._repr_html_()):
        assert "<th>AUC for new `&lt;b&gt;*who*`s</th>" in page
        assert "<b>*who" not in page
    markdown = (tmp_path / "out" / "report.md").read_text()
    assert r"AUC for new \`&lt;b&gt;\*who\*\`s" in markdown
    assert "*who*" not in markdown
    assert f"t ({SAME}): 3 dimensions" in repr(loaded)
    assert "Fits to measure: 0. Reused: 30." in invoke(*RUN, "--no-report")
    assert (tmp_path / "out" / "index.html").exists()


def test_a_dry_run_counts_both(tmp_path):
    printed = invoke(*RUN, "--dry-run")
    assert f"t, in its second reading ({NEW}): 15 fits" in printed
    assert "In all: 6 cases, 30 fits" in printed
    assert not (tmp_path / "out").exists()


def test_run_warns_of_the_other_reading():
    with pytest.warns(UserWarning, match=rf"{re.escape(NEW)}.*--group who") as heard:
        assert len(suite.run(**study(), workers=1)) == 15
    assert [each.filename for each in heard] == [__file__]


@pytest.mark.parametrize("algorithms", [ALGORITHMS, ["lda"]])
def test_a_second_reading_does_not_outlive_its_doubt(tmp_path, algorithms):
    measure(out="out")
    (tmp_path / "out" / "second-reading" / "mine.txt").write_text("notes")
    measure(out="out", dataset=study(split="random")["dataset"], algorithms=algorithms)
    assert not {"readings.csv", "second-reading"} & {path.name for path in (tmp_path / "out").iterdir()}
    assert suite.load("out").second is None
    assert (tmp_path / "out" / "earlier" / "1" / "second-reading" / "mine.txt").read_text() == "notes"


@pytest.mark.parametrize("name", ["readings.csv", "second-reading", "second-reading/results.csv"])
def test_a_users_file_is_never_touched(tmp_path, name):
    path = tmp_path / "out" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(InputError, match=r"was not written by clfbench|is a file"):
        measure(out="out")
    assert not (tmp_path / "out" / "results.csv").exists()
    measure("sure", out="out")
    assert path.read_text() == "mine"


@pytest.mark.parametrize("fits", [0, 15])
def test_an_interrupted_run_agrees_on_nothing_and_resumes(tmp_path, fits):
    write_table("t.csv", signal=3, people=150)
    measure(out="out", seed=1)

    def interrupt(progress):
        if progress.rows_done >= fits:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(planning.open_study(load_study(None, **study())), tmp_path / "out", 1, progress=interrupt)
    assert not (tmp_path / "out" / "readings.csv").exists()
    stopped = suite.load("out")
    for each in (stopped, stopped.ranked_by("f1")):
        text = " ".join(each.findings())
        assert text.startswith("This run is partial")
        assert f"those {NEW} are unfinished" in text
        assert "In both" not in text
        assert set(each.readings().query("lead == 0")["verdict"]) == {"unfinished"}
        assert "unfinished" in repr(each)
    assert "In both readings" in " ".join(measure(out="out").findings())


def test_another_metric_and_merging_cover_both():
    whole = measure(metric="accuracy").readings()
    measure(out="one", algorithms=["lda", "majority"])
    measure(out="two", algorithms=["knn"])
    invoke("report", "one", "two", "--metric", "accuracy", "--out", "merged")
    merged = pd.read_csv("merged/readings.csv")
    pd.testing.assert_frame_equal(merged, whole[list(merged)])


def test_a_lone_reading_says_that_it_is_one(tmp_path):
    measure(out="out")
    (tmp_path / "out" / "second-reading").rename(tmp_path / "apart")
    assert suite.load("out").findings()[0].endswith(f"these results hold only the scores {SAME}.")
    assert suite.load("apart").findings()[0].endswith(f"these results hold only the scores {NEW}.")


def test_splits_that_the_second_reading_cannot_have_give_way_to_the_usual():
    write_table("t.csv", people=6)
    found = measure(splits=10)
    assert (found.rows["split"].nunique(), found.second.rows["split"].nunique()) == (10, 5)


def test_ranks_over_datasets_name_the_reading():
    names = ["t", "sure1", "sure2", "sure3", "sure4"]
    for seed, name in enumerate(names):
        write_table(f"{name}.csv", seed=seed)
    found = measure(dataset={name: {"path": f"{name}.csv", "target": "y"} for name in names})
    ranks, wilcoxon, doubt = found.findings()
    assert ranks.startswith(f"Over 5 datasets, among them t ({SAME}), knn has the best mean rank (1.0 of 2)")
    assert "With the other reading of t, knn has the best mean rank" in ranks
    assert SAME in wilcoxon
    assert NEW in doubt and "--group who" in doubt
    assert set(found.second.rows["dataset"]) == {"t"}


def test_readings_that_tune_differently_give_no_model():
    write_table("t.csv", signal=2)
    tuned = {"algorithms": ["knn"], "splits": 2, "inner_splits": 3, "metric": "accuracy"}
    with pytest.raises(InputError, match="they tune knn differently"):
        measure(algorithm={"knn": {"grid": {"n_neighbors": [1, 60]}}}, **tuned).model()
    same = measure(algorithm={"knn": {"grid": {"n_neighbors": [1], "p": [2]}}}, **tuned).model()
    assert same.classes_.tolist() == [0, 1]


def test_searches_of_another_part_serve_the_second_reading(tmp_path):
    (tmp_path / "study.toml").write_text("""
        algorithms = ["knn"]
        splits = 2
        params_from = "search"
        dataset.t = { path = "t.csv", target = "y" }
        part.search = { inner_splits = 2, algorithm.knn.grid.n_neighbors = [1, 60] }
        part.sizes = { samples = [20, 40] }
    """)
    found = suite.benchmark("study.toml", workers=1, progress=False)
    assert set(found.second.rows["part"]) == {"main", "search"}
    assert found.second.rows.query("part == 'main'")["params"].str.contains("n_neighbors").all()


def test_a_real_doubt_is_measured_and_its_option_settles_it(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "open_all", open_all)
    [options] = re.findall(r"give (--group who) .*, or --split random ", invoke(*RUN, "--no-report"))
    guarded = pd.read_csv("out/readings.csv").query("reading == 'guarded'").set_index("algorithm")["score"]
    assert "two ways" not in invoke(*RUN, "--no-report", *options.split())
    assert suite.load("out").leaderboard().set_index("algorithm")["score"].to_dict() == pytest.approx(guarded.to_dict())
    assert not (tmp_path / "out" / "readings.csv").exists()


def test_a_model_is_saved_only_where_the_readings_choose_the_same(tmp_path):
    write_table("t.csv", signal=2)
    options = r"Give --split random .*, or --group who "
    with pytest.raises(InputError, match=f"same best algorithm. {options}"):
        invoke(*RUN, "--no-report", "--save-model", "m.joblib")
    assert not (tmp_path / "m.joblib").exists()
    assert measure(out="out").model("lda").classes_.tolist() == [0, 1]

    write_table("t.csv", signal=3, people=150)
    for algorithm in (None, "lda"):
        with pytest.raises(InputError, match=f"only one of them uses who. {options}"):
            measure("keeps", out="keeps").model(algorithm)
    invoke(*RUN, "--no-report", "--save-model", "m.joblib")
    table = pd.read_csv("t.csv")
    assert joblib.load("m.joblib").score(table, table["y"]) > 0.85

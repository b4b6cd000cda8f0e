"""In an output folder, only bytes that clfbench wrote are replaced or deleted."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import suite
from suite.results import files
from suite.results.files import locked, write_report_files
from suite.worker.errors import InputError

SMALL = {"algorithms": ["tree"], "datasets": ["noisy"], "samples": [60], "splits": 2, "extras": [], "workers": 1}
REPORT = {"index.html": b"page", "report.md": b"text", "figures/a.svg": b"figure"}


@pytest.fixture
def run(tmp_path):
    return lambda **changes: suite.run(**SMALL | {"out": tmp_path, "report": False} | changes)


def holding(folder, content):
    """The names of the files that hold these bytes."""
    paths = (path for path in folder.rglob("*") if path.is_file() and content in path.read_bytes())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def in_another_thread(call):
    with ThreadPoolExecutor() as pool:
        return pool.submit(call).result()


def test_a_users_drafts_are_left_alone(run, tmp_path):
    names = [".letter.draft", ".results.csv.1.draft", "predictions/.notes.draft"]
    (tmp_path / "predictions").mkdir()
    for name in names:
        (tmp_path / name).write_text("by hand")
    run()
    assert holding(tmp_path, b"by hand") == names


@pytest.mark.parametrize("name", ["results.csv", "index.html"])
def test_a_users_own_file_stops_the_run_before_it_starts(run, tmp_path, name):
    (tmp_path / name).write_text("by hand")
    with pytest.raises(InputError, match=f"{name} was not written by clfbench"):
        run(report=True)
    assert holding(tmp_path, b"by hand") == [name]
    assert not (tmp_path / "predictions").exists()


def test_a_file_where_a_folder_must_go_stops_the_run_before_it_starts(run, tmp_path):
    (tmp_path / "predictions").write_text("by hand")
    with pytest.raises(InputError, match="predictions is a file"):
        run()


def test_a_refused_run_claims_nothing(run, tmp_path):
    (tmp_path / "results.csv").write_text("in the way")
    with pytest.raises(InputError):
        run(report=True)
    (tmp_path / "results.csv").unlink()
    (tmp_path / "report.md").write_text("by hand")
    run()
    assert holding(tmp_path, b"by hand") == ["report.md"]


def test_a_report_of_other_rows_is_not_left_beside_new_ones(run, tmp_path):
    run()
    write_report_files(tmp_path, REPORT)
    (tmp_path / "figures" / "mine.svg").touch()
    run()
    assert (tmp_path / "index.html").exists()
    run(seed=1)
    assert [path.name for path in tmp_path.rglob("*") if path.suffix in (".svg", ".html")] == ["mine.svg"]
    (tmp_path / "report.md").write_text("by hand")
    run(seed=2)
    assert holding(tmp_path, b"by hand") == ["report.md"]


def test_text_added_to_a_report_is_kept_with_its_run(run, tmp_path):
    before = run()
    write_report_files(tmp_path, REPORT)
    (tmp_path / "report.md").write_text("text, and more by hand")
    with locked(tmp_path) as output:
        run(seed=1)
    assert output.kept == [tmp_path / "earlier/1/report.md"]
    assert holding(tmp_path, b"by hand") == ["earlier/1/report.md"]
    assert suite.load(tmp_path / "earlier/1").rows["key"].equals(before["key"])


def test_a_new_report_keeps_every_edit_and_nothing_else(tmp_path):
    for turn in range(3):
        write_report_files(tmp_path, REPORT | {f"tables/{turn}.csv": b"table"})
        (tmp_path / "report.md").write_text(f"by hand {turn}")
    assert holding(tmp_path, b"by hand") == ["earlier/1/report.md", "earlier/2/report.md", "report.md"]
    assert holding(tmp_path, b"table") == [".clfbench", "tables/2.csv"]
    assert holding(tmp_path, b"page") == ["index.html"]


@pytest.mark.parametrize(
    ("name", "old", "new"), [("results.csv", ",ok,,", ",ok,by hand,"), ("run.json", "quick", "by hand")]
)
def test_an_edit_to_the_results_is_kept(run, tmp_path, name, old, new):
    run(name="quick")
    (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
    run(name="quick")
    assert holding(tmp_path, b"by hand") == [f"earlier/1/{name}"]


def test_nothing_is_lost_from_a_folder_of_the_first_release(run, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "results/format_1/run", tmp_path, dirs_exist_ok=True)
    (tmp_path / ".clfbench").write_text("earlier\nindex.html\npredictions\nreport.md\nresults.csv\nrun.json\n")
    (tmp_path / "report.md").write_text("by hand")
    before = suite.load(tmp_path).rows
    run()
    run()
    assert holding(tmp_path, b"by hand") == ["earlier/1/report.md"]
    assert suite.load(tmp_path / "earlier/1").rows.equals(before)
    assert not (tmp_path / "earlier/2").exists()


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/link").symlink_to(tmp_path)
    (tmp_path / "thesis.md").write_text("by hand")
    (tmp_path / "out/.clfbench").write_text(f"../thesis.md\n{tmp_path}/thesis.md\nlink/thesis.md\n")
    write_report_files(tmp_path / "out", REPORT)
    assert (tmp_path / "thesis.md").read_text() == "by hand"


@pytest.mark.parametrize("writes", range(5))
def test_a_report_that_is_cut_off_leaves_only_files_known_to_be_ours(tmp_path, monkeypatch, writes):
    write_report_files(tmp_path, {"index.html": b"old"})
    real, allowed = files.write_atomically, iter(range(writes))

    def limited(*arguments):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(files, "write_atomically", limited)
        write_report_files(tmp_path, REPORT)
    write_report_files(tmp_path, dict.fromkeys(REPORT, b"new"))
    assert not (tmp_path / "earlier").exists()


def test_a_report_is_kept_out_of_a_folder_in_use(tmp_path):
    with locked(tmp_path), pytest.raises(InputError, match="Another run"):
        in_another_thread(lambda: write_report_files(tmp_path, REPORT))


def test_no_run_gets_in_between_the_sweep_and_its_report(run, monkeypatch):
    monkeypatch.setattr("suite.api.write_report", lambda *_, **__: in_another_thread(run))
    with pytest.raises(InputError, match="Another run"):
        run(report=True)

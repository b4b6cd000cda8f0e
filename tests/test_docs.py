"""The manual's examples are run, and its links followed.

A reference page's examples each stand alone. A guide is followed from top to bottom in one folder.
"""

import re
import shlex
import sys
import tomllib
from base64 import b64decode
from pathlib import Path
from textwrap import dedent

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from sklearn.metrics import cohen_kappa_score
from typer.main import get_command
from typer.testing import CliRunner

import suite
from suite.analysis.answers import analyse
from suite.cli.commands import app
from suite.datasets import generators
from suite.report.charts import rankings as ranking_charts
from suite.results.schema import COLUMNS
from suite.study.load import load_study
from suite.study.plan import open_study
from suite.study.spec import AlgorithmSpec, Sweep
from suite.worker import metrics

ROOT = Path(__file__).parents[1]
GUIDES = ROOT / "docs/guides"
REFERENCE = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = [*REFERENCE, *sorted(GUIDES.glob("*.md"))]


def blocks(page):
    """Each fenced block's language and text."""
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text("utf-8"))


def examples(language):
    return [pytest.param(text, id=page.stem) for page in REFERENCE for kind, text in blocks(page) if kind == language]


def commands(text):
    return re.findall(r"(?m)^clfbench (.*)", text)


def commands_on(*pages):
    return [line for page in pages for _, text in blocks(page) for line in commands(text)]


def invoke(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def save_if_named(text):
    """A block that starts with a comment such as `# costs.py` is a file that the reader saves."""
    if name := re.match(r"# (\w+\.\w+)\n", text):
        Path(name[1]).write_text(text)


@pytest.fixture(autouse=True)
def readers_folder(tmp_path, monkeypatch):
    """The files that the manual takes its reader to have."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    random = np.random.default_rng(0)

    def write(name, target, labels):
        table = pd.DataFrame({"Tenure": random.random(80), "Contract": random.choice(["month", "year"], 80)})
        is_rare = table["Tenure"] + random.normal(0, 0.2, 80) > 0.7
        table.assign(**{target: np.where(is_rare, *labels)}).to_csv(name, index=False)

    write("churn.csv", "Churn", ["Yes", "No"])
    write("claims.csv", "FraudFound_P", [1, 0])
    Path("tables").mkdir()
    for name in ("iris", "wine", "glass", "tables/one", "tables/two", "tables/three"):
        write(f"{name}.csv", "class", ["a", "b"])
    for name in ("train", "dev", "eval"):
        np.savetxt(f"{name}.txt", np.column_stack([np.arange(50) % 2, random.random((50, 2))]), "%g")
    Path("model.joblib").touch()
    Path("study.toml").write_text('algorithms = ["knn"]\ndatasets = ["wine"]')


@pytest.mark.parametrize("code", examples("python"))
def test_python_examples_run(code, capsys):
    exec(code, {"__name__": "__main__"})
    assert "assert " in code or capsys.readouterr().out


@pytest.mark.parametrize("text", examples("toml"))
def test_study_examples_plan(text):
    whole = tomllib.loads(text).keys() & {"datasets", "extends"}
    Path("example.toml").write_text(text if whole else f'datasets = ["wine"]\n{text}')
    assert open_study(load_study("example.toml")).trials


@pytest.mark.parametrize("line", sorted(set(commands_on(*REFERENCE))))
def test_commands_are_understood(line):
    name, *arguments = shlex.split(line, comments=True)
    if name == "run" and "odendaal" not in arguments:  # which would download its data
        assert invoke(name, *arguments, "--dry-run").exit_code == 0
    else:
        assert get_command(app).commands[name].make_context(name, arguments).args == []


def follow(guide):
    """Saves the guide's files, and runs its commands and its Python. Gives what the commands printed.

    Drawing a report takes longer than these fits, so only `clfbench report` writes one.
    """
    namespace, printed = {"__name__": "__main__"}, ""
    for language, text in blocks(GUIDES / guide):
        save_if_named(text)
        if language == "python":
            exec(text, namespace)
        for line in commands(text):
            name, *arguments = shlex.split(line)
            result = invoke(name, *arguments, *(["--no-report"] if name == "run" else []))
            assert result.exit_code == 0, result.output
            printed += result.output
    return printed


def test_the_guide_to_choosing():
    printed = follow("choosing.md")
    assert "Against the best" in printed and "with AUC" in printed


def test_the_guide_to_a_rare_class():
    printed = follow("rare-class.md")
    assert "with average precision" in printed and "with cost" in printed
    assert "Fits to measure: 0. Reused: 15." in printed


def test_the_guide_to_a_paper():
    assert "By Wilcoxon's test" in follow("paper.md")
    named = re.findall(r"(?m)^\| `((?:tables|figures)/.*?)`", (GUIDES / "paper.md").read_text("utf-8"))
    assert named and all(Path("reports/paper", name).is_file() for name in named)
    assert set(pd.read_csv("reports/paper/tables/own.csv")["algorithm"]) == {"mine"}


def test_the_notebook_guide_in_a_real_kernel():
    always_draw_the_bar = "import suite.runner.progress as bar; bar.BAR_SECONDS = 0"
    cells = [always_draw_the_bar, *(text for language, text in blocks(GUIDES / "notebook.md") if language == "python")]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(text) for text in cells])
    NotebookClient(notebook, kernel_name="python3", timeout=300).execute()

    *streams, display = notebook.cells[1].outputs
    assert re.search(r"\[#+ *\] \d+ of 20 fits", "".join(each.text for each in streams if each.name == "stdout"))
    page = display.data["text/html"]
    assert re.search(r"<li>On data, .* with AUC 0\.9", page)
    assert re.search(r"(?s)<table>.*Against the best.*ExtraTreesClassifier.*</table>", page)
    picture = b64decode(re.search(r'<img [^>]*src="data:image/svg\+xml;base64,(.*?)"', page)[1]).decode()
    assert picture.startswith("<svg") and ">ExtraTreesClassifier<" in picture


def test_the_upgrade_guides_study_plans_and_its_command_parses():
    for _, text in blocks(GUIDES / "upgrade.md"):
        save_if_named(text)
    assert {trial.algorithm for trial in open_study(load_study("clfbench.toml")).trials} == {"boosted", "logistic"}
    [line] = commands_on(GUIDES / "upgrade.md")
    name, *arguments = shlex.split(line)
    assert get_command(app).commands[name].make_context(name, arguments).args == []


@pytest.mark.slow
def test_the_guide_to_commits_catches_its_bug(scratch):
    page = GUIDES / "commits.md"
    texts, (set_up, check) = dict(blocks(page)), commands_on(page)
    scratch.commit({"centroid.py": texts["py"]})
    assert invoke(*shlex.split(set_up)).exit_code == 0
    scratch.commit({})
    before, after = (line[1:] for line in texts["diff"].splitlines())
    scratch.write({"centroid.py": texts["py"].replace(before, after)})
    result = invoke(*shlex.split(check), "--scores-only")
    assert result.exit_code == 1 and "worse" in result.output


def recipe(name, module):
    """A function from the architecture page, defined as if it had been pasted into the module."""
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    namespace = dict(vars(module))
    exec(dedent(re.search(rf"(?s)```py\n( *def {name}\(.*?)```", page)[1]), namespace)
    return namespace[name]


def test_the_recipes_for_a_metric_a_dataset_and_a_chart():
    labels, predicted = np.random.default_rng(0).integers(3, size=(2, 50))
    kappa = recipe("kappa", metrics)(metrics.tally(labels, predicted, 3))
    assert kappa == pytest.approx(cohen_kappa_score(labels, predicted))

    xor = recipe("xor", generators)
    (few, _), (many, classes) = (xor(np.random.RandomState(0), rows, np.ones(3), 0) for rows in (10, 2000))
    assert (few == many[:10]).all() and classes.mean() == pytest.approx(0.5, abs=0.04)

    results = suite.benchmark(algorithms=["lda", "knn"], datasets=["wine"], splits=2)
    [panel] = recipe("fit_times", ranking_charts)(analyse(results)[0]).panels
    assert {record["y"] for record in panel.spec["data"]["values"]} == {"lda", "knn"}


@pytest.mark.parametrize(
    ("page", "names"),
    [("results.md", COLUMNS), ("studies.md", Sweep.__struct_fields__), ("studies.md", AlgorithmSpec.__struct_fields__)],
    ids=["columns of results", "keys of a study", "keys of an algorithm"],
)
def test_every_name_is_documented(page, names):
    documented = re.findall(r"[`\[](\w+)[`.\] ]", (ROOT / "docs" / page).read_text("utf-8"))
    assert set(names) - set(documented) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            prose = re.sub(r"(?ms)^```.*?^```", "", path.read_text("utf-8"))
            headings = re.findall(r"(?m)^#+ (.*)", prose)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]

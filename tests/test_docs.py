"""The manual's examples are run, and its links followed."""

import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

from suite.cli.commands import app
from suite.study.load import load_study
from suite.study.plan import make_plan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    found = [(page, text) for page in PAGES for text in pattern.findall(page.read_text("utf-8"))]
    return [pytest.param(text, id=page.stem) for page, text in found]


COMMANDS = sorted({line for page in PAGES for line in re.findall(r"(?m)^clfbench (.*)", page.read_text("utf-8"))})


@pytest.fixture(autouse=True)
def readers_folder(tmp_path, monkeypatch):
    """The files that the manual takes its reader to have."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    table = pd.DataFrame({"Tenure": random.random(150), "Contract": random.choice(["month", "year"], 150)})
    table.assign(Churn=random.choice(["Yes", "No"], 150)).to_csv("churn.csv", index=False)
    Path("tables").mkdir()
    for name in ("iris", "wine", "glass", "tables/one", "tables/two"):
        table.assign(**{"class": random.choice(["a", "b"], 150)}).to_csv(f"{name}.csv", index=False)
    for name in ("train", "dev", "eval"):
        np.savetxt(f"{name}.txt", np.column_stack([np.arange(50) % 2, random.random((50, 2))]), "%g")
    Path("model.joblib").touch()
    Path("study.toml").write_text('algorithms = ["knn"]\ndatasets = ["wine"]')


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code, capsys):
    exec(code, {"__name__": "__main__"})
    assert "assert " in code or capsys.readouterr().out


@pytest.mark.parametrize("text", blocks("toml"))
def test_study_examples_plan(text):
    whole = tomllib.loads(text).keys() & {"datasets", "extends"}
    Path("example.toml").write_text(text if whole else f'datasets = ["wine"]\n{text}')
    assert make_plan(load_study("example.toml")).trials


@pytest.mark.parametrize("line", COMMANDS)
def test_commands_are_understood(line):
    name, *arguments = shlex.split(line, comments=True)
    if name == "run" and "odendaal" not in arguments:  # which would download its data
        assert CliRunner().invoke(app, [name, *arguments, "--dry-run"], catch_exceptions=False).exit_code == 0
    else:
        assert get_command(app).commands[name].make_context(name, arguments).args == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]

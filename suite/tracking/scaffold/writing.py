"""The files that `clfbench init` writes, and what it says about them."""

import json
import os
import re
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from suite import git
from suite.report.text import shortened
from suite.sides.libraries import Order, libraries_for, own_libraries, worth_having
from suite.sides.locks import index_settings
from suite.sides.needs import RUNNING, Needs, without_logins
from suite.sides.project import Project
from suite.sides.pythons import Request, interpreter, order_for
from suite.sides.side import HERE
from suite.sides.verify import installed
from suite.tracking.scaffold import classifiers
from suite.tracking.scaffold.layout import benchmarks_folder
from suite.worker.errors import InputError

TEMPLATES = Path(__file__).with_name("templates")
"""The templates of the benchmarks are links to this project's own benchmarks."""
STUDY = "clfbench.toml"
WORKFLOW = ".github/workflows/clfbench.yml"
PINNED = ["scikit-learn", "numpy", "scipy", "pandas"]
ASV_KEYS = ["benchmark_dir", "plugins", "environment_type", "launch_method", "pythons", "matrix"]
MOST_LISTED = 8
WANTED = "Give --source a wheel or a git URL."


def init(folder: Path, source: str | None = None, notify: Callable[[str], None] = lambda message: None) -> list[str]:
    """Writes the files that are missing, and gives the lines to print."""
    install = requirement(source or origin(), folder)
    benchmarks, branch = benchmarks_folder(folder), _main_branch(folder)
    has_other_asv = _has_other_asv(folder)
    conf, store = ("asv.clfbench.json", ".asv/clfbench") if has_other_asv else ("asv.conf.json", ".asv")
    files = {
        STUDY: "study.toml",
        conf: "asv.json",
        f"{store}/.gitignore": "gitignore",
        f"{benchmarks}/.gitignore": "pycache",
        f"{benchmarks}/__init__.py": "package.py",
        f"{benchmarks}/grid.py": "grid.py",
        f"{benchmarks}/classifiers.py": "classifiers.py",
        f"{benchmarks}/conftest.py": "conftest.py",
        f"{benchmarks}/bridge/test_clfbench.py": "test.py",
        WORKFLOW: "workflow.yml",
    }
    kept = [name for name in files if os.path.lexists(folder / name)]
    estimators = classifiers.candidates(folder) if STUDY not in kept and folder.is_dir() else {}
    reasons = classifiers.try_out(folder, estimators, notify) if estimators else {}
    working = [name for name in estimators if not reasons[name]][:MOST_LISTED]
    python, versions = _matrix(folder, notify)
    # JSON's strings and lists are YAML's and TOML's too, so one quoting serves every template.
    quoted = {
        "PROJECT": folder.resolve().name,
        "SOURCE": install,
        "PINS": {name: [version] for name, version in versions.items()},
        "PYTHONS": [python],
        "BRANCH": branch,
        "ALGORITHMS": working or ["logistic"],
    }
    values = {key: json.dumps(value, ensure_ascii=False) for key, value in quoted.items()}
    values |= {"BENCHMARKS": str(benchmarks), "DEPTH": str(len(benchmarks.parts)), "CONF": conf, "STORE": store}
    values |= {"PYTHON": RUNNING, "TABLES": _tables(estimators, reasons)}
    texts = {name: _filled(template, values) for name, template in files.items()}
    for name in texts.keys() - kept:
        _create(folder / name, texts[name])

    lines = [f"{'Kept ' if name in kept else 'Wrote'} {name}" for name in files]
    if estimators:
        listed = ", ".join(working) or "none"
        lines.append(f"\nThe study lists {len(working)} of this project's {len(estimators)} classifiers: {listed}.")
    elif STUDY not in kept:
        lines.append(f"\nNo classifier was found in this project. Name yours in {STUDY}.")
    if has_other_asv:
        lines.append(f"asv.conf.json is left as it is, and {conf} stands beside it. To use only yours, set in it:")
        lines += [f"    {json.dumps(key)}: {json.dumps(json.loads(texts[conf])[key])}," for key in ASV_KEYS]
    return [*lines, *_cautions(folder, install, kept), *_next_steps(branch, benchmarks, conf)]


def _filled(template: str, values: dict[str, str]) -> str:
    """A template's text, with each @NAME@ replaced by its value."""
    text = (TEMPLATES / f"{template}.in").read_text("utf-8")
    return re.sub(r"@([A-Z]+)@", lambda mark: values[mark[1]], text)


def _matrix(folder: Path, notify: Callable[[str], None]) -> tuple[str, dict[str, str]]:
    """The Python and the versions that the check would run the project with: its own, and ours where they fit those."""
    project = Project(folder.resolve(), (Path(),))

    def order_on(python: str) -> Order:
        needs = project.needs(python) | Needs(required=tuple(PINNED)) | index_settings(project.root, python)
        return Order(python, needs, worth_having(python))

    try:
        order = order_for(Request(HERE, order_on))
        python, libraries = order.python, libraries_for(order, interpreter(order.python), notify)
    except InputError as error:
        notify(f"The project's pins cannot be installed, so asv gets this environment's versions.\n{error}")
        python, libraries = RUNNING, own_libraries()
    packages = installed(libraries.folders)
    return python, {name: packages[name].version for name in PINNED}


def _has_other_asv(folder: Path) -> bool:
    ours = folder / "asv.conf.json"
    if ours.is_file() and b"suite.tracking.plugin" in ours.read_bytes():
        return False
    return any(os.path.lexists(folder / name) for name in ("asv.conf.json", "asv.conf.jsonc"))


def _main_branch(folder: Path) -> str:
    """The remote's default branch; else main or master, if there is one; else the current one."""
    for arguments in (
        ["symbolic-ref", "--short", "refs/remotes/origin/HEAD"],
        ["for-each-ref", "--count=1", "--format=%(refname:short)", "refs/heads/main", "refs/heads/master"],
        ["branch", "--show-current"],
    ):
        if name := git.ask(folder, *arguments):
            return name.removeprefix("origin/")
    return "main"


def _tables(estimators: dict[str, str], reasons: dict[str, str]) -> str:
    """An [algorithm.NAME] for each classifier. One that did not run is a comment, with the reason."""
    if not estimators:
        estimators = {"mine": "my_package.models:MyClassifier"}
        reasons = {"mine": "A class or a factory, to add to `algorithms`"}
    tables = []
    for name, estimator in estimators.items():
        key = name if name.isascii() else f'"{name}"'
        lines = [f"[algorithm.{key}]", f'estimator = "{estimator}"']
        if reasons[name]:
            lines = [f"# {line}" for line in [shortened(reasons[name], 116), *lines]]
        tables.append("\n".join(lines))
    return "\n\n".join(tables)


def _create(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _cautions(folder: Path, install: str, kept: list[str]) -> list[str]:
    cautions = []
    if WORKFLOW not in kept and not is_portable(install):
        cautions.append(
            f"The workflow installs {install}, which only this machine has. "
            "Before you push, put a git URL or a committed wheel there."
        )
    if not (folder / ".git").exists():
        cautions.append("This folder is not the top of a git repository, which asv and the workflow need.")
    return cautions


def _next_steps(branch: str, benchmarks: Path, conf: str) -> list[str]:
    option = "" if conf == "asv.conf.json" else f" --config {conf}"
    steps = {
        f"clfbench check --base git:{branch}": f"is the working tree worse than {branch}?",
        f"asv machine --yes && asv run{option}": "measure the last commit",
        f"asv publish{option} && asv preview{option}": "browse the history",
        f"pytest --benchmark-only {benchmarks}": "measure the working tree",
    }
    width = max(map(len, steps))
    return ["", "Commit these files. Then:", *(f"  {command:{width}}    # {what}" for command, what in steps.items())]


def origin() -> str:
    """Where this copy came from, as its installer recorded."""
    records = (copy.read_text("direct_url.json") for copy in metadata.distributions(name="clfbench"))
    record = next(filter(None, records), None)
    if record is None:
        raise InputError(f"This copy of clfbench does not record where it came from. {WANTED}")
    found = json.loads(record)
    vcs = found.get("vcs_info")
    url = f"{vcs['vcs']}+{found['url']}@{vcs['commit_id']}" if vcs else found["url"]
    return f"{url}#subdirectory={found['subdirectory']}" if "subdirectory" in found else url


def requirement(source: str, folder: Path) -> str:
    """What to hand to pip or uv in `folder`. A file inside it stays relative, so that it works in any clone."""
    if not source.isprintable() or "${{" in source:
        raise InputError(f"The source {without_logins(source)!r} cannot be written into a workflow. {WANTED}")
    source = re.sub(r"^clfbench\s*@\s*", "", source)
    source = re.sub(r"^(\w+@[\w.-]+):", r"ssh://\1/", source)  # git's short form, user@host:path
    url = urlsplit(source)
    if "://" not in source:
        return _local(Path(source).expanduser(), folder)
    if url.scheme == "file":
        return _local(Path(url2pathname(url.path)), folder)
    if url.password or (url.username and "http" in url.scheme):
        raise InputError("The source's URL holds a login, which would be committed. Leave that to git's credentials.")
    as_given = url.scheme.startswith("git+") or url.path.endswith((".whl", ".tar.gz", ".zip"))
    return f"clfbench @ {source if as_given else f'git+{source}'}"


def is_portable(requirement: str) -> bool:
    """Whether another machine can install it."""
    return "file://" not in requirement


def _local(path: Path, folder: Path) -> str:
    path, folder = path.resolve(), folder.resolve()
    if not (path / "pyproject.toml").is_file() and not (path.is_file() and path.name.endswith((".whl", ".tar.gz"))):
        raise InputError(f"There is no wheel or project at {path}. {WANTED}")
    if path.is_relative_to(folder):
        return f"./{path.relative_to(folder).as_posix()}"
    return f"clfbench @ {path.as_uri()}"

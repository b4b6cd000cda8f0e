"""Finding the classifiers that a project defines, for the starter study."""

import ast
import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy from sklearn.utils import all_estimators

from suite import git
from suite.check.starting import runner_on
from suite.sides.building import build_sides
from suite.sides.side import HERE, SideSpec
from suite.study.load import load_study
from suite.study.plan import open_datasets
from suite.worker.errors import InputError

NOT_THE_LIBRARY = {"tests", "test", "docs", "doc", "examples", "benchmarks", "build", "setup", "conftest"}
ONE_CASE: dict[str, Any] = {
    "datasets": ["breast_cancer"],
    "dimensions": [4],
    "samples": [300],
    "splits": 1,
    "timeout": 10,
}


@dataclass(frozen=True)
class _Class:
    """A class as its source defines it."""

    module: str
    name: str
    bases: set[str]
    methods: set[str]


def _modules(folder: Path) -> Iterator[tuple[str, Path]]:
    """The importable files in the top folder and in src/."""

    def within(package: Path, prefix: str) -> Iterator[tuple[str, Path]]:
        for path in sorted(package.iterdir()):
            if path.stem in NOT_THE_LIBRARY or path.stem.startswith("test_") or not path.stem.isidentifier():
                continue
            if path.suffix == ".py":
                yield (prefix + path.stem).removesuffix(".__init__"), path
            elif (path / "__init__.py").is_file() and not path.is_symlink():
                yield from within(path, f"{prefix}{path.name}.")

    for top in filter(Path.is_dir, (folder / "src", folder)):
        yield from within(top, "")


def _is_script(tree: ast.Module) -> bool:
    """Whether importing it would do more than define things."""
    statements = [each.value if isinstance(each, ast.Expr) else each for each in tree.body]
    return any(isinstance(each, ast.Call | ast.For | ast.While | ast.With) for each in statements)


def candidates(folder: Path) -> dict[str, str]:
    """By class name, "module:name" of each public class whose source says that it is a classifier. Nothing is run."""
    classes, exported = _read_sources(folder)
    classifiers = _classifier_names(classes)
    public = [one for one in classes if one.name in classifiers and not one.name.startswith(("_", "Base"))]
    return {one.name: _shortest_path(one, exported) for one in public}


def _read_sources(folder: Path) -> tuple[list[_Class], set[str]]:
    """The project's classes, and as "package:name" all that its packages import in their __init__.py."""
    classes, exported = [], set()
    for module, path in _modules(folder):
        try:
            tree = ast.parse(path.read_bytes())
        except SyntaxError, ValueError, OSError:
            continue
        is_package = path.name == "__init__.py"
        if "." not in module and not is_package and _is_script(tree):
            continue
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                bases = {ast.unparse(base).rpartition(".")[2] for base in node.bases}
                methods = {each.name for each in node.body if isinstance(each, ast.FunctionDef)}
                classes.append(_Class(module, node.name, bases, methods))
            elif isinstance(node, ast.ImportFrom) and is_package:
                exported |= {f"{module}:{alias.name}" for alias in node.names if not alias.asname}
    return classes, exported


def _classifier_names(classes: list[_Class]) -> set[str]:
    """scikit-learn's classifiers, the classes that look like one, and all that inherit from any of those."""
    names = {name for name, _ in all_estimators("classifier")}
    for one in classes:
        stands_alone = not one.bases and {"fit", "predict"} <= one.methods
        if stands_alone or any("Classifier" in base for base in one.bases):
            names.add(one.name)
    while subclasses := {one.name for one in classes if one.bases & names} - names:
        names |= subclasses
    return names


def _shortest_path(one: _Class, exported: set[str]) -> str:
    """Its "module:name" in the outermost package that exports it."""
    words = one.module.split(".")
    for count in range(1, len(words)):
        path = f"{'.'.join(words[:count])}:{one.name}"
        if path in exported:
            return path
    return f"{one.module}:{one.name}"


def try_out(folder: Path, estimators: dict[str, str], notify: Callable[[str], None]) -> dict[str, str]:
    """By name, why each does not run with its defaults in the project as the check builds it. Empty if it does."""
    study = load_study(None, **ONE_CASE, algorithm={name: {"estimator": each} for name, each in estimators.items()})
    tree = None
    with contextlib.suppress(InputError):
        git.commit_of(folder, "HEAD")
        tree = git.top_folder(folder)
    try:
        [side] = build_sides([SideSpec(HERE, folder.resolve(), tree)], notify)
        with contextlib.closing(runner_on(side, study, open_datasets(study), workers=1)) as runner:
            runner.survey()
            rows = runner.rows().rows
    except InputError as error:
        notify(str(error))
        return dict.fromkeys(estimators, "the project could not be built")
    reasons = {name: trouble.traceback.splitlines()[-1] for (_, name), trouble in runner.found.troubles.items()}
    return reasons | dict(zip(rows["algorithm"], rows["reason"], strict=True))

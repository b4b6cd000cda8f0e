"""An asv plugin: the environment type "pinned", in which no install can replace the matrix's versions."""

import argparse
import os
import shutil
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from asv import util
from asv.config import Config
from asv.console import log
from asv.environment import Environment, EnvironmentUnavailable
from asv.repo import Repo

from suite.sides import uv
from suite.sides.building import BEFORE_THE_WORKER, link_suite
from suite.sides.cache import temporary
from suite.sides.libraries import Order, install, site_of
from suite.sides.locks import index_settings
from suite.sides.needs import Needs, of_versions
from suite.sides.project import Project
from suite.sides.pythons import Request, interpreter, order_for, version_of
from suite.sides.side import SUITE
from suite.worker.cases import import_folders
from suite.worker.errors import InputError

FOR_BENCHMARKS = Needs(required=("asv-runner", "pandas"))
"""pandas is for an estimator that takes a raw table."""


class Pinned(Environment):
    """It gets its Python, the worker and a commit as a side of the check does. clfbench is not installed in it."""

    tool_name = "pinned"

    def __init__(self, conf: Config, python: str, requirements: dict[str, str], tagged_env_vars: dict) -> None:
        if loose := [name for name, version in requirements.items() if not version]:
            raise util.UserError(f"Give {', '.join(loose)} an exact version in the matrix, or asv cannot record it.")
        self._matrix = of_versions({name.removeprefix("pip+"): version for name, version in requirements.items()})
        is_named = python is not conf.pythons[0] or conf.pythons != Config().pythons or _names_pythons()
        try:
            self._version = self._order(Needs(), version_of(python) if is_named else "").python
        except InputError as error:
            # asv leaves out, with a warning, a part of the matrix that a Python cannot have.
            raise (EnvironmentUnavailable if is_named else util.UserError)(str(error)) from None
        self._requirements = requirements  # which asv reads before it sets them
        super().__init__(conf, python if is_named else self._version, requirements, tagged_env_vars)

    def _order(self, needs: Needs, python: str) -> Order:
        """On that Python, or else on the best one. The matrix's versions hold, whatever the needs are."""
        matrix = self._matrix | Needs(overrides=tuple(self._matrix.pins.values())) | FOR_BENCHMARKS
        pythons = ((f"=={python}.*", "asv"),) if python else ()

        def order_on(candidate: str) -> Order:
            return Order(
                candidate, replace(matrix.over(needs | index_settings(Path.cwd(), candidate)), pythons=pythons)
            )

        return order_for(Request(" ".join(self._matrix.pins.values()), order_on))

    @property
    def _commit(self) -> Project:
        return Project(Path(self._build_root, self._repo_subdir).resolve(), (Path(),))

    @property
    def _harness(self) -> Path:
        return Path(self._path, "harness")

    def run(self, args: list[str], **options: Any) -> Any:
        """The worker has asv's own Python read and split the data, and keeps the cases in a folder for the others."""
        is_ours = self._commit.is_clfbench
        cases = _cases_folder(self.installed_commit_hash if is_ours else None)
        variables = {"CLFBENCH_PYTHON": sys.executable, "CLFBENCH_CASES": str(cases)}
        if self._commit.lacks_worker:
            variables["CLFBENCH_SKIP"] = BEFORE_THE_WORKER
        return self.run_executable("python", args, env={**options.pop("env", os.environ), **variables}, **options)

    def check_presence(self) -> bool:
        return self._harness.is_dir() and super().check_presence()

    def _setup(self) -> None:
        log.info(f"Creating {self.name}")
        try:
            # asv takes an environment without pip for a broken one.
            uv.run("venv", "--no-project", "--seed", "--python", interpreter(self._python) or self._python, self._path)
            install(Path(self._path), self._order(Needs(), self._version), log.info)
        except InputError as error:
            raise util.UserError(str(error)) from None
        link_suite(SUITE, self._harness)

    def _get_install_checksum(self) -> list:
        return [*super()._get_install_checksum(), str(SUITE)]

    def _uninstall_project(self) -> None:
        self._set_installed_commit_hash(None)
        shutil.rmtree(import_folders(Path(self._path))[0], ignore_errors=True)

    def _build_project(self, repo: Repo, commit_hash: str, build_dir: str) -> None:
        """Does nothing, since `_install_project` builds it."""

    def _install_project(self, repo: Repo, commit_hash: str, build_dir: str) -> None:
        log.info(f"Installing {repo.get_decorated_hash(commit_hash, 8)} into {self.name}")
        environment, folders = Path(self._path), import_folders(Path(self._path))
        commit = replace(self._commit, built=folders[0])
        try:
            if not commit.is_clfbench:
                commit.build(self._version, environment, folders[0])
                install(environment, self._order(commit.needs(self._version), self._version), log.info)
        except InputError as error:
            log.error(str(error))
            # After this error, asv records the commit as failed and goes on to the next.
            raise util.ProcessError(["uv", "pip", "install"], 1, "", str(error)) from None
        shutil.rmtree(self._harness)
        link_suite(commit.root / "suite" if commit.is_clfbench and not commit.lacks_worker else SUITE, self._harness)
        paths = "".join(f"{folder}\n" for folder in (self._harness, *folders))
        (site_of(environment) / "commit.pth").write_text(paths, "utf-8")


def _names_pythons() -> bool:
    """Whether the configuration's file has "pythons". What asv loads from it has the running Python there if not."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config")
    named = parser.parse_known_args()[0].config
    files = [Path(named)] if named else filter(Path.is_file, map(Path, ["asv.conf.json", "asv.conf.jsonc"]))
    return any("pythons" in util.load_json(str(file), js_comments=True) for file in files)


@cache
def _cases_folder(commit: str | None) -> Path:
    """One for this asv command, or for each commit that has a worker of its own."""
    return temporary()

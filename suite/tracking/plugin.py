"""An asv plugin: the environment type "pinned", in which no install can replace the matrix's versions."""

import shutil
import sys
from pathlib import Path
from typing import Any

from asv import util
from asv.console import log
from asv.environment import Environment

from suite.sides import uv
from suite.sides.locks import index_options
from suite.sides.needs import Needs
from suite.sides.project import build_packages, local_projects, needs_of
from suite.tracking.checkout import import_folders, matrix_needs
from suite.worker.errors import InputError


class Pinned(Environment):
    """A commit is built as the check builds it. asv.conf.json says where clfbench comes from, as `clfbench_source`."""

    tool_name = "pinned"

    def __init__(self, conf: Any, python: str, requirements: dict[str, str], tagged_env_vars: dict) -> None:
        self._harness = [conf.clfbench_source] if hasattr(conf, "clfbench_source") else []
        if loose := [name for name, version in requirements.items() if not version]:
            raise util.UserError(f"Give {', '.join(loose)} an exact version in the matrix, or asv cannot record it.")
        self._requirements = requirements
        super().__init__(conf, python, requirements, tagged_env_vars)

    def run(self, args: list[str], **options: Any) -> Any:
        return self.run_executable("python", args, **options)

    def _install(self, needs: Needs, *arguments: str) -> None:
        """The matrix's versions hold, whatever the commit or its libraries ask for."""
        matrix = matrix_needs(self._requirements)
        needs = (matrix | Needs(overrides=tuple(matrix.pins.values()))).over(needs | index_options(Path.cwd()))
        uv.install(self._path, needs, "asv-runner", *self._harness, *arguments)

    def _setup(self) -> None:
        log.info(f"Creating {self.name}")
        running = f"{sys.version_info.major}.{sys.version_info.minor}"
        python = sys.executable if self._python == running else self._python
        try:
            # asv takes an environment without pip for a broken one.
            uv.run("venv", "--no-project", "--seed", "--python", python, self._path)
            self._install(Needs(), "--refresh-package", "clfbench")
        except InputError as error:
            raise util.UserError(str(error)) from None

    def _get_install_checksum(self) -> list:
        return [*super()._get_install_checksum(), *self._harness]

    def _uninstall_project(self) -> None:
        self._set_installed_commit_hash(None)
        shutil.rmtree(import_folders(Path(self._path))[0], ignore_errors=True)

    def _build_project(self, repo: Any, commit_hash: str, build_dir: str) -> None:
        """Does nothing, since `_install_project` builds it."""

    def _install_project(self, repo: Any, commit_hash: str, build_dir: str) -> None:
        log.info(f"Installing {repo.get_decorated_hash(commit_hash, 8)} into {self.name}")
        checkout, folders = Path(build_dir).resolve(), import_folders(Path(self._path))
        try:
            build_packages(local_projects(checkout, [Path()]), self._path, "--target", str(folders[0]))
            self._install(needs_of(checkout, [Path()], folders[0]))
        except InputError as error:
            log.error(str(error))
            # After this error, asv records the commit as failed and goes on to the next.
            raise util.ProcessError(["uv", "pip", "install"], 1, "", str(error)) from None
        packages = self.run(["-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]).strip()
        Path(packages, "commit.pth").write_text("".join(f"{folder}\n" for folder in folders), "utf-8")

"""An asv plugin: the environment type "pinned", in which no install can replace the matrix's versions."""

import sys
import tomllib
from pathlib import Path
from typing import Any

from asv import util
from asv.console import log
from asv.environment import Environment
from uv import find_uv_bin


def requirements_of(checkout: Path) -> list[str]:
    """uv's arguments that install what a commit declares, which may be nothing."""
    pyproject, listed = checkout / "pyproject.toml", checkout / "requirements.txt"
    tables = tomllib.loads(pyproject.read_text("utf-8")) if pyproject.exists() else {}
    if "build-system" in tables or (checkout / "setup.py").exists():
        return ["--editable", str(checkout)]
    if "project" in tables:
        return ["--requirements", str(pyproject)]
    return ["--requirements", str(listed)] if listed.exists() else []


class Pinned(Environment):
    """Built by uv in one step. A user's asv.conf.json says where clfbench comes from, as `clfbench_source`."""

    tool_name = "pinned"

    def __init__(self, conf: Any, python: str, requirements: dict[str, str], tagged_env_vars: dict) -> None:
        self._harness = [conf.clfbench_source] if hasattr(conf, "clfbench_source") else []
        self._pins = [f"{name.removeprefix('pip+')}=={version}" for name, version in requirements.items()]
        if loose := [name for name, version in requirements.items() if not version]:
            raise util.UserError(f"Give {', '.join(loose)} an exact version in the matrix, or asv cannot record it.")
        self._requirements = requirements
        super().__init__(conf, python, requirements, tagged_env_vars)

    def run(self, args: list[str], **options: Any) -> Any:
        return self.run_executable("python", args, **options)

    def _uv(self, *args: str) -> None:
        util.check_call([find_uv_bin(), *args], timeout=self._install_timeout)

    def _install(self, *args: str) -> None:
        self._uv("pip", "install", "--python", self._path, *args)

    def _setup(self) -> None:
        log.info(f"Creating {self.name}")
        running = f"{sys.version_info.major}.{sys.version_info.minor}"
        python = sys.executable if self._python == running else self._python
        # asv takes an environment without pip for a broken one.
        self._uv("venv", "--no-project", "--seed", "--python", python, self._path)
        self._install("--refresh-package", "clfbench", "asv-runner", *self._pins, *self._harness)

    def _get_install_checksum(self) -> list:
        return [*super()._get_install_checksum(), *self._harness]

    def _uninstall_project(self) -> None:
        # An editable install only points at the checkout, which asv has just replaced.
        self._set_installed_commit_hash(None)

    def _build_project(self, repo: Any, commit_hash: str, build_dir: str) -> None:
        """There is no wheel to build: a commit runs from its checkout."""

    def _install_project(self, repo: Any, commit_hash: str, build_dir: str) -> None:
        log.info(f"Installing {repo.get_decorated_hash(commit_hash, 8)} into {self.name}")
        checkout, pins = Path(build_dir), Path(self._path, "pins.txt")
        pins.write_text("\n".join(self._pins), "utf-8")
        self._install("--overrides", pins.as_uri(), "asv-runner", *self._harness, *requirements_of(checkout))
        packages = self.run(["-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]).strip()
        Path(packages, "commit.pth").write_text(f"{checkout}\n{checkout / 'src'}\n", "utf-8")

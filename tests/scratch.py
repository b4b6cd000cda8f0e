"""Scratch repositories, and packages on an index of their own, for tests that build real environments."""

import csv
import io
import subprocess
import sys
import zipfile

from suite.check.check import check
from suite.report.check import files as check_files
from suite.report.check import summary as check_summary
from suite.sides import uv
from suite.study.load import load_study

CASE = 'datasets = ["gaussians"]\ndimensions = [2]\nsamples = [100]\nsplits = 2\n'
MODELS = """
import ctypes, os, time
import numpy as np
from {knobs} import CHANGED

class Good:
    def __init__(self, flip=False):
        self.flip = flip

    def fit(self, X, y):
        self.means = np.array([X[y == c].mean(0) for c in (0, 1)])
        if CHANGED:
            self.misbehave()
        return self

    def misbehave(self): ...

    def predict(self, X):
        return ((X[:, None] - self.means) ** 2).sum(-1).argmin(1) ^ self.flip

class Wrong(Good):
    def misbehave(self): self.flip = True
class Raises(Good):
    def misbehave(self): raise ValueError("no")
class Exits(Good):
    def misbehave(self): os._exit(3)
class Crashes(Good):
    def misbehave(self): ctypes.string_at(0)
class Hangs(Good):
    def misbehave(self): time.sleep(100)
class Floods(Good):
    def misbehave(self): print("x" * 10**7)
class Shapeless(Good):
    def misbehave(self): self.predict = lambda X: np.zeros(3)
class Never(Good):
    def fit(self, X, y): raise ValueError("never")
class Sleeps(Good):
    def misbehave(self): time.sleep(0.03)
class Delegates(Good):
    def misbehave(self): os.system("sleep 0.03")
class Hoards(Good):
    def misbehave(self): self.hoard = np.ones(2 * 10**6)
"""


def define(module, *names):
    return "".join(f'[algorithm.{name}]\nestimator = "{module}:{name}"\n' for name in names)


def found(checked, measure="accuracy"):
    return {one.case.algorithm: one for one in checked.verdicts if one.measure == measure}


def kinds(checked, measure="accuracy"):
    return {name: verdict.kind for name, verdict in found(checked, measure).items()}


def summary(checked):
    return "\n".join([*check_summary.sentences(checked), *check_summary.causes(checked.verdicts)])


class Repository:
    def __init__(self, folder):
        self.folder, self.out, self.index = folder / "repository", folder / "out", folder / "index"
        self.folder.mkdir()
        self.index.mkdir()
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        command = ["git", "-C", self.folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.run([*command, *arguments], check=True, capture_output=True, text=True).stdout.strip()

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def commit(self, files, subject="Change"):
        self.write(files)
        self.git("add", ".")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def release(self, name, version, source, requires=(), more=(), pythons=()):
        """Puts a wheel of one module on the index: for any Python, or else only for these minor versions."""
        tag = f"{'.'.join(f'cp3{minor}' for minor in pythons)}-none-any" if pythons else "py3-none-any"
        info, wheel = f"{name}-{version}.dist-info", self.index / f"{name}-{version}-{tag}.whl"
        needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
        files = {
            f"{name}.py": source,
            **dict(more),
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
            f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        }
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
        with zipfile.ZipFile(wheel, "w") as archive:
            for path, text in files.items():
                archive.writestr(path, text)
        return wheel

    def source_release(self, name, version):
        """Puts a source distribution on the index. Its build only hands over a wheel that it holds."""
        wheel = self.release(name, version, "")
        backend = (
            f"import shutil\ndef build_wheel(to, *_):\n    shutil.copy({wheel.name!r}, to)\n    return {wheel.name!r}"
        )
        project = f'project = {{ name = "{name}", version = "{version}" }}\n'
        project += 'build-system = { requires = [], build-backend = "backend", backend-path = ["."] }'
        with zipfile.ZipFile(self.index / f"{name}-{version}.zip", "w") as archive:
            for path, content in {
                "pyproject.toml": project,
                "backend.py": backend,
                wheel.name: wheel.read_bytes(),
            }.items():
                archive.writestr(f"{name}-{version}/{path}", content)
        wheel.unlink()

    def lock(self, *options):
        uv.run("lock", "--project", str(self.folder), "--python", sys.executable, *options)
        return self.folder / "uv.lock"

    def check(self, base="git:main", head=None, **options):
        checked = check(load_study(self.folder / "clfbench.toml"), base, head, **options)
        check_files.write(checked, self.out)
        return checked

    def table(self, name):
        return list(csv.DictReader(io.StringIO((self.out / name).read_text())))

"""A study's cases as asv's processes meet them. clfbench's own Python reads and splits the data, once."""

import contextlib
import gc
import io
import json
import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import ZipFile

from suite.worker.audit import digest
from suite.worker.child import in_fork, leaves_forking_safe
from suite.worker.errors import InputError
from suite.worker.metrics import Metric, column_of
from suite.worker.recipe import Recipe, import_trouble, named_modules
from suite.worker.scorers import MetricSpec, metric_named
from suite.worker.split import Split
from suite.worker.trial import Settings, Skipped
from suite.worker.work import Code, import_code, limit_threads, preload

StudySource = str | Path | dict[str, Any]
CaseKey = tuple[str, str, int, int]
EVERYWHERE = {"numpy", "pandas", "scipy", "sklearn", *sys.stdlib_module_names} - {"__main__"}
"""The packages whose classes and functions clfbench's own Python has too."""


class Skip(NotImplementedError):
    """What asv takes for a skip, when a benchmark's `setup` raises it."""


class TrackedMetric(NamedTuple):
    method: str
    unit: str


@dataclass(frozen=True)
class Listing:
    """A study's main part, as tracking/listing.py writes it into an archive beside the splits."""

    axes: list[list[Any]]
    recipes: dict[str, Recipe]
    splits: dict[CaseKey, str]
    """The archive's member that holds each case's first split."""
    skips: dict[CaseKey, str]
    mistakes: dict[str, InputError]
    """By algorithm. A mistake in one fails only its own benchmarks."""
    own_metrics: dict[str, MetricSpec]
    tracked_metrics: dict[str, TrackedMetric]
    measured_by: str
    threads: int
    folder: str


class Cases:
    """The study and its data come from the working tree, and its estimators from the commit under test."""

    def __init__(self, source: StudySource) -> None:
        self._environment = Path(os.environ["ASV_ENV_DIR"]) if "ASV_ENV_DIR" in os.environ else None
        """None under `-E existing` and pytest, which measure the working tree."""
        self._kept: list[object] = []
        self._request = self._pickled(source)
        self._archive = ZipFile(_listed(self._request))
        self.listing: Listing = self._load("listing")
        self._recipes = self.listing.recipes
        self._metrics: dict[str, Metric] = {}
        self._known: dict[tuple[str, CaseKey], Any] = {}
        if self._environment:
            _require_labelled_versions(self._environment)
            folders = list(map(str, import_folders(self._environment)))
            sys.path[:] = [*folders, *(entry for entry in sys.path if entry not in folders)]
            self._recipes = {name: replace(recipe, folder="") for name, recipe in self._recipes.items()}
        if sys.argv[1:2] == ["run_server"]:  # the process from which asv forks one for each benchmark
            self._prepare_forks()

    def _pickled(self, source: StudySource) -> bytes:
        """A study's estimators and functions stay in this process, and travel as their places in `_kept`."""

        def place(value: Any) -> tuple[int, str] | None:
            package = (getattr(value, "__module__", None) or "builtins").partition(".")[0]
            if not (hasattr(type(value), "fit") or (callable(value) and package not in EVERYWHERE)):
                return None
            self._kept.append(value)
            return len(self._kept) - 1, getattr(value, "__name__", "")

        stream = io.BytesIO()
        pickler = type("Pickler", (pickle.Pickler,), {"persistent_id": staticmethod(place)})
        pickler(stream, protocol=5).dump(source if isinstance(source, dict) else str(source))
        return stream.getvalue()

    def _load(self, member: str) -> Any:
        unpickler = type("Unpickler", (pickle.Unpickler,), {"persistent_load": self._kept.__getitem__})
        return unpickler(io.BytesIO(self._archive.read(member))).load()

    def _prepare_forks(self) -> None:
        """Does once what each of asv's processes would do, as far as that is safe before a fork.

        The user's code is imported here only if every algorithm needs it, so that it can change no other's results.
        """
        codes = {Code(frozenset(named_modules(each)), each.folder, each.saved) for each in self._recipes.values()}
        for recipe in self._recipes.values():
            if recipe.builtin and not named_modules(recipe):
                preload(recipe)
        if len(codes) == 1 and _is_safe_before_forking(import_it := partial(import_code, *codes)):
            import_it()
        limit_threads(self.listing.threads)
        gc.freeze()  # or each fork's first collection would copy the whole heap

    def metric(self, name: str) -> Metric:
        """A user's own is imported on first use, and so after asv has forked."""
        if name not in self._metrics:
            self._metrics[name] = metric_named(column_of(name), self.listing.own_metrics, self.listing.folder)
        return self._metrics[name]

    @contextlib.contextmanager
    def opened(self, case: CaseKey) -> Iterator[tuple[Recipe, Split, Settings]]:
        """The case's first trial. Raises Skip only for a case that cannot be run."""
        listing, algorithm = self.listing, case[0]
        if reason := os.environ.get("CLFBENCH_SKIP"):
            raise Skip(reason)
        if algorithm in listing.mistakes:
            raise listing.mistakes[algorithm]
        if case not in listing.splits:
            raise Skip(listing.skips.get(case, "the study has no such case, or the dataset is smaller than this"))
        recipe = self._recipes[algorithm]
        self._require_importable(algorithm, recipe)
        settings = Settings(self.metric(listing.measured_by)) if recipe.grid else Settings()
        split = self._remembered("split", case, partial(self._load, listing.splits[case]))
        limit_threads(listing.threads)
        try:
            yield recipe, split, settings
        except Skipped as skipped:
            raise Skip(str(skipped)) from None
        except NotImplementedError as error:
            raise RuntimeError("The estimator raised NotImplementedError, which asv would take for a skip.") from error

    def _require_importable(self, name: str, recipe: Recipe) -> None:
        """A commit may be older than its estimator. A library that is not installed is a failure."""
        trouble = None if recipe.saved or recipe.builtin else import_trouble(recipe)
        if trouble is None:
            return
        top, folder = trouble.absent.partition(".")[0], Path(self.listing.folder)
        ours = any((folder / root / file).exists() for root in (".", "src") for file in (top, f"{top}.py"))
        if trouble.absent and ours and self._environment:
            raise Skip(f"this commit has no {name}")
        raise InputError(f"Algorithm {name!r} cannot be built.\n{trouble.traceback}")

    def once(self, what: str, case: CaseKey, make: Callable[[], Any]) -> Any:
        """A model that is made once for all the processes of a run of asv."""
        key = digest(self._request, self._kept, what, case)
        return self._remembered(what, case, partial(_shared, key, make))

    def _remembered(self, what: str, case: CaseKey, make: Callable[[], Any]) -> Any:
        """Only the latest case's are held in memory."""
        if (what, case) not in self._known:
            self._known = {key: value for key, value in self._known.items() if key[1] == case}
            self._known[what, case] = make()
        return self._known[what, case]


_opened: dict[str, Cases] = {}


def cases_of(study: StudySource) -> Cases:
    if repr(study) not in _opened:
        _opened[repr(study)] = Cases(study)
    return _opened[repr(study)]


def import_folders(environment: Path) -> list[Path]:
    """Where a commit's modules are: first its built packages, which have their compiled extensions, then its files."""
    return [environment / "built", environment / "project", environment / "project" / "src"]


def _listed(request: bytes) -> IO[bytes]:
    """The archive of a study's cases. asv's plugin names the Python that makes it, and a folder that keeps it.

    The file has no buffer, since forks share its position.
    """
    kept = Path(os.environ["CLFBENCH_CASES"], digest(request)) if "CLFBENCH_CASES" in os.environ else None
    if kept and kept.exists():
        return kept.open("rb", buffering=0)
    archive = tempfile.NamedTemporaryFile(buffering=0, dir=kept.parent) if kept else tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    # The whole of the package that this file belongs to, which an environment holds only links into.
    whole = {"PYTHONPATH": str(Path(__file__).resolve().parents[2])}
    command = [os.environ.get("CLFBENCH_PYTHON", sys.executable), "-P", "-m", "suite.tracking.listing"]
    done = subprocess.run(command, input=request, stdout=archive, stderr=subprocess.PIPE, env=os.environ | whole)
    if done.returncode:
        raise InputError(done.stderr.decode(errors="replace").strip())
    if kept:
        with contextlib.suppress(FileExistsError):  # Another of asv's processes was quicker.
            os.link(archive.name, kept)
        return _listed(request)
    return archive


def _require_labelled_versions(environment: Path) -> None:
    def release(version: str) -> str:
        return re.sub(r"(\.0)*(\+.*)?$", "", version)

    for name, labelled in json.loads((environment / "asv-env-info.json").read_bytes())["requirements"].items():
        name = name.removeprefix("pip+")
        if labelled and release(found := metadata.version(name)) != release(labelled):
            raise RuntimeError(f"This environment does not match its label: it has {name} {found}, not {labelled}.")


def _is_safe_before_forking(action: Callable[[], object]) -> bool:
    """Tries something in a fork, where it can do no harm."""

    def probe() -> None:
        if not leaves_forking_safe(action):
            raise ChildProcessError

    return in_fork(probe) == 0


def _shared(key: str, make: Callable[[], Any]) -> Any:
    """Passes a model on to asv's later processes, in the temporary folder of benchmarks with a `setup_cache`."""
    if not ("asv_runner.run" in sys.modules and Path("cache.pickle").exists()):
        return make()
    path = Path(f"clfbench-{key}")
    with contextlib.suppress(Exception):  # Not every model can be pickled, and then each process makes its own.
        return pickle.loads(path.read_bytes())
    made = make()
    with contextlib.suppress(Exception):
        path.write_bytes(pickle.dumps(made))
    return made

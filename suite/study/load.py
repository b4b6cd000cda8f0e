"""Reading a study file, with options laid over it, and refusing its mistakes."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect
lazy from sklearn.model_selection import check_cv

from suite.datasets.spec import DatasetSpec
from suite.results.schema import MAIN
from suite.study.catalogue import DATASETS
from suite.tables.finding import find_tables
from suite.worker.errors import InputError, unknown
lazy from suite.study.metrics import toml_hint, with_own_metrics
lazy from suite.study.spec import Study, Sweep

BUILTIN = Path(__file__).parent / "builtin"
OWN_STUDY = "clfbench.toml"

Tables = dict[str, Any]
_NOT_INHERITED = {"title", "notes", "published", "params_from"}
_NOT_WRITTEN = {"file", "folder", "data", "own_metrics"}
_CHOICES = ("algorithms", "datasets")
KEYS_DEPTH = 3
"""Merging this deep reaches the keys of [algorithm.NAME], and replaces the value of each whole, as of `params`."""


def builtin_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILTIN.glob("*.toml"))}


def choose_study(given: str | None, fallback: str) -> str:
    return given or (OWN_STUDY if Path(OWN_STUDY).is_file() else fallback)


def study_around(*folders: Path) -> Study:
    """The nearest clfbench.toml in or above one of these folders, or else an empty study."""
    for folder in map(Path.resolve, folders):
        for home in (folder, *folder.parents):
            if (home / OWN_STUDY).is_file():
                return load_study(home / OWN_STUDY)
    return load_study(None)


def load_study(source: str | Path | None, full: bool = False, **overrides: Any) -> Study:
    """The study in a file, a built-in one, or with no source an empty one.

    `full` lays the study's [full] table over it. Overrides are keys of a study; None leaves one as it is.
    As an override, `splits` may also be a scikit-learn splitter or a list of (train, test) rows, for every dataset.
    """
    splitter = overrides.pop("splits") if _is_splitter(overrides.get("splits")) else None
    path = None if source is None else _find(source)
    tables = _extended(_read(path)) if path else {}
    larger = tables.pop("full", {})
    if not isinstance(larger, dict):
        raise InputError(f"{path}: full must be a table of keys, written [full].")
    if full:
        tables = _merged(tables, larger)
    folder = Path() if path is None or path.parent == BUILTIN else path.parent
    tables = {"name": path.stem if path else "study", **tables}
    tables["file"] = str(path.resolve()) if path else ""
    tables["folder"] = str(folder.resolve())
    try:
        tables = with_own_metrics(tables)
        _validate(tables, inspect.type_info(Study), "")
        given = with_own_metrics({key: value for key, value in overrides.items() if value is not None})
        _validate(given, inspect.type_info(Study), "")
        tables = _merged(tables, {"part": given.pop("part", {})})
        _validate_parts(tables.get("part", {}), given.get("params_from", tables.get("params_from", [])))
        tables = _overridden(tables, given)
    except InputError as error:
        raise InputError(f"{path.name}: {error}" if path else str(error)) from None
    inherited = {key: tables[key] for key in Sweep.__struct_fields__ if key in tables and key not in _NOT_INHERITED}
    parts = {name: _merged(inherited, part, depth=KEYS_DEPTH) for name, part in tables.get("part", {}).items()}
    study = msgspec.convert(tables | {"part": parts}, Study)
    if splitter is not None:
        _split_by(splitter, study, given)
    return study


def study_of_tables(sources: list[str], keys: Tables, **overrides: Any) -> tuple[Study, list[Path]]:
    """The study of these files and folders, and what was passed over in the folders.

    `keys` are those of [dataset.NAME], for every table. `datasets` chooses among the tables, and adds built-ins.
    """
    files, passed_over = find_tables(sources)
    if len(files) > 1 and keys.keys() & {"test", "dev"}:
        raise InputError("A test or dev file belongs to one table. For several, give each a [dataset.NAME] in a study.")
    wanted = overrides.get("datasets")
    if wanted and not files.keys() & set(wanted):
        overrides["datasets"] = [*files, *wanted]
    name = next(iter(files))
    if len(files) > 1:
        name = Path(sources[0]).resolve().name if len(sources) == 1 else "tables"
    tables = {each: {"path": str(path), **keys} for each, path in files.items()}
    return load_study(None, name=name, dataset=tables, **overrides), passed_over


def _is_splitter(splits: Any) -> bool:
    return not isinstance(splits, str) and (hasattr(splits, "split") or isinstance(splits, Iterable))


def _split_by(splitter: Any, study: Study, overrides: Tables) -> None:
    """Makes it every dataset's `folds`, in place of the file's way to split."""
    if overrides.keys() & {"repeats", "test_size"}:
        raise InputError("A splitter already says how to split, so it takes no repeats or test_size.")
    splitter, defined = check_cv(splitter), list(study.dataset)  # An iterator could be used only once.
    for sweep in (study, *study.part.values()):
        sweep.splits, sweep.repeats, sweep.test_size = None, 1, None
        sweep.datasets = sweep.datasets or defined
        for name in sweep.datasets:
            if name in DATASETS or name in defined:
                study.dataset[name] = msgspec.structs.replace(study.dataset.get(name, DatasetSpec()), folds=splitter)


def _find(source: str | Path) -> Path:
    if Path(source).is_file():
        return Path(source)
    if str(source) in builtin_studies():
        return builtin_studies()[str(source)]
    if Path(source).is_dir():
        raise InputError(
            f"{source} is a folder, not a study. If it holds tables, name their label column with --target."
        )
    if Path(source).suffix:
        raise InputError(f"There is no file {source}.")
    raise unknown("study", str(source), builtin_studies())


def _read(path: Path) -> Tables:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        if path.suffix.lower() != ".toml":
            raise InputError(f"{path} is not a study. If it is a table, name its label column with --target.") from None
        cause = "it must be saved as UTF-8" if isinstance(error, UnicodeDecodeError) else error
        raise InputError(f"{path} is not valid TOML: {cause}{toml_hint(path)}") from None


def _extended(tables: Tables) -> Tables:
    """With `extends`, the built-in study of that name under these tables. A [dataset.NAME] replaces the built-in's."""
    if (name := tables.pop("extends", None)) is None:
        return tables
    if str(name) not in builtin_studies():
        raise unknown("study to extend", name, builtin_studies())
    under = _read(builtin_studies()[name])
    return _merged(under, tables) | {"dataset": _merged(under.get("dataset", {}), tables.get("dataset", {}), depth=1)}


def _merged(under: Any, over: Any, depth: float = float("inf")) -> Any:
    """Tables merged down to a depth; anything else is replaced."""
    if not (depth and isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), value, depth - 1) for key, value in over.items()}


def _overridden(tables: Tables, overrides: Tables) -> Tables:
    """An option holds for every part. A choice of algorithms or datasets only narrows a part's own."""
    parts = {}
    for name, part in tables.get("part", {}).items():
        part = _overridden_part(part, overrides)
        if all(part.get(key) != [] for key in _CHOICES):  # A part with nothing left to run is left out.
            parts[name] = part
    return _merged(tables, overrides, depth=KEYS_DEPTH) | {"part": parts}


def _overridden_part(part: Tables, overrides: Tables) -> Tables:
    """Only the keys that the part sets itself need changing. It inherits the rest."""
    part = dict(part)
    for key in part.keys() & overrides.keys():
        if key in _CHOICES:
            part[key] = [name for name in part[key] if name in overrides[key]]
        elif key != "algorithm":
            part[key] = overrides[key]
    return part


def _validate_parts(parts: Tables, main_params_from: str | list[str]) -> None:
    if MAIN in parts:
        raise InputError(f"A part cannot be called {MAIN!r}: that is the study's top level.")
    origins = {MAIN: main_params_from} | {name: part.get("params_from", []) for name, part in parts.items()}
    searches = [name for name, origin in origins.items() if not origin]
    for origin in origins.values():
        for name in [origin] if isinstance(origin, str) else origin:
            if name not in searches:
                raise unknown("part to take parameters from", name, searches)


def _validate(value: Any, kind: inspect.Type, where: str) -> None:
    """Innermost first, so that a message can name its table and the valid choices, which msgspec's do not."""
    place = f"[{where}]: " if where else ""
    match kind, value:
        case inspect.UnionType(), _:
            for each in kind.types:
                _validate(value, each, where)
        case inspect.LiteralType(), str() if value not in kind.values:
            raise unknown(f"value of {where}", value, map(str, kind.values))
        case inspect.ListType(), list():
            for each in value:
                _validate(each, kind.item_type, where)
        case inspect.DictType(), dict():
            for key, each in value.items():
                _validate(each, kind.value_type, f"{where}.{key}")
        case inspect.StructType(), dict():
            fields = {each.name: each.type for each in kind.fields}
            for key, each in value.items():
                if key not in fields:
                    raise InputError(f"{place}{unknown('key', key, sorted(fields.keys() - _NOT_WRITTEN))}")
                _validate(each, fields[key], f"{where}.{key}".lstrip("."))
            try:
                msgspec.convert(value, kind.cls)
            except msgspec.ValidationError as error:
                problem, _, key = str(error).replace("`", "").replace(" | null", "").partition(" - at $.")
                raise InputError(f"{place}{key}: {problem}" if key else f"{place}{problem}") from None

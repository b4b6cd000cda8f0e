"""The keys of a study's [dataset.NAME]."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

LAYOUT_KEYS = ("separator", "decimal", "encoding", "header", "sheet", "dates")


class DatasetSpec(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    path: str | None = None
    source: str | None = None
    """A built-in dataset to use under this name."""
    data: Any = None
    """(X, y), in Python."""
    target: str | int | None = None
    drop: list[str | int] = []
    keep: list[str | int] = []
    """Columns to use even if they look like ids."""
    positive: str | int | bool | None = None
    group: str | int | None = None
    """A column, or a part of a key, as in name[:-1]."""
    order: str | int | None = None
    """A column, a part of a key, or "file" for the order of the rows."""
    split: Literal["safe", "random"] | None = None
    """Where a table has two readings, "safe" is the guarded one alone, and "random" the plain one."""
    folds: Any = None
    """A column that holds each row's fold, or in Python a scikit-learn splitter."""
    dev: str | None = None
    test: str | None = None
    as_published: bool = False
    """Split as a paper did: on its own test rows, if it has any, and heedless of copies and repeated subjects."""
    stand_in: bool = False
    """It stands in for a paper's data, so published scores get no verdict."""
    outliers: Annotated[float, Meta(gt=0)] | None = None
    bayes_error: Annotated[float, Meta(gt=0, lt=0.5)] | None = None
    rows: Annotated[int, Meta(ge=2)] | None = None
    """A generator's training rows and features, where the study has no `samples` or `dimensions`."""
    features: Annotated[int, Meta(ge=1)] | None = None
    dev_rows: Annotated[int, Meta(ge=1)] | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: str | int | None = None
    sheet: str | int | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.folds, str | int) and str(self.folds).isdecimal():
            raise ValueError(f"folds takes the name of a column. For {self.folds} folds, give splits instead")

    def files(self, folder: Path) -> list[Path]:
        """The training file, then any test file, then any dev file."""
        return [folder / Path(path).expanduser() for path in (self.path, self.test, self.dev) if path is not None]

    @property
    def folds_column(self) -> str | int | None:
        return self.folds if isinstance(self.folds, str | int) else None

"""The files under predictions/. Each holds the rows that finished together, and their arrays."""

import io
import json
import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from suite.results.schema import Arrays, Row
from suite.worker.errors import InputError

Finished = tuple[Row, dict[str, np.ndarray]]


def pack(finished: list[Finished]) -> bytes:
    """An .npz with one flat array per name, and `index`: JSON of each row with the shapes of its arrays."""
    index = [{"row": row, "shapes": {name: each.shape for name, each in arrays.items()}} for row, arrays in finished]
    flat: dict[str, Any] = {"index": np.frombuffer(json.dumps(index).encode(), dtype=np.uint8)}
    for name in {name for _, arrays in finished for name in arrays}:
        joined = np.concatenate([arrays[name].ravel() for _, arrays in finished if name in arrays])
        if joined.dtype.kind == "i":
            joined = joined.astype(np.min_scalar_type(-1 - joined.max()))  # the smallest signed type that holds them
        flat[name] = joined
    buffer = io.BytesIO()
    np.savez(buffer, **flat)
    return buffer.getvalue()


def paths(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted((folder / "predictions").glob("[0-9]" * 8 + ".npz"))


def _unpack(path: Path) -> dict[str, Finished] | None:
    """By key. None if the file is damaged."""
    content, found = io.BytesIO(path.read_bytes()), {}
    try:
        with np.load(content, allow_pickle=False) as shard:
            flat = {name: shard[name] for name in shard.files}
        for entry in json.loads(flat["index"].tobytes()):
            arrays = {}
            for name, shape in entry["shapes"].items():
                size = math.prod(shape)
                arrays[name], flat[name] = flat[name][:size].reshape(shape), flat[name][size:]
            found[entry["row"]["key"]] = entry["row"], arrays
    except Exception:  # noqa: BLE001  (zipfile and NumPy raise a dozen kinds of error on wrong bytes)
        return None
    return found


def saved_rows(folder: Path) -> dict[str, Row]:
    """The newest row for each key. Those in a damaged file count as never run."""
    rows = {}
    for path in paths(folder):
        for key, (row, _) in (_unpack(path) or {}).items():
            rows[key] = row
    return rows


class StoredArrays(Mapping[str, Arrays]):
    """The arrays of some rows of a run's folder, by key, read when first asked for."""

    def __init__(self, folder: Path, wanted: set[str]) -> None:
        self.folder, self.wanted = folder, wanted

    @cached_property
    def _found(self) -> dict[str, dict[str, np.ndarray]]:
        found: dict[str, dict[str, np.ndarray]] = {}
        damaged = None
        for path in paths(self.folder):
            if (shard := _unpack(path)) is None:
                damaged = path
            else:
                found |= {key: arrays for key, (_, arrays) in shard.items() if key in self.wanted}
        if damaged and len(found) < len(self.wanted):
            raise InputError(f"{damaged} is damaged. Run the study again with the same --out to redo its rows.")
        return found

    def __getitem__(self, key: str) -> Arrays:
        return self._found[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)

"""Pickles that other versions of Python, NumPy and pandas can read, which their own are not."""

import io
import pickle
import pkgutil
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, csr_matrix


@dataclass(frozen=True)
class _FunctionByName:
    """Arrives as the function that "module:name" means on the other side."""

    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self.name,)

    def __call__(self, *arguments: Any) -> Any:
        return pkgutil.resolve_name(self.name)(*arguments)


class PortablePickler(pickle.Pickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, protocol=5)

    def reducer_override(self, value: Any) -> Any:
        match value:
            case np.ndarray() if value.dtype.hasobject:
                return _FunctionByName("numpy:array"), (value.tolist(), "O")
            case np.ndarray():
                order: Any = "F" if value.flags.f_contiguous else "C"
                content = bytearray(value.tobytes(order))
                return _FunctionByName("numpy:ndarray"), (value.shape, value.dtype.str, content, 0, None, order)
            case np.generic():
                return type(value.item()), (value.item(),)
            case csr_array() | csr_matrix():
                parts = value.data, value.indices, value.indptr
                return _FunctionByName(f"scipy.sparse:{type(value).__name__}"), (parts, value.shape)
            case pd.Series() if isinstance(value.dtype, pd.CategoricalDtype):
                categories = value.cat.categories.tolist()
                return _FunctionByName("pandas:Categorical"), (value.tolist(), categories, value.cat.ordered)
            case pd.Series():
                return self.reducer_override(value.to_numpy())
            case pd.DataFrame():
                return _FunctionByName("pandas:DataFrame"), (dict(value.items()),)
        return NotImplemented


def plain(value: Any) -> bytes:
    """A pickle that builds arrays and tables through public constructors only, and holds no bytecode."""
    stream = io.BytesIO()
    PortablePickler(stream).dump(value)
    return stream.getvalue()

"""From a path to its cells. The kind of file is told by its content, not its name."""

import gzip
import io
import zlib
from dataclasses import replace
from pathlib import Path

from suite.data.reading import limits
from suite.data.reading.arff import is_arff, read_arff
from suite.data.reading.cells import Cells, from_frame
from suite.data.reading.delimited import read_delimited
from suite.data.reading.dialect import decode
from suite.data.reading.layout import Layout
from suite.errors import InputError

GZIP, PARQUET, WORKBOOKS = b"\x1f\x8b", b"PAR1\x15", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
BLOCK = 1 << 24


def read_cells(path: Path, target: str | int, layout: Layout) -> Cells:
    data = _bytes(path)
    if data.startswith(WORKBOOKS):
        from suite.data.reading.workbook import read_workbook

        return read_workbook(data, target, layout)
    if data.startswith(PARQUET):
        return replace(_read_parquet(data), decimal=layout.decimal)
    text, notes = decode(data, layout.encoding)
    del data
    try:
        cells = read_arff(text) if is_arff(text) else read_delimited(text, target, layout)
    except InputError as error:
        raise InputError("\n".join([str(error), *notes])) from None
    return replace(cells, notes=(*notes, *cells.notes))


def _bytes(path: Path) -> bytes:
    try:
        limits.check_bytes(path.stat().st_size)
        data = path.read_bytes()
        if not data.startswith(GZIP):
            return data
        unpacked = io.BytesIO()
        with gzip.open(io.BytesIO(data)) as packed:
            while block := packed.read(BLOCK):
                unpacked.write(block)
                limits.check_bytes(unpacked.tell())
        return unpacked.getvalue()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file is damaged: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _read_parquet(data: bytes) -> Cells:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError("Reading Parquet needs pyarrow. Install it with: pip install pyarrow") from None
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file is damaged: {error}") from None
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return from_frame(frame.reset_index(named) if named else frame)

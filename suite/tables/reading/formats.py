"""The formats that another library reads whole: Parquet, Stata, SAS, JSON and libsvm."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from suite.tables.reading.cells import Cells, from_frame
from suite.tables.reading.limits import check_shape
from suite.worker.errors import InputError

# A comment or a code fence above it is an error in JSON, not a title.
JSON = re.compile(r'(?:\s|(?://|```).*)*+(\[\s*[{\[]|\{\s*")')
JSON_LINES = re.compile(r"\s*\{.*\}\s*\n\s*\{")
# Comments and rows of zeros, then a label with index:value pairs.
LIBSVM = re.compile(r"(?:\s|#.*|[-+.\d]+ *\n)*+[-+]?[\d,]*\.?\d+(?:[ \t]+(?:qid|\d+):[-+.\deE]+)+[ \t]*(?:#|\n|$)")
NEEDS_PYARROW = "needs pyarrow, from the parquet extra. Install it with: pip install pyarrow"
XPORT_ZERO = 16.0**-65  # what pandas makes of a zero in a SAS transport file


@contextmanager
def _reading(format_name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # these readers fail on a damaged file with errors of any type
        raise InputError(f"The {format_name} file is damaged, or of a kind that cannot be read: {error}") from error


def read_parquet(data: bytes) -> Cells:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(f"Reading Parquet {NEEDS_PYARROW}") from None
    with _reading("Parquet"):
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas()
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return from_frame(frame.reset_index(named) if named else frame)


def read_stata(data: bytes) -> Cells:
    with _reading("Stata"):
        frame = pd.read_stata(io.BytesIO(data))
    # A measurement may have a word for just a value or two, such as "refused". It does not become categories for that.
    labelled = frame.select_dtypes("category")
    partly = [name for name in labelled if labelled[name].cat.categories.inferred_type != "string"]
    return from_frame(frame.astype(dict.fromkeys(partly, object)))


def read_sas(data: bytes) -> Cells:
    with _reading("SAS"):
        frame = pd.read_sas(
            io.BytesIO(data), format="xport" if data.startswith(b"HEADER") else "sas7bdat", encoding=None
        )
    return from_frame(frame.replace(XPORT_ZERO, 0.0))


def read_json(text: str) -> Cells:
    """A list of records, an object around one such list, or a record on each line. Nested keys are joined by points."""
    if JSON_LINES.match(text):
        # As one list in which every record keeps its line, so that an error names the right one.
        text = "[" + re.sub(r"\}(?=[ \t]*\n\s*\{)", "},", text) + "]"
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"Line {error.lineno} is not valid JSON: {error.msg}.") from None
    tables = list(filter(_is_records, content.values() if isinstance(content, dict) else [content]))
    if len(tables) != 1:
        raise InputError('The JSON is not a table: it needs one list of records, such as [{"x": 1, "label": "a"}].')
    return replace(from_frame(pd.json_normalize(tables[0])), unit="record")


def _is_records(content: object) -> bool:
    return isinstance(content, list) and bool(content) and all(isinstance(record, dict) for record in content)


def read_libsvm(text: str) -> Cells:
    """The labels as the first column, then a column for each index that occurs."""
    from sklearn.datasets import load_svmlight_file

    with _reading("libsvm"):
        matrix, labels = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    used = np.unique(matrix.indices)
    check_shape(len(labels), len(used))
    frame = pd.DataFrame(matrix[:, used].toarray(), columns=used).add_prefix("x")
    frame.insert(0, "label", labels)
    return replace(from_frame(frame), sparse=True)

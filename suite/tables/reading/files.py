"""From a path to its cells. The format is told by the file's content, not its name."""

import re
from dataclasses import replace
from pathlib import Path

from suite.tables.reading import formats
from suite.tables.reading.archives import ZIP, read_bytes
from suite.tables.reading.arff import ARFF, read_arff
from suite.tables.reading.cells import Cells
from suite.tables.reading.delimited import read_delimited
from suite.tables.reading.encoding import decode
from suite.tables.reading.layout import Layout
from suite.tables.reading.workbook import read_workbook
from suite.worker.errors import InputError

WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
BINARY_READERS = {
    rb"PAR1\x15": formats.read_parquet,
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00": formats.read_stata,
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": formats.read_sas,
}
# chardet names other binary formats, such as images and archives, by their media type.
NOT_READ = {
    rb"\$FL[23]@": "an SPSS file",
    rb"RD[AX]\d\n|X\n\x00\x00\x00": "an R data file",
    rb"MATLAB \d\.\d MAT": "a MATLAB file",
    rb"\x89HDF\r\n": "an HDF5 file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"ARROW1\x00|FEA1\x00": "a Feather (Arrow) file",
    rb"Obj\x01": "an Avro file",
    rb"ORC[\x00-\x08\x11]|ORC\n[\x00-\x1f]": "an ORC file",
    rb"SQLite format 3": "an SQLite database",
    rb"%PDF-": "a PDF document",
    rb"version \S+git-lfs": "a Git LFS pointer to a file that was not downloaded",
    rb"(?i)\W*<(!doctype html|html|table)[\s>]": "an HTML page",
    rb"\W*<\?xml": "an XML document",
}


def read_cells(path: Path, target: str | int, layout: Layout) -> Cells:
    data = read_bytes(path)
    if data.startswith(WORKBOOKS):
        return read_workbook(data, target, layout)
    for signature, read in BINARY_READERS.items():
        if re.match(signature, data):
            return replace(read(data), decimal=layout.decimal)
    for signature, name in NOT_READ.items():
        if re.match(signature, data[:1024]):
            raise InputError(f"The file is {name}, which cannot be read as a table. Save the table as CSV.")
    text, notes = decode(data, layout.encoding)
    del data
    try:
        cells = _read_text(text, target, layout)
    except InputError as error:
        raise InputError("\n".join([str(error), *notes])) from None
    return replace(cells, notes=(*notes, *cells.notes))


def _read_text(text: str, target: str | int, layout: Layout) -> Cells:
    if ARFF.match(text):
        return read_arff(text)
    if formats.JSON.match(text):
        return replace(formats.read_json(text), decimal=layout.decimal)
    if layout.separator is None and formats.LIBSVM.match(text):
        return formats.read_libsvm(text)
    return read_delimited(text, target, layout)

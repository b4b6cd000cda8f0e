"""From a path to its cells: unpacking, decoding, and telling the format by the file's content, not its name."""

import bz2
import gzip
import io
import lzma
import posixpath
import re
import tarfile
import zipfile
from collections.abc import Callable
from compression import zstd
from dataclasses import replace
from itertools import filterfalse, islice
from pathlib import Path
from typing import IO

lazy import chardet

from suite.tables.reading.arff import ARFF, read_arff
from suite.tables.reading.cells import Cells, Layout, check_bytes
from suite.tables.reading.delimited import read_delimited
from suite.tables.reading.formats import (
    LIBSVM,
    read_libsvm,
    read_parquet,
    read_sas,
    read_stata,
    read_workbook,
)
from suite.tables.reading.records import JSON, read_json
from suite.worker.errors import InputError

ZIP = b"PK\x03\x04"
TAR = re.compile(rb".{257}ustar(\x0000|  \x00)", re.DOTALL)
COMPRESSIONS: dict[bytes, Callable] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,
}
MOST_LAYERS = 3  # as of a table.csv.gz in a tar.gz
WORKBOOK_PART = re.compile(r"xl/|mimetype$")
NOT_DATA = re.compile(r"(^|/)(\.|__MACOSX/|readme|licen[cs]e|index$)|\.(md|names|pdf|html?)$", re.IGNORECASE)
BLOCK = 1 << 24

UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
# Left to rank every code page, chardet gives a table with a few accents to rare ones. cp1250 would claim the £.
CODE_PAGES = ["cp1252", "cp1251", "cp1254", "gb18030", "big5", "cp932", "cp949"]
SAMPLE_LINES = 2000

WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
BINARY_READERS = {
    rb"PAR1\x15": read_parquet,
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00": read_stata,
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": read_sas,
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
    data = _read_bytes(path)
    if data.startswith(WORKBOOKS):
        return read_workbook(data, target, layout)
    for signature, read in BINARY_READERS.items():
        if re.match(signature, data):
            return replace(read(data), decimal=layout.decimal)
    for signature, name in NOT_READ.items():
        if re.match(signature, data[:1024]):
            raise InputError(f"The file is {name}, which cannot be read as a table. Save the table as CSV.")
    text, notes = _decode(data, layout.encoding)
    del data
    try:
        cells = _read_text(text, target, layout)
    except InputError as error:
        raise InputError("\n".join([str(error), *notes])) from None
    return replace(cells, notes=(*notes, *cells.notes))


def _read_text(text: str, target: str | int, layout: Layout) -> Cells:
    if ARFF.match(text):
        return read_arff(text)
    if JSON.match(text):
        return replace(read_json(text, target), decimal=layout.decimal)
    if layout.separator is None and LIBSVM.match(text):
        return read_libsvm(text)
    return read_delimited(text, target, layout)


def _read_bytes(path: Path) -> bytes:
    try:
        check_bytes(path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        for _ in range(MOST_LAYERS):
            data = _unpacked(data)
    except InputError:
        raise
    except Exception as error:  # each format fails on a damaged file with errors of several types
        cause = str(error).partition("\n")[0].rstrip(":.") or type(error).__name__
        raise InputError(f"The compressed file or workbook is damaged or locked: {cause}.") from error
    return data


def _unpacked(data: bytes) -> bytes:
    """What is inside one layer of compression, or the one table in an archive. Any other data stays as it is."""
    if data.startswith(ZIP):
        with zipfile.ZipFile(io.BytesIO(data)) as zipped:
            check_bytes(sum(member.file_size for member in zipped.infolist()))
            if any(map(WORKBOOK_PART.match, zipped.namelist())):  # a workbook is a zip too
                return data
            names = [member.filename for member in zipped.infolist() if not member.is_dir()]
            return _within_limit(zipped.open(_the_table(names)))
    if TAR.match(data):
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as tarred:
            files = {member.name: member for member in tarred if member.isfile()}
            file = tarred.extractfile(files[_the_table(list(files))])
            assert file is not None
            return _within_limit(file)
    for signature, open_packed in COMPRESSIONS.items():
        if re.match(signature, data):
            return _within_limit(open_packed(io.BytesIO(data)))
    return data


def _within_limit(packed: IO[bytes]) -> bytes:
    unpacked = io.BytesIO()
    with packed:
        while block := packed.read(BLOCK):
            unpacked.write(block)
            check_bytes(unpacked.tell())
    return unpacked.getvalue()


def _the_table(files: list[str]) -> str:
    tables = [name for name in files if not NOT_DATA.search(posixpath.normpath(name))]
    if len(tables) != 1:
        held = ", ".join((tables or files)[:10]) or "no file"
        raise InputError(f"The archive must hold one table, but it holds {held}. Unpack it and name one.")
    return tables[0]


def _decode(data: bytes, encoding: str | None) -> tuple[str, tuple[str, ...]]:
    """The text, with plain line ends, and a note if its encoding was a guess."""
    notes = []
    if encoding is None:
        sample = _sample(data)
        found = chardet.detect(
            sample, max_bytes=len(sample), include_encodings=UNICODE + CODE_PAGES, compat_names=False
        )
        encoding = found["encoding"]
        if encoding is None:
            raise InputError(f"The file is not a table: it holds {found['mime_type']}. If it is text, give --encoding.")
        if encoding not in UNICODE:
            notes.append(
                f"The file is not UTF-8, so it was read as {encoding}. If letters look wrong, give --encoding."
            )
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        if error.end == len(data):
            raise InputError(
                f"The file is cut off inside a character on line {line}, or is not {encoding} text. "
                "Remove that line, or give another --encoding."
            ) from None
        raise InputError(f"Line {line} is not {encoding} text. Give another --encoding.") from None
    text = text.removeprefix("\ufeff").removesuffix("\x1a").replace("\0", "")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True), tuple(notes)


def _sample(data: bytes) -> bytes:
    """The cells that are not ASCII, as a sentence. chardet knows prose, and a table's digits drown out its words."""
    if b"\0" in data[:1024]:  # UTF-16, UTF-32 and binary formats cannot be cut at single bytes
        return data
    lines = [] if data.isascii() else islice(filterfalse(bytes.isascii, io.BytesIO(data)), SAMPLE_LINES)
    cells = dict.fromkeys(cell for cell in re.split(rb'[,;"\t\r\n]', b"".join(lines)) if not cell.isascii())
    # An English word tips a lone sign, such as that of the pound, towards Western Europe.
    return b" ".join([b"the", *cells])

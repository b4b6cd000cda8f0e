"""The bytes of a file, unpacked if it is compressed or a zip of one table."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from suite.tables.reading.limits import check_bytes
from suite.worker.errors import InputError

ZIP = b"PK\x03\x04"
COMPRESSIONS: dict[bytes, Callable] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY&SY": bz2.open, rb"\xfd7zXZ": lzma.open}
WORKBOOK_PART = re.compile(r"xl/|mimetype$")
NOT_DATA = re.compile(r"/$|(^|/)(\.|__MACOSX/|readme|licen[cs]e|index$)|\.(md|names|pdf|html?)$", re.IGNORECASE)
BLOCK = 1 << 24


def read_bytes(path: Path) -> bytes:
    try:
        check_bytes(path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        return _decompressed(_unzipped(data) if data.startswith(ZIP) else data)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"The compressed file or workbook is damaged or locked: {error}.") from None


def _decompressed(data: bytes) -> bytes:
    for signature, open_packed in COMPRESSIONS.items():
        if re.match(signature, data):
            unpacked = io.BytesIO()
            with open_packed(io.BytesIO(data)) as packed:
                while block := packed.read(BLOCK):
                    unpacked.write(block)
                    check_bytes(unpacked.tell())
            return unpacked.getvalue()
    return data


def _unzipped(data: bytes) -> bytes:
    """The one data file in a zip. A workbook is a zip too, and stays as it is."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
        if any(map(WORKBOOK_PART.match, archive.namelist())):
            return data
        names = [name for name in archive.namelist() if not NOT_DATA.search(name)]
        if len(names) != 1:
            held = ", ".join((names or archive.namelist())[:10])
            raise InputError(f"The zip file must hold one table, but it holds {held}. Unpack it and name one.")
        return archive.read(names[0])

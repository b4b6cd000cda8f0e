"""Bytes as text, in the encoding that chardet finds."""

import io
import re
from itertools import filterfalse, islice

import chardet

from suite.worker.errors import InputError

UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
# Left to rank every code page, chardet gives a table with a few accents to rare ones. cp1250 would claim the £.
CODE_PAGES = ["cp1252", "cp1251", "cp1254", "gb18030", "big5", "cp932", "cp949"]
SAMPLE_LINES = 2000


def decode(data: bytes, encoding: str | None) -> tuple[str, tuple[str, ...]]:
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

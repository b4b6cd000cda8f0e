"""Users' text, made to stay text in Markdown, pages and file names."""

import re

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
# An underscore inside a word starts no emphasis, and names such as naive_bayes should read well unrendered.
_MARKDOWN = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?![\d.])")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)]( |$))")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def one_line(text: str) -> str:
    """Line breaks and control characters as spaces."""
    return _UNPRINTABLE.sub(" ", text)


def printable(text: str) -> str:
    """Control characters as spaces, but for line breaks."""
    return "\n".join(map(one_line, text.split("\n")))


def markdown(text: str) -> str:
    """For a paragraph, a heading or a table's cell."""
    escaped = _MARKDOWN.sub(r"\\\g<0>", one_line(text).strip()).translate(_ENTITIES)
    return _LIST_NUMBER.sub(r"\g<0>\\", escaped)


def shortened(text: str, most: int) -> str:
    """One line of at most `most` characters. The middle goes, since names often differ only at the end."""
    text = one_line(text)
    tail = (most - 1) // 3
    return text if len(text) <= most else f"{text[: most - 1 - tail]}…{text[len(text) - tail :]}"


def slug(text: str) -> str:
    """For a file's name or an anchor. Different texts may share one."""
    return re.sub(r"[^a-z0-9_]+", "-", text.lower())[:80].strip("-") or "x"

"""Class names, which are always text, as the values that a user's own code has for them."""

import re
from collections.abc import Sequence
from typing import Any

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)


def typed_labels(classes: Sequence[str]) -> list[Any]:
    """Booleans or numbers if all the names are, as pandas reads them. Text if that would merge two, as 01 and 1."""
    if set(classes) == {"False", "True"}:
        return [name == "True" for name in classes]
    if not all(NUMBER.fullmatch(name) for name in classes):
        return list(classes)
    numbers = [int(name) if name.lstrip("-").isdecimal() else float(name) for name in classes]
    return numbers if len(set(numbers)) == len(classes) else list(classes)

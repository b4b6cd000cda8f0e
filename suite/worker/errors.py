"""The error for a mistake in what the user gave us."""

from collections.abc import Iterable
from difflib import get_close_matches

MOST_CHOICES_SHOWN = 40


class InputError(ValueError):
    """Bad input. The message names the cause; the command line prints it and exits with 2."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among the choices, with the nearest ones first."""
    valid = list(choices)
    folded = {choice.casefold(): choice for choice in valid}
    near = [repr(folded[match]) for match in get_close_matches(str(name).casefold(), folded)]
    hint = f" Did you mean {' or '.join(near)}?" if near else ""
    more = ", ..." if len(valid) > MOST_CHOICES_SHOWN else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(valid[:MOST_CHOICES_SHOWN])}{more}")

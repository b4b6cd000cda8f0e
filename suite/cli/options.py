"""Declaring and parsing options."""

from pathlib import Path
from typing import Annotated, Any

import typer

from suite.worker.errors import InputError

STUDY_HELP = "A TOML file or a built-in study's name. Without one, ./clfbench.toml, else"
SIDE_HELP = "git:REF, requirements, a requirements or lock file, python:PATH, a run's folder or a baseline."


def option(metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False, **more)


Text = str | None
Out = Annotated[Path | None, option("DIR", "Where to write (a folder under reports/).")]


def names(text: Text) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def numbers(text: Text, flag: str) -> list[int] | None:
    try:
        return None if text is None else [int(each) for each in names(text) or []]
    except ValueError:
        raise InputError(f"{flag} takes whole numbers with commas between them, not {text!r}.") from None

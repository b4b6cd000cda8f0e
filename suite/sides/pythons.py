"""Which Python a side gets: the newest that it allows, that has wheels for its libraries, and that uv can find."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from packaging.version import Version

from suite.sides import uv
from suite.sides.cache import cached, temporary
from suite.sides.libraries import Order, must_install, try_out
from suite.sides.needs import RUNNING, without_logins
from suite.sides.verify import allows
from suite.worker.errors import InputError

OLDEST = "3.11"
"""What suite/worker/ needs."""
EVERY = [f"3.{minor}" for minor in range(sys.version_info.minor, 7, -1)]
"""Newest first. Those before OLDEST are asked about only to learn whether a library has wheels at all."""
USABLE = EVERY[: EVERY.index(OLDEST) + 1]


@dataclass(frozen=True)
class Request:
    """What one side wants of a Python."""

    label: str
    order_on: Callable[[str], Order]
    """Its libraries, which may depend on the Python."""


@dataclass(frozen=True)
class Choice:
    python: str
    from_source: frozenset[str] = frozenset()
    """The libraries that have a wheel for no Python."""


@cache
def interpreter(python: str) -> str:
    """Its path, or nothing unless uv finds or fetches it. A download gets one try, since another Python may do."""
    if python == RUNNING:
        return sys.executable
    folder = temporary()
    try:
        uv.run("venv", "--no-project", "--python", python, str(folder), UV_HTTP_RETRIES="0")
    except InputError:
        return ""
    return str((folder / "bin" / "python").resolve())


def version_of(python: str) -> str:
    """The version of a Python that may be named in another way, as by its path. Empty if it does not say."""
    if python in EVERY:
        return python
    command = [interpreter(python) or python, "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]
    try:
        return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout.strip()
    except OSError as error:
        raise InputError(f"The Python {python} could not start: {error.strerror}.") from None


def choose(requests: Sequence[Request], preferred: Iterable[str] = ()) -> list[Choice]:
    """One Python for all, wherever one serves all. Raises InputError if a side can have none."""
    sides = [_Candidates(each) for each in requests]
    newest_first = sorted({*side.allowed for side in sides}, key=Version, reverse=True)
    order = [*preferred, *newest_first]
    for python in order:
        allowed = all(python in side.allowed for side in sides)
        if allowed and all(side.can_use(python) for side in sides) and interpreter(python):
            return [Choice(python, side.from_source) for side in sides]
    return [side.first_of(order) for side in sides]


def order_for(request: Request) -> Order:
    """A side's libraries, on the best Python for it alone."""
    [choice] = choose([request])
    return replace(request.order_on(choice.python), from_source=choice.from_source)


class _Candidates:
    """The Pythons that one side could have. The index is asked about each only when that is needed."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.from_source: frozenset[str] = frozenset()
        self._lacking: dict[str, frozenset[str] | uv.NoSolution] = {}
        self._specifiers = request.order_on(RUNNING).needs.pythons
        named = re.findall(r"==(3\.\d+(?:\.\d+(?![.\d]))?)", " ".join(text for text, _ in self._specifiers))
        self.allowed = self._allowed([*named, *USABLE])
        if not self.allowed:
            raise self._refusal(
                f"needs {self._asked()}, but a side runs on one Python, {OLDEST} or later. "
                f"To choose it yourself, add python=={OLDEST} to the side."
            )
        # A library is built from source only if no Python has a wheel for it. Its dependencies may be the same.
        while not any(map(self.can_use, self.allowed)):
            answers = [each for python in EVERY if isinstance(each := self.lacking(python), frozenset)]
            if not answers or not (everywhere := frozenset.intersection(*answers) - self.from_source):
                raise self._why_none()
            self.from_source |= everywhere
            self._lacking.clear()

    def _allowed(self, pythons: list[str]) -> list[str]:
        """A patch release that was asked for is not replaced by another."""
        fitting = [each for each in dict.fromkeys(pythons) if all(allows(text, each) for text, _ in self._specifiers)]
        fitting = [each for each in fitting if allows(f">={OLDEST}", each)]
        return [each for each in fitting if each.count(".") == 2] or fitting

    def _asked(self) -> str:
        return " and ".join(f"Python {text} (from {file})" for text, file in dict.fromkeys(self._specifiers))

    def _refusal(self, problem: str) -> InputError:
        return InputError(f"The side {self.request.label} {problem}")

    def lacking(self, python: str) -> frozenset[str] | uv.NoSolution:
        """The libraries without a wheel for a Python, or why it would not do even if they had."""
        if python not in self._lacking:
            try:
                order = replace(self.request.order_on(python), from_source=self.from_source)
                self._lacking[python] = _lacking_wheels(order)
            except uv.NoSolution as error:
                self._lacking[python] = error
        return self._lacking[python]

    def can_use(self, python: str) -> bool:
        return self.lacking(python) == frozenset()

    def first_of(self, order: list[str]) -> Choice:
        for python in order:
            if python in self.allowed and self.can_use(python) and interpreter(python):
                return Choice(python, self.from_source)
        suitable = [python for python in self.allowed if self.can_use(python)]
        raise self._refusal(
            f"needs Python {' or '.join(suitable)}, which uv could neither find nor download. "
            f"Put python{suitable[0]} on your PATH, or run `uv python install {suitable[0]}`."
        )

    def _why_none(self) -> InputError:
        python, lacking = self.allowed[0], self.lacking(self.allowed[0])
        if isinstance(lacking, uv.NoSolution):
            return uv.NoSolution(f"The side {self.request.label} could not be built.\n{lacking}")
        needs = self.request.order_on(python).needs
        pins = {name: needs.pins.get(name, name).split(" --")[0] for name in sorted(lacking)}
        named = ", ".join(f"{pin} ({needs.files[name]})" if name in needs.files else pin for name, pin in pins.items())
        problem = f"has no wheel of {without_logins(named)} for Python {python}."
        if self._specifiers:
            problem += f" It asks for {self._asked()}."
        others = [each for each in EVERY if self.can_use(each)]
        if usable := [each for each in others if each in USABLE]:
            return self._refusal(f"{problem} Python {' or '.join(usable)} has wheels: add python=={usable[0]} to it.")
        if others:
            return self._refusal(f"{problem} Python {others[0]} has wheels, but a side needs {OLDEST} or later.")
        return self._refusal(f"{problem} No one Python has wheels for all its libraries.")


def _lacking_wheels(order: Order) -> frozenset[str]:
    """The answer is kept, so that a cached side needs no network."""
    if not must_install(order):
        return frozenset()

    def ask(folder: Path) -> None:
        lacking: set[str] = set()
        while True:
            try:
                try_out(order, leaving_out=lacking)
                break
            except uv.NoSolution as error:
                if not uv.lacking_wheels(error) - lacking:
                    raise
                lacking |= uv.lacking_wheels(error)
        (folder / "lacking.json").write_text(json.dumps(sorted(lacking)))

    indexes = sorted((name, value) for name, value in os.environ.items() if re.match(r"UV_.*(INDEX|LINKS)", name))
    return frozenset(json.loads((cached(("wheels", order.key, indexes), ask) / "lacking.json").read_bytes()))

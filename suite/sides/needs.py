"""What a side asks for: its libraries, where they come from, and the Pythons that it may run on."""

import re
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

type Table = dict[str, Any]

RUNNING = "{}.{}".format(*sys.version_info)
"""A Python is named by its version, like this one."""
_LOGIN = re.compile(r"(?<=://)(?!git@)(?:[^\s/]*|[^\s/:]+:(?!\d+/)\S*)@")
"""All before the host, since a token may stand in the user's place. A password may hold a stray @ or /."""


@dataclass(frozen=True)
class Needs:
    """What to install on one Python, and from where. Its addresses may hold passwords."""

    required: tuple[str, ...] = ()
    """Requirements to install."""
    pins: Mapping[str, str] = field(default_factory=dict)
    """By package, the exact version or address that it must have if it is installed, as a requirement."""
    overrides: tuple[str, ...] = ()
    """Requirements that hold whatever other packages ask for."""
    options: tuple[str, ...] = ()
    """The lines of requirements files that are options, for uv to read."""
    settings: Table = field(default_factory=dict)
    """A [tool.uv] table, for uv to read."""
    indexes: Mapping[str, Table] = field(default_factory=dict)
    """By package, the only index that it may come from, as a [[tool.uv.index]] table."""
    local: tuple[str, ...] = ()
    """The paths of projects and wheels, each with any [extras]."""
    pythons: tuple[tuple[str, str], ...] = ()
    """Specifiers that the Python must meet, each with the file that it is from."""
    files: Mapping[str, str] = field(default_factory=dict)
    """By package, the file that asks for it."""
    before: str = ""
    """A time. If there is one, an unpinned library gets the release that was the newest then."""

    def __or__(self, other: Needs) -> Needs:
        """Both. Where both pin a package or have a setting, the first counts."""
        return Needs(
            required=tuple(dict.fromkeys(self.required + other.required)),
            pins={**other.pins, **self.pins},
            overrides=tuple(dict.fromkeys(self.overrides + other.overrides)),
            options=tuple(dict.fromkeys(self.options + other.options)),
            settings=other.settings | self.settings,
            indexes={**other.indexes, **self.indexes},
            local=tuple(dict.fromkeys(self.local + other.local)),
            pythons=self.pythons + other.pythons,
            files={**other.files, **self.files},
            before=self.before or other.before,
        )

    def over(self, other: Needs) -> Needs:
        """Both, except that these pins replace any version that the other asks for."""
        return self | other.at_any_version(self.pins.keys())

    def at_any_version(self, names: Collection[str]) -> Needs:
        return replace(
            self,
            required=tuple(_bare(parse(line)) if name_of(line) in names else line for line in self.required),
            pins={name: line for name, line in self.pins.items() if name not in names},
            overrides=tuple(line for line in self.overrides if name_of(line) not in names),
            files={name: file for name, file in self.files.items() if name not in names},
        )

    def without(self, names: Collection[str]) -> Needs:
        required = tuple(line for line in self.required if name_of(line) not in names)
        return replace(self.at_any_version(names), required=required)

    @property
    def lines(self) -> set[str]:
        return {*self.required, *self.pins.values(), *self.overrides}


def without_logins(text: str) -> str:
    """The text, as it may be shown or stored."""
    return _LOGIN.sub("****@", text)


def in_full(python: str) -> str:
    """A Python's version with its patch number, which is taken to be a late one if it is not given."""
    return python if python.count(".") == 2 else f"{python}.99"


def holds(marker: object, python: str, extras: Iterable[str] = ()) -> bool:
    """Whether an environment marker, if there is one, is true of a Python on this system."""
    if not marker:
        return True
    full = in_full(python)
    facts = {"python_version": full.rpartition(".")[0], "python_full_version": full, "implementation_version": full}
    return any(Marker(str(marker)).evaluate(facts | {"extra": extra}) for extra in ("", *extras))


def parse(line: str) -> Requirement:
    """A line's requirement, without the options that may follow it, such as --hash."""
    return Requirement(re.split(r"\s--", line)[0])


def name_of(line: str) -> str:
    return canonicalize_name(parse(line).name)


def is_exact(requirement: Requirement) -> bool:
    clauses = (clause for clause in requirement.specifier if clause.operator in ("==", "==="))
    return bool(requirement.url) or any("*" not in clause.version for clause in clauses)


def _bare(requirement: Requirement) -> str:
    """Its name and extras, without a version."""
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    return canonicalize_name(requirement.name) + extras


def of_lines(lines: Iterable[str], python: str = RUNNING, extras: Iterable[str] = ()) -> Needs:
    """The requirements that apply to a Python on this system. An exact one is a pin too."""
    required, pins = [], {}
    for line in lines:
        requirement = parse(line)
        if not holds(requirement.marker, python, extras):
            continue
        if is_exact(requirement):
            version = f" @ {requirement.url}" if requirement.url else str(requirement.specifier)
            pins[name_of(line)] = name_of(line) + version + "".join(re.findall(r"\s--hash[= ]\S+", line))
            required.append(_bare(requirement))
        else:
            required.append(_bare(requirement) + str(requirement.specifier))
    return Needs(tuple(required), pins)


def of_versions(versions: Mapping[str, str]) -> Needs:
    return of_lines(f"{name}=={version}" for name, version in versions.items())


def only_pins(needs: Needs) -> Needs:
    """Sets the versions of the packages, and where they come from, without asking for any to be installed."""
    return replace(needs, required=(), local=())

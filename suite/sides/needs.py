"""The libraries that a side asks for, and reading them from requirements."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from suite.worker.errors import InputError

_COMMENT = re.compile(r"(^|\s)#.*")
_OPTION = re.compile(r"(--[a-z-]+|-[a-z])[\s=]*(.*)")
_ARCHIVES = (".whl", ".zip", ".tar.gz")


@dataclass(frozen=True)
class Needs:
    """What to install, and from where."""

    required: tuple[str, ...] = ()
    """Requirements to install."""
    pins: Mapping[str, str] = field(default_factory=dict)
    """By package, the exact version or address that it must have if it is installed, as a requirement."""
    overrides: tuple[str, ...] = ()
    """Requirements that hold whatever other packages ask for."""
    options: tuple[str, ...] = ()
    """Lines of a requirements file that say where packages come from."""
    local: tuple[str, ...] = ()
    """Projects and wheels that are known only by their paths or addresses, each with any [extras]."""

    def __or__(self, other: Needs) -> Needs:
        """Both. Where both pin a package, the first counts."""
        return Needs(
            required=tuple(dict.fromkeys(self.required + other.required)),
            pins={**other.pins, **self.pins},
            overrides=tuple(dict.fromkeys(self.overrides + other.overrides)),
            options=tuple(dict.fromkeys(self.options + other.options)),
            local=tuple(dict.fromkeys(self.local + other.local)),
        )

    def over(self, other: Needs) -> Needs:
        """Both, except that these pins replace any version that the other asks for."""
        required = tuple(_bare(parse(line)) if name_of(line) in self.pins else line for line in other.required)
        overrides = tuple(line for line in other.overrides if name_of(line) not in self.pins)
        return self | replace(other, required=required, overrides=overrides)

    @property
    def lines(self) -> set[str]:
        return {*self.required, *self.pins.values(), *self.overrides}


def parse(line: str) -> Requirement:
    """A line's requirement, without the options that may follow it, such as --hash."""
    return Requirement(re.split(r"\s--", line)[0])


def name_of(line: str) -> str:
    return canonicalize_name(parse(line).name)


def is_exact(requirement: Requirement) -> bool:
    clauses = (clause for clause in requirement.specifier if clause.operator in ("==", "==="))
    return bool(requirement.url) or any("*" not in clause.version for clause in clauses)


def applies(requirement: Requirement, extras: Iterable[str] = ()) -> bool:
    marker = requirement.marker
    return marker is None or any(marker.evaluate({"extra": extra}) for extra in ("", *extras))


def _bare(requirement: Requirement) -> str:
    """Its name and extras, without a version."""
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    return canonicalize_name(requirement.name) + extras


def of_lines(lines: Iterable[str], extras: Iterable[str] = ()) -> Needs:
    """The requirements that apply to this Python and system. An exact one is a pin too."""
    required, pins = [], {}
    for line in lines:
        requirement = parse(line)
        if not applies(requirement, extras):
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


def read_requirements(path: Path, within: frozenset[Path] = frozenset()) -> Needs:
    """A requirements file, with those that it includes. `within` holds the files that are including it."""
    if path.resolve() in within:
        return Needs()
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    # PowerShell's `pip freeze > requirements.txt` writes UTF-16.
    text = content.decode(json.detect_encoding(content), errors="replace")
    needs = Needs()
    for line in re.sub(r"\\\r?\n", " ", text).splitlines():
        if line := _COMMENT.sub("", line).strip():
            needs |= _of_line(line, path, within | {path.resolve()})
    return needs


def _of_line(line: str, path: Path, within: frozenset[Path]) -> Needs:
    found = _OPTION.fullmatch(line)
    option, value = found.groups() if found else ("", line)
    beside = path.parent.resolve() / value.strip("\"'")
    if option in ("-r", "--requirement"):
        return read_requirements(beside, within)
    if option in ("-c", "--constraint"):
        return Needs(pins=read_requirements(beside, within).pins)
    if option in ("-f", "--find-links") and beside.exists():
        return Needs(options=(f"--find-links {beside.as_uri()}",))
    if option not in ("", "-e", "--editable"):
        return Needs(options=(line,))
    if "://" not in value and (value.startswith(".") or "/" in value or value.endswith(_ARCHIVES)):
        return Needs(local=(str(beside),))
    if egg := re.fullmatch(r"(\S+://\S+?)#egg=([\w.-]+)\S*", value):
        value = f"{egg[2]} @ {egg[1]}"
    elif re.fullmatch(r"[a-z+]+://\S+", value):
        return Needs(local=(value,))
    try:
        return of_lines([value])
    except InvalidRequirement:
        raise InputError(f"{path} has a line that is not a requirement: {line[:80]!r}.") from None

"""What the two sides of a check really ran: their libraries and their estimators' files."""

from pathlib import Path

from suite.runner.on_side import SideRunner
from suite.sides.needs import name_of

ALWAYS_SHOWN = ["python", "scikit-learn", "numpy", "scipy"]


def ingredients(base: dict[str, str], head: dict[str, str], live: list[SideRunner]) -> dict[str, tuple[str, str]]:
    """The main libraries, any others that differ and were imported, and the estimators' files.

    `base` and `head` hold each side's versions. `live` has the runners of the sides that are not stored.
    """
    shared = base.keys() & head.keys()
    names = [name for name in ALWAYS_SHOWN if name in shared]
    names += [name for name in sorted(shared) if base[name] != head[name] and (not live or _imported(name, live))]
    names += [name for name in _asked_to_differ(live) if _imported(name, live)]
    found = {name: (base.get(name, "none"), head.get(name, "none")) for name in names}
    if len(live) == 2:
        old, new = map(_sources, live)
        found |= {f"the source of {name}": (old[name], new[name]) for name in sorted(old.keys() & new.keys())}
    return found


def unused(live: list[SideRunner]) -> list[str]:
    """What the sides were asked to differ in, and neither imported."""
    libraries = [name for name in _asked_to_differ(live) if not _imported(name, live)]
    has_commit = any(runner.side.spec.commit for runner in live)
    if has_commit and not any(map(_used_repository, live)):
        return ["this repository's code", *libraries]
    return libraries


def not_followed(live: list[SideRunner]) -> list[str]:
    """The files in which two commits differ, and whose difference the sides do not have."""
    described = [runner.side.project.not_followed() for runner in live if runner.side.project]
    if len(described) < 2:
        return []
    base, head = described
    names = sorted(name for name in base | head if base.get(name) != head.get(name))
    followed = ".python-version" if live[0].side.python != live[1].side.python else None
    return [name for name in names if Path(name).name != followed]


def dated(live: dict[str, SideRunner]) -> dict[str, str]:
    return {role: runner.side.needs.before[:10] for role, runner in live.items() if runner.side.needs.before}


def _used_repository(runner: SideRunner) -> bool:
    project = runner.side.project
    if project is None:
        return False
    folders = str(project.root), str(project.built)
    return project.is_clfbench or any(file.startswith(folders) for file in runner.found.files.values())


def _asked_to_differ(live: list[SideRunner]) -> list[str]:
    """The libraries that the sides asked for differently, and got differently."""
    if len(live) < 2:
        return []
    base, head = live[0].side, live[1].side
    asked = set(map(name_of, base.needs.lines ^ head.needs.lines))
    return sorted(name for name in asked if base.exactly(name) != head.exactly(name))


def _imported(name: str, live: list[SideRunner]) -> bool:
    return any(runner.has_imported(name) for runner in live)


def _sources(runner: SideRunner) -> dict[str, str]:
    """By algorithm, the repository's file that its estimator came from."""
    project = runner.side.project
    if project is None:
        return {}
    sources = {}
    for (_, name), module in runner.found.modules.items():
        file = Path(runner.found.files.get(module, "/")).resolve()
        for folder in filter(None, [project.built, project.root]):
            if file.is_relative_to(folder):
                sources[name] = file.relative_to(folder).as_posix()
    return sources

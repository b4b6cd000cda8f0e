"""The steps that lead from one side to another: commits, Pythons, packages one at a time, or a package's releases."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from packaging.version import Version

from suite import git
from suite.sides import uv
from suite.sides.libraries import Order, worth_having
from suite.sides.needs import Needs, name_of, of_lines, of_versions, parse, without_logins
from suite.sides.pythons import OLDEST, Request, choose
from suite.sides.side import Side, SideSpec
from suite.sides.verify import installed
from suite.worker.errors import InputError


@dataclass(frozen=True)
class BisectStep:
    """One side in the chain from the base to the head."""

    spec: SideSpec
    words: str
    """The change that leads here from the step before. A commit's are looked up only when they are needed."""
    name: str = ""
    """That change as a full commit hash or name==version, if it is one."""
    package: str = ""
    """The package that it moves to the head's version, if it moves one."""
    is_all_but_python: bool = False
    """Whether it moves all that differs between two sides, on a Python that serves both."""

    @property
    def what(self) -> str:
        """The change in words."""
        if self.words or not self.spec.tree:
            return self.words
        subject = git.run(self.spec.tree, "rev-list", "--max-count=1", "--format=%s", self.name).partition("\n")[2]
        return f"{self.name[:10]} ({subject})"


def require_steps(specs: list[SideSpec]) -> None:
    if len(specs) < 2 or any(spec.interpreter for spec in specs):
        raise InputError("--bisect needs two sides that it can build: commits, requirements or lock files.")


def commits_between(base: SideSpec, head: SideSpec) -> list[BisectStep]:
    """Along first parents, from the base. It is empty if both sides have the same code."""
    tree = base.tree
    if tree is None or base.commit == head.commit:
        return []
    old, new = (spec.commit or git.commit_of(tree, "HEAD") for spec in (base, head))
    try:
        fork = git.run(tree, "merge-base", old, new)
    except InputError:
        return [
            BisectStep(base, "the base"),
            BisectStep(head, "a history that this clone lacks, and `git fetch --unshallow` gets"),
        ]
    steps = [BisectStep(base, "the base")]
    if fork != base.commit:
        steps.append(BisectStep(_at(base, fork), f"the changes that the base has and {fork[:10]} lacks"))
    descendants = set(git.run(tree, "rev-list", "--ancestry-path", f"{fork}..{new}").split())
    before = fork
    for line in git.run(tree, "rev-list", "--first-parent", "--reverse", "--parents", f"{fork}..{new}").splitlines():
        commit, *parents = line.split()
        if commit not in descendants:
            continue
        if parents[0] == before:
            steps.append(BisectStep(_at(base, commit), "", commit))
        else:  # The first may be a merge into a line of commits that the base is not on.
            steps.append(BisectStep(_at(base, commit), f"the commits that the merge {commit[:10]} joins to the base"))
        before = commit
    asks_alike = (head.needs, head.python) == (base.needs, base.python)
    if head.commit and asks_alike:
        return [*steps[:-1], replace(steps[-1], spec=head)]
    return [*steps, BisectStep(head, "uncommitted changes" if asks_alike else head.label)]


def _at(spec: SideSpec, commit: str) -> SideSpec:
    return replace(spec, label=f"git:{commit[:10]}", commit=commit)


def merged_commits(step: BisectStep) -> list[BisectStep]:
    """If the step is a merge, the branch that it brought in."""
    spec = step.spec
    if not (spec.tree and spec.commit and step.name == spec.commit):
        return []
    _, *parents = git.run(spec.tree, "rev-list", "--parents", "--max-count=1", spec.commit).split()
    if len(parents) < 2:
        return []
    steps = commits_between(_at(spec, parents[0]), _at(spec, parents[1]))
    if len(steps) > 1 and not steps[1].name:
        return steps[1:]  # from where the branch began
    return steps


def _exactly(side: Side, names: Collection[str]) -> Needs:
    """Asks for a side's own copies of these libraries, from where it got them."""
    indexes = {name: index for name, index in side.needs.indexes.items() if name in names}
    lines = of_lines(filter(None, map(side.exactly, sorted(names))))
    return lines | Needs(options=side.needs.options, settings=side.needs.settings, indexes=indexes)


def across_pythons(base: Side, head: Side, imported: Collection[str]) -> list[BisectStep]:
    """Steps that each change either Python or all the rest. There are none unless one Python serves both sides."""
    if base.python == head.python:
        return []

    def request(side: Side) -> Request:
        return Request(side.label, lambda python: Order(python, _exactly(side, imported), worth_having(python)))

    try:
        shared, other = (each.python for each in choose([request(base), request(head)], [base.python, head.python]))
    except InputError:
        return []
    if shared != other:
        return []

    def on_shared(side: Side) -> SideSpec:
        if side.python == shared:
            return side.spec
        needs = _exactly(side, imported).over(side.spec.needs)
        label = f"{side.label} on Python {shared}"
        return replace(side.spec, label=label, needs=needs, python=f"=={shared}.*", is_here=False)

    steps = [BisectStep(base.spec, "the base")]
    if base.python != shared:
        steps.append(BisectStep(on_shared(base), f"Python {base.python} → {shared}", f"python=={shared}"))
    steps.append(BisectStep(on_shared(head), "the libraries or the code", is_all_but_python=True))
    if head.python != shared:
        steps.append(BisectStep(head.spec, f"Python {shared} → {head.python}", f"python=={head.python}"))
    return steps


def _towards(base: Side, head: Side, label: str, needs: Needs) -> SideSpec:
    """The base with other needs. It leaves its Python only if the head has another, and only if it must."""
    python = base.spec.python if base.python == head.python else f">={OLDEST}"
    wished = {name: version for name, version in base.spec.wished.items() if name not in needs.pins}
    return replace(
        base.spec, label=label, needs=needs, wished=wished, python=python, preferred=(base.python, head.python)
    )


def moved_packages(base: Side, head: Side, imported: Collection[str]) -> list[BisectStep]:
    """The base's code with the head's libraries, one more at a time. Those that no case imports are left alone."""
    old, new = base.versions, head.versions
    differing = [name for name in sorted(imported) if base.exactly(name) != head.exactly(name)]
    packages = installed(head.libraries.folders)
    moved = [name for name in differing if name in old and name in new]
    # A new release of a library works with old ones of its dependencies more often than the other way round.
    moved = sorted(moved, key=lambda name: -len({*map(name_of, packages[name].requires)}.intersection(moved)))
    steps = [BisectStep(base.spec, "the base")]
    for count, name in enumerate(moved, start=1):
        taken, kept = _exactly(head, moved[:count]), moved[count:]
        # As overrides, since a package that has not moved yet may ask for the old version.
        taken |= Needs(overrides=tuple(taken.pins.values()))
        label = f"{name}=={new[name]}"
        if base.python == head.python:
            spec = _towards(base, head, label, taken.over(base.spec.needs | _exactly(base, kept)))
        else:  # The old versions may have no wheels for a Python that the new ones need.
            spec = _towards(base, head, label, taken.over(base.spec.needs.at_any_version(kept)))
            spec = replace(spec, wished={other: old[other] for other in kept})
        line = head.exactly(name)
        words = without_logins(line) if parse(line).url else f"{name} {old[name]} → {new[name]}"
        steps.append(BisectStep(spec, words, label, name))
    if base.spec.commit != head.spec.commit or len(differing) != len(moved):
        return [*steps, BisectStep(head.spec, "the code, or a library that only one side has")]
    if not moved:
        return []
    return [*steps[:-1], replace(steps[-1], spec=head.spec)]


def releases(base: Side, head: Side, name: str) -> list[BisectStep]:
    """Each release of a package from the base's to the head's, with everything else as on the base."""
    old, new = Version(base.versions[name]), Version(head.versions[name])
    between = uv.releases_between(name, min(old, new), max(old, new), base.needs)
    steps = [BisectStep(base.spec, "the base")]
    for version in [*sorted(between, reverse=new < old), new]:
        label = f"{name}=={version}"
        spec = _towards(base, head, label, of_versions({name: str(version)}).over(base.spec.needs))
        steps.append(BisectStep(head.spec if version == new else spec, f"{name} {version}", label))
    return steps

"""The steps that lead from one side to another: commits, packages moved one at a time, or a package's releases."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from packaging.version import Version

from suite import git
from suite.sides import uv
from suite.sides.locks import index_options
from suite.sides.needs import Needs, of_lines, of_versions, parse
from suite.sides.side import Side, SideSpec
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

    @property
    def what(self) -> str:
        """The change in words."""
        if self.words or not self.spec.tree:
            return self.words
        subject = git.run(self.spec.tree, "rev-list", "--max-count=1", "--format=%s", self.name).partition("\n")[2]
        return f"{self.name[:10]} ({subject})"


def require_steps(specs: list[SideSpec]) -> None:
    if len(specs) < 2 or any(spec.python for spec in specs):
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
    if head.commit and head.needs == base.needs:
        return [*steps[:-1], replace(steps[-1], spec=head)]
    return [*steps, BisectStep(head, "uncommitted changes" if head.needs == base.needs else head.label)]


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


def moved_packages(base: Side, head: Side, imported: Collection[str]) -> list[BisectStep]:
    """The base's code with the head's libraries, one more at a time. Those that no case imports are left alone."""
    old, new = base.versions, head.versions
    differing = [name for name in sorted(imported) if base.exactly(name) != head.exactly(name)]
    moved = [name for name in differing if name in old and name in new]
    steps = [BisectStep(base.spec, "the base")]
    taken = Needs(options=head.needs.options)
    for name in moved:
        line = head.exactly(name)
        # As overrides, since a package that has not moved yet may ask for the old version.
        taken |= Needs(required=(name,), pins={name: line}, overrides=(line,))
        kept = of_lines(base.exactly(other) for other in moved if other not in taken.pins)
        label = f"{name}=={new[name]}"
        spec = replace(base.spec, label=label, needs=taken.over(base.spec.needs | kept))
        words = line if parse(line).url else f"{name} {old[name]} → {new[name]}"
        steps.append(BisectStep(spec, words, label, name))
    if base.spec.commit != head.spec.commit or differing != moved:
        return [*steps, BisectStep(head.spec, "the code, or a library that only one side has")]
    if not moved:
        return []
    return [*steps[:-1], replace(steps[-1], spec=head.spec)]


def releases(base: Side, head: Side, name: str) -> list[BisectStep]:
    """Each release of a package from the base's to the head's, with everything else as on the base."""
    old, new = Version(base.versions[name]), Version(head.versions[name])
    options = (base.needs | index_options(base.spec.folder)).options
    between = uv.releases_between(name, min(old, new), max(old, new), options)
    steps = [BisectStep(base.spec, "the base")]
    for version in [*sorted(between, reverse=new < old), new]:
        label = f"{name}=={version}"
        spec = replace(base.spec, label=label, needs=of_versions({name: str(version)}).over(base.spec.needs))
        steps.append(BisectStep(head.spec if version == new else spec, f"{name} {version}", label))
    return steps

"""Where a user's repository installs clfbench from. Never its bare name, which is not ours on any package index."""

import json
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from suite.sides.needs import without_logins
from suite.worker.errors import InputError

WANTED = "Give --source a wheel or a git URL."


def origin() -> str:
    """Where this copy came from, as its installer recorded."""
    records = (copy.read_text("direct_url.json") for copy in metadata.distributions(name="clfbench"))
    record = next(filter(None, records), None)
    if record is None:
        raise InputError(f"This copy of clfbench does not record where it came from. {WANTED}")
    found = json.loads(record)
    vcs = found.get("vcs_info")
    url = f"{vcs['vcs']}+{found['url']}@{vcs['commit_id']}" if vcs else found["url"]
    return f"{url}#subdirectory={found['subdirectory']}" if "subdirectory" in found else url


def requirement(source: str, folder: Path) -> str:
    """What to hand to pip or uv in `folder`. A file inside it stays relative, so that it works in any clone."""
    if not source.isprintable() or "${{" in source:
        raise InputError(f"The source {without_logins(source)!r} cannot be written into a workflow. {WANTED}")
    source = re.sub(r"^clfbench\s*@\s*", "", source)
    source = re.sub(r"^(\w+@[\w.-]+):", r"ssh://\1/", source)  # git's short form, user@host:path
    url = urlsplit(source)
    if "://" not in source:
        return _local(Path(source).expanduser(), folder)
    if url.scheme == "file":
        return _local(Path(url2pathname(url.path)), folder)
    if url.password or (url.username and "http" in url.scheme):
        raise InputError("The source's URL holds a login, which would be committed. Leave that to git's credentials.")
    as_given = url.scheme.startswith("git+") or url.path.endswith((".whl", ".tar.gz", ".zip"))
    return f"clfbench @ {source if as_given else f'git+{source}'}"


def is_portable(requirement: str) -> bool:
    """Whether another machine can install it."""
    return "file://" not in requirement


def _local(path: Path, folder: Path) -> str:
    path, folder = path.resolve(), folder.resolve()
    if not (path / "pyproject.toml").is_file() and not (path.is_file() and path.name.endswith((".whl", ".tar.gz"))):
        raise InputError(f"There is no wheel or project at {path}. {WANTED}")
    if path.is_relative_to(folder):
        return f"./{path.relative_to(folder).as_posix()}"
    return f"clfbench @ {path.as_uri()}"

"""Sides whose packages come from a private index or from git, and the passwords for those."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from suite.sides import uv
from suite.sides.building import build_sides
from suite.sides.locks import read_needs
from suite.sides.needs import Needs, without_logins
from suite.sides.side import parse_sides
from suite.worker.errors import InputError
from tests.scratch import CASE, MODELS, define, found, summary

PASSWORD = "hunter2secret"
DEPENDING = {"models.py": MODELS.format(knobs="vault"), "clfbench.toml": CASE + define("models", "Wrong")}
APPLICATION = '[project]\nname = "app"\nversion = "1"\ndependencies = [%s]\n[tool.uv]\npackage = false\n'
NAMED = 'sources.vault.index = "ours"\nindex = [{ name = "ours", url = "http://%s/simple", explicit = true }]\n'
UPLOADED = {"1": "2020-01-01T00:00:00Z", "2": "2024-01-01T00:00:00Z", "3": "2024-02-01T00:00:00Z"}


@pytest.fixture
def host(online, monkeypatch):
    """An index on this machine that demands a password. Its vault 3 changes predictions."""
    monkeypatch.delenv("UV_FIND_LINKS")
    for version in UPLOADED:
        online.release("vault", version, f"CHANGED = {version == '3'}\n{'OLD = 1' if version == '1' else ''}")
    login = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()

    class Index(BaseHTTPRequestHandler):
        def do_GET(self):
            wheel = online.index / self.path.rpartition("/")[2]
            if self.headers["Authorization"] != login:
                return self.send_error(401)
            if self.path == "/simple/vault/":
                files = [
                    {"filename": each.name, "url": f"/{each.name}", "hashes": {}, "upload-time": UPLOADED[each.name[6]]}
                    | {"yanked": server.yanked == each.name[6]}
                    for each in online.index.glob("vault*")
                ]
                kind, body = "application/vnd.pypi.simple.v1+json", json.dumps({"files": files}).encode()
            elif wheel.is_file():
                kind, body = "application/zip", wheel.read_bytes()
            else:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *arguments): ...

    with ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        server.yanked = None
        online.server = server
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def named_login(monkeypatch):
    monkeypatch.setenv("UV_INDEX_OURS_USERNAME", "me")
    monkeypatch.setenv("UV_INDEX_OURS_PASSWORD", PASSWORD)


def built(repository, side):
    return build_sides([parse_sides(side, None, repository.folder, True)[0]], print)[0]


@pytest.mark.slow
@pytest.mark.network
def test_a_password_reaches_no_output_and_no_file(online, host, clfbench, tmp_path, monkeypatch):
    """The base has it in a package's metadata and an index's address, and the head on the command line."""
    wheel = f"vault @ http://me:{PASSWORD}@{host}/vault-%s-py3-none-any.whl"
    setup = f'import setuptools\nsetuptools.setup(name="app", py_modules=["models"], install_requires=["{wheel % 2}"])'
    online.commit(
        DEPENDING | {"setup.py": setup, "requirements.txt": f"--extra-index-url http://me:{PASSWORD}@{host}/simple"}
    )
    written = tmp_path / "written"
    for variable in ("XDG_CACHE_HOME", "TMPDIR"):
        (written / variable).mkdir(parents=True)
        monkeypatch.setenv(variable, str(written / variable))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(written / "summary.md"))
    command = [
        "check",
        online.folder / "clfbench.toml",
        "--scores-only",
        "--out",
        written / "out",
        "--base",
        "git:main",
    ]

    done = clfbench(*command, "--head", f"git:main {wheel % 3}", "--bisect")
    failed = clfbench(*command, "--head", wheel % 9)

    assert (done.returncode, failed.returncode) == (1, 2), done.stderr
    assert f"vault @ http://****@{host}/vault-3" in (written / "out/check.csv").read_text()
    assert "vault-9" in failed.stderr
    assert PASSWORD not in done.stdout + done.stderr + failed.stdout + failed.stderr
    assert list(written.rglob("vault-3.dist-info/direct_url.json"))
    # A file with several links is one of this environment's or of uv's cache, unless it is the package's.
    files = [path for path in written.rglob("*") if path.is_file() and not path.is_symlink()]
    ours = [path for path in files if path.stat().st_nlink == 1 or ".dist-info" in path.parent.name]
    assert [path for path in ours if PASSWORD.encode() in path.read_bytes()] == []


@pytest.mark.slow
@pytest.mark.network
def test_a_named_index_gets_its_login_from_variables_and_bisecting_starts_at_a_yanked_release(
    online, host, named_login
):
    online.server.yanked = "1"
    online.write(DEPENDING | {"pyproject.toml": "[tool.uv]\n" + NAMED % host})
    checked = online.check("vault==1", "vault==3", scores_only=True, bisecting=True)
    assert found(checked)["Wrong"].first_bad == "vault==3"
    assert uv.releases_between("vault", *map(uv.Version, "13"), built(online, "vault==1").needs) == [uv.Version("2")]


@pytest.mark.slow
@pytest.mark.network
def test_a_locked_package_comes_from_its_own_index_and_never_from_the_usual_one(online, host, monkeypatch, named_login):
    online.write({"pyproject.toml": APPLICATION % '"vault==2"' + NAMED % host})
    online.lock()
    (online.folder / "pyproject.toml").unlink()
    monkeypatch.setenv("UV_INDEX", f"ours=http://{host}/elsewhere")
    assert built(online, "uv.lock").needs.indexes["vault"]["url"] == f"http://{host}/simple"
    assert built(online, "uv.lock").versions["vault"] == "2"


@pytest.mark.slow
@pytest.mark.network
def test_a_commit_that_fails_with_todays_libraries_gets_those_of_its_date(online, host, named_login, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2021-06-01T12:00:00Z")
        failing = DEPENDING["models.py"].replace(
            "def fit(self, X, y):", "def fit(self, X, y):\n        from vault import OLD", 1
        )
        online.commit(DEPENDING | {"models.py": failing, "pyproject.toml": APPLICATION % '"vault"' + NAMED % host})
    online.commit(DEPENDING | {"pyproject.toml": APPLICATION % '"vault>=3"' + NAMED % host})
    monkeypatch.setattr("suite.sides.libraries.MEASURING", Needs())  # which has no wheels of that date for our Pythons
    checked = online.check("git:HEAD~1", "git:HEAD", scores_only=True)
    assert (found(checked)["Wrong"].kind, checked.ingredients["vault"]) == ("worse", ("1", "3"))
    assert "The base fails with today's libraries" in summary(checked) and "2021-06-01" in summary(checked)


@pytest.mark.slow
def test_the_command_line_overrides_a_commits_pin_and_a_conflict_names_its_file(scratch):
    for version in (1, 2):
        scratch.release("lower", version, "")
    scratch.release("upper", 1, "", ["lower<2"])
    scratch.commit({"requirements.txt": "lower==1"})
    assert built(scratch, "git:main lower==2").versions["lower"] == "2"
    scratch.commit({"requirements.txt": "lower==1\nupper==1"})
    with pytest.raises(
        InputError, match=r"(?s)git:main .* lower==2 could not be built.*upper is asked for by requirements.txt"
    ):
        built(scratch, "git:main lower==2")


@pytest.mark.slow
def test_a_scoped_override_is_uvs_to_read(scratch):
    for version in (1, 2):
        scratch.release("lower", version, "")
    scratch.release("upper", 1, "", ["lower<2"])
    scoped = 'override-dependencies = [{ package = { name = "upper" }, dependencies = ["lower==2"] }]'
    scratch.commit({"pyproject.toml": APPLICATION % '"upper"' + scoped})
    assert built(scratch, "git:main").versions["lower"] == "2"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", 'tool.uv.sources.lib = { git = "https://example.org/a", rev = "1", subdirectory = "in" }'),
        ("requirements.txt", "git+https://example.org/a@1#egg=lib&subdirectory=in"),
        ("requirements.txt", "-e git+https://example.org/a@1#subdirectory=in&egg=lib"),
        (
            "pylock.toml",
            'lock-version = "1.0"\n[[packages]]\nname = "lib"\n'
            'vcs = { type = "git", url = "https://example.org/a", commit-id = "1", subdirectory = "in" }',
        ),
        (
            "poetry.lock",
            'metadata = {}\n[[package]]\nname = "lib"\nversion = "1"\n'
            'source = { type = "git", url = "https://example.org/a", resolved_reference = "1", subdirectory = "in" }',
        ),
    ],
)
def test_a_git_subdirectory_is_kept(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_needs(tmp_path / name, "3.15").pins == {"lib": "lib @ git+https://example.org/a@1#subdirectory=in"}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a @ https://me:pw@example.org/a.whl b==1", "a @ https://****@example.org/a.whl b==1"),
        ("git+https://token@example.org/a@v1", "git+https://****@example.org/a@v1"),
        ("https://me:p@w@example.org/a", "https://****@example.org/a"),
        ("https://me:p/w@example.org/a", "https://****@example.org/a"),
        ("git+https://me:pw@example.org/a@v1", "git+https://****@example.org/a@v1"),
        ("git+ssh://git@example.org/a@v1", "git+ssh://git@example.org/a@v1"),
        ("git+http://example.org:80/a@v1", "git+http://example.org:80/a@v1"),
    ],
)
def test_logins_are_hidden_and_nothing_else(text, shown):
    assert without_logins(text) == shown

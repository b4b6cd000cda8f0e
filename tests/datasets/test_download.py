"""Finding and downloading files, against a server on loopback."""

import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pooch
import pytest

from suite.datasets import papers
from suite.datasets.papers import Source, fetch
from suite.worker.errors import InputError

CONTENT = b"x,label\n" + b"1,a\n" * 2000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        # "/busy,/good" answers the first request in one way and the second in the other.
        turns = self.path.split(",")
        turn = turns[min(self.server.asked.count(self.path), len(turns)) - 1]
        body = {"/good": CONTENT, "/edited": CONTENT.upper(), "/cut": CONTENT[:3000]}.get(turn)
        if body is None:
            self.send_error({"/busy": 503, "/throttled": 429}.get(turn, 404))
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache, and no real address to reach for."""
    monkeypatch.setattr(papers, "SOURCES", {})
    monkeypatch.setattr(papers, "PAUSE_SECONDS", [0] * len(papers.PAUSE_SECONDS))
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache" / name)
    monkeypatch.delenv("CLFBENCH_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "cache" / "clfbench"


@pytest.fixture
def serve():
    """Publish table.csv at the given paths of a local server. Returns the list of paths that it gets asked for."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def publish(*paths):
            urls = tuple(f"http://127.0.0.1:{server.server_port}{path}" for path in paths)
            papers.SOURCES["table.csv"] = Source(SHA256, urls)
            return server.asked

        yield publish
        server.shutdown()


@pytest.fixture
def named(tmp_path, monkeypatch):
    folder = tmp_path / "my data"
    folder.mkdir()
    monkeypatch.setenv("CLFBENCH_DATA", str(folder))
    return folder


def test_a_file_is_downloaded_once(serve, cache):
    asked = serve("/good")
    assert fetch("table.csv") == fetch("table.csv") == cache / "table.csv"
    assert (cache / "table.csv").read_bytes() == CONTENT
    assert asked == ["/good"]


def test_the_named_folder_comes_before_the_cache_and_is_never_written_to(serve, cache, named):
    asked = serve("/good")
    assert fetch("table.csv") == cache / "table.csv"
    assert not list(named.iterdir())
    (named / "table.csv").write_bytes(CONTENT)
    assert fetch("table.csv") == named / "table.csv"
    assert asked == ["/good"]


@pytest.mark.parametrize("place", ["named", "cache"])
def test_an_edited_copy_is_refused_and_kept(serve, place, request):
    asked = serve("/good")
    path = request.getfixturevalue(place) / "table.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"my edits")
    with pytest.raises(InputError, match="not the published file") as error:
        fetch("table.csv")
    assert str(path) in str(error.value)
    assert path.read_bytes() == b"my edits"
    assert not asked


@pytest.mark.parametrize(("path", "cause"), [("/edited", "SHA256"), ("/cut", "Incomplete|SHA256"), ("/gone", "404")])
def test_a_bad_download_leaves_nothing_behind(serve, cache, path, cause):
    serve(path)
    with pytest.raises(InputError, match=cause):
        fetch("table.csv")
    assert not list(cache.iterdir())


def test_the_next_address_is_tried_after_a_failure(serve):
    asked = serve("/cut", "/edited", "/good", "/gone")
    assert fetch("table.csv").read_bytes() == CONTENT
    assert asked == ["/cut", "/edited", "/good"]


@pytest.mark.parametrize("path", ["/busy,/cut,/good", "/throttled,/good"])
def test_a_passing_failure_is_tried_again(serve, path):
    serve(path)
    assert fetch("table.csv").read_bytes() == CONTENT


def test_tries_are_few_and_a_missing_file_gets_one(serve):
    asked = serve("/gone", "/busy")
    with pytest.raises(InputError, match=r"(?s)404.*503"):
        fetch("table.csv")
    assert asked == ["/gone", "/busy", "/busy", "/busy"]


def test_offline_the_message_says_which_file_to_put_where(named):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/data.csv"
        papers.SOURCES["table.csv"] = Source(SHA256, (url,))
        with pytest.raises(InputError) as error:
            fetch("table.csv")
    assert f"Save {url} as {named / 'table.csv'}" in str(error.value)


def test_an_unknown_file_lists_the_known_ones(serve):
    serve("/good")
    with pytest.raises(InputError, match=r"Did you mean 'table\.csv'"):
        fetch("tables.csv")

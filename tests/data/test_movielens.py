import functools
import hashlib
import http.server
import threading
import zipfile

import pytest
from support import UNFILTERED, sequences

import jaxsim
from jaxsim.data import movielens

CONTENTS = {"ml-100k": ("u.data", "1\t2\t5\t9\n"), "ml-1m": ("ratings.dat", "1::2::5::9\n")}


@pytest.fixture(params=CONTENTS)
def served(request, tmp_path, monkeypatch):
    """A zip on a loopback server, which its data set's name now points to."""
    name, (member, content) = request.param, CONTENTS[request.param]
    file = tmp_path / f"{name}.zip"
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(f"{name}/{member}", content)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{file.name}"
        download = movielens.Download(url, hashlib.sha256(file.read_bytes()).hexdigest())
        monkeypatch.setitem(movielens.DOWNLOADS, name, download)
        monkeypatch.setenv("JAXSIM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield file
        server.shutdown()


def test_a_name_is_downloaded_once(served):
    assert sequences(jaxsim.load(served.stem, **UNFILTERED)) == {"1": ["2"]}
    served.unlink()
    assert sequences(jaxsim.load(served.stem, **UNFILTERED)) == {"1": ["2"]}


def test_a_damaged_copy_in_the_cache_is_fetched_again(served):
    movielens.download(served.stem).write_bytes(b"cut")
    assert sequences(jaxsim.load(served.stem, **UNFILTERED)) == {"1": ["2"]}


@pytest.mark.parametrize("fault", ["404", "SHA256"])
def test_a_failed_download_keeps_nothing_and_says_how_to_pass_a_copy(served, fault):
    served.unlink() if fault == "404" else served.write_bytes(b"something else")
    with pytest.raises(jaxsim.UserError, match=f"(?s){fault}.*--data=./{served.name}"):
        jaxsim.load(served.stem)
    assert not [path for path in (served.parent / "cache").rglob("*") if path.is_file()]

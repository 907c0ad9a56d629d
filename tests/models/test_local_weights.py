"""Downloading a local model, from a stand-in for Hugging Face on loopback."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import psutil
import pytest
from support.chat import chatting
from support.hub import require_engine
from support.waiting import until

from prompt_objects.app.model_setup import SetupJob
from prompt_objects.core.model import ModelError
from prompt_objects.models.local import FALLBACK_REPO, weights

COMMIT = "c" * 40
FILES = {
    "config.json": b"{}",
    "tokenizer.json": b"{ }",
    "model.safetensors": bytes(range(256)) * 40,
    "training_args.bin": b"not needed",
}
NEEDED = sum(map(len, FILES.values())) - len(FILES["training_args.bin"])
LEFT_AT_4000 = len(FILES["model.safetensors"]) - 4000


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        if "maker/tiny" not in path:
            return self.answer(404, b"")
        if "/tree/" in path:  # as on many mirrors
            return self.answer(404, b"")
        if path.startswith("/api/"):
            files = [{"rfilename": name} for name in self.server.files]
            info = {"id": "maker/tiny", "sha": COMMIT, "siblings": files}
            return self.answer(200, json.dumps(info).encode())
        name = path.rpartition("/")[2]
        if self.command == "HEAD":
            return self.answer(200, self.server.files[name])
        if name == self.server.refuses:
            return self.answer(403, b"")
        start = int(self.headers.get("range", "bytes=0-")[6:-1])
        self.server.fetched.append((self.command, name, start))
        body = self.server.files[name][start : self.server.stops_at]
        return self.answer(206 if start else 200, body)

    do_HEAD = do_GET

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        self.send_header("x-repo-commit", COMMIT)
        self.send_header("etag", hashlib.sha256(body).hexdigest())
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    require_engine()
    from huggingface_hub import constants

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.fetched = dict(FILES), []
        server.stops_at = server.refuses = None
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_broken_download_is_explained_and_then_resumes(hub, capsys):
    assert weights.download_size("maker/tiny") == NEEDED
    hub.stops_at = 4000
    with pytest.raises(ModelError, match=r"Could not download maker/tiny .* it resumes"):
        weights.download("maker/tiny")
    assert not weights.is_downloaded("maker/tiny")
    assert weights.download_size("maker/tiny") == LEFT_AT_4000

    hub.stops_at = None
    folder = weights.download("maker/tiny")
    assert (folder / "model.safetensors").read_bytes() == FILES["model.safetensors"]
    assert [start for _, name, start in hub.fetched if name == "model.safetensors"] == [0, 4000]
    assert not (folder / "training_args.bin").exists()
    assert (weights.is_downloaded("maker/tiny"), weights.download_size("maker/tiny")) == (True, 0)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "Downloading maker/tiny" in printed.err


@pytest.mark.parametrize("refused", ["tokenizer.json", "model-2.safetensors"])
def test_a_folder_that_lacks_one_file_is_completed_by_the_next_try(hub, refused):
    index = {"weight_map": {"a": "model-1.safetensors", "b": "model-2.safetensors"}}
    del hub.files["model.safetensors"]
    hub.files |= {"model-1.safetensors": b"one", "model-2.safetensors": b"two"}
    hub.files["model.safetensors.index.json"] = json.dumps(index).encode()
    hub.refuses = refused
    with pytest.raises(ModelError, match="answered 403"):
        weights.download("maker/tiny")
    assert not weights.is_downloaded("maker/tiny")

    hub.refuses = None
    folder = weights.download("maker/tiny")
    (folder / refused).unlink()
    assert not weights.is_downloaded("maker/tiny")
    assert (weights.download("maker/tiny") / refused).read_bytes() == hub.files[refused]


def test_a_repository_without_a_needed_file_names_it(hub):
    del hub.files["tokenizer.json"]
    with pytest.raises(ModelError, match=r"it has no tokenizer\.json"):
        weights.download("maker/tiny")


async def test_set_up_shows_how_far_a_download_has_come(hub, project):
    async def set_up(job):
        job.start("local:maker/tiny", "", "", env.app.files.set_model)
        return await until(lambda: job.progress.stage == "failed" and job.progress)

    hub.stops_at = 4000
    async with project.open() as env:
        broken = await set_up(job := SetupJob(env.host))
        assert broken.total_bytes == NEEDED
        assert weights.bytes_fetched("maker/tiny") == NEEDED - LEFT_AT_4000
        assert "it resumes" in broken.error
        hub.stops_at = None
        resumed = await set_up(job)
        assert resumed.done_bytes == resumed.total_bytes == LEFT_AT_4000
        assert "could not load maker/tiny" in resumed.error
        assert env.host.models.home.saved_model is None


@pytest.mark.parametrize(
    ("module", "function", "lacking"),
    [(psutil, "virtual_memory", "of memory"), (shutil, "disk_usage", "of disk")],
)
def test_room_is_checked_before_anything_is_fetched(hub, monkeypatch, module, function, lacking):
    monkeypatch.setattr(module, function, lambda *_: SimpleNamespace(available=1e8, free=1e8))
    with pytest.raises(ModelError, match=rf"{lacking}.* 0\.1 GB is free"):
        weights.download("maker/tiny")
    assert hub.fetched == []


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ("maker/absent", f"answered 404.*use local:{FALLBACK_REPO}"),
        ("./no/such/folder", "is not a folder with config.json"),
        ("maker/tiny", "The engine could not load maker/tiny"),
    ],
)
@pytest.mark.sweep
def test_a_model_that_cannot_be_had_gives_one_line(hub, capfd, model, said):
    with chatting(f"local:{model}", {}) as chat, pytest.raises(ModelError, match=said):
        chat.say("Hello")
    printed = capfd.readouterr()
    assert printed.out == ""
    assert "Traceback" not in printed.err


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr("prompt_objects.models.local.find_spec", lambda _: None)
    with chatting("local", {}) as chat:
        assert "prompt-objects[local]" in str(chat.failure())

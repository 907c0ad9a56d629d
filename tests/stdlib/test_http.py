import gzip
import json
import os
import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote

import pytest
from support.calling import using
from support.cli import serving

from prompt_objects.capabilities.stdlib.addresses import check_address, parse_address
from prompt_objects.core.context import Boundaries
from prompt_objects.core.errors import Denied

pytestmark = pytest.mark.anyio
TOKEN = "tok+en/with-9-signs"
FORM = "application/x-www-form-urlencoded"


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = {"method": self.command, "path": self.path, "body": body, **headers}
        self.server.seen.append(seen)
        with suppress(ConnectionError):
            match self.path.split("/", 2)[1:]:
                case [status, target] if status.startswith("30"):
                    self.send(int(status), location=unquote(target))
                case ["circle"]:
                    self.send(302, location="/circle")
                case ["missing"]:
                    self.send(404, b"No such page")
                case ["latin"]:
                    self.send(200, b"caf\xe9", content_type="text/plain; charset=latin-1")
                case ["binary"]:
                    self.send(200, b"a\0\xff")
                case ["short"]:
                    self.send(200, b"half", content_length="100")
                case ["silent"]:
                    self.send(200)
                    self.rfile.read(1)
                case ["endless"]:
                    self.send(200, content_encoding="gzip")
                    for _ in range(10_000):
                        self.wfile.write(gzip.compress(b"a" * 1_000_000))
                case _:
                    self.send(200, json.dumps(seen).encode())

    do_GET = do_POST = do_PUT = answer

    def send(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def listening(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.seen, server.host = [], f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def site():
    with listening() as server:
        yield server


@pytest.fixture
def other():
    with listening() as server:
        yield server


async def test_requests_and_their_answers(user, site):
    assert await user.http_get(url=f"{site.url}/latin") == "café"
    assert (
        await user.http_get(url=f"{site.url}/missing") == "Error: HTTP 404 Not Found\nNo such page"
    )
    assert "is binary" in await user.http_get(url=f"{site.url}/binary")
    sent = await user.value("http_post", url=site.url, body={"a": "é"}, headers={"Host": "other"})
    assert (sent["body"], sent["content-type"]) == ('{"a": "é"}', "application/json")
    assert sent["host"] == site.host
    whole = await user.http_request(method="put", url=f"{site.url}/missing", body="x")
    assert whole.startswith("HTTP 404 Not Found\nserver: ")
    assert whole.endswith("\n\nNo such page")
    assert (site.seen[-1]["method"], site.seen[-1]["body"]) == ("PUT", "x")


async def test_redirects(user, site):
    for status, expected in {302: ("GET", ""), 307: ("POST", "x")}.items():
        sent = await user.value("http_post", url=f"{site.url}/{status}//end", body="x")
        assert (sent["path"], sent["method"], sent["body"]) == ("/end", *expected)
    assert "more than 10 times" in await user.http_get(url=f"{site.url}/circle")


async def test_bad_requests_name_their_cause(user, site):
    assert "must start with http" in await user.http_get(url="file:notes.txt")
    assert "must start with http" in await user.http_get(url=f"{site.url}/302/file:notes.txt")
    assert "failed" in await user.http_get(url=site.url, headers={"a": "b\r\nc: d"})
    assert "not a secret" in await user.http_get(url=site.url, headers={"a": "${HOME}"})
    assert len(site.seen) == 1


async def test_endless_and_silent_bodies_are_bounded(user, site, project, monkeypatch):
    result = await user.http_get(url=f"{site.url}/endless")
    assert result.startswith("a" * 50_000 + "\n[Cut.")
    monkeypatch.setattr("prompt_objects.capabilities.stdlib.network.MAX_DOWNLOAD", 3_000_000)
    monkeypatch.setattr("prompt_objects.capabilities.stdlib.network.MAX_SECONDS", 0.3)
    assert "none was kept" in await user.download_file(url=f"{site.url}/endless", path="a")
    assert "did not finish" in await user.http_get(url=f"{site.url}/silent")
    assert list(project.workdir.iterdir()) == []


async def test_a_download_is_whole_or_changes_nothing(user, site, project):
    assert await user.download_file(url=f"{site.url}/binary", path="a/b") == "Saved 3 bytes to a/b."
    for broken in ("short", "missing"):
        assert (await user.download_file(url=f"{site.url}/{broken}", path="a/b")).startswith(
            "Error"
        )
    assert [each.read_bytes() for each in (project.workdir / "a").iterdir()] == [b"a\0\xff"]


async def test_this_machine_is_refused_however_it_is_written(project, model, site):
    async with using(project, model) as user:
        for host in ("127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"):
            assert "allow_hosts" in await user.http_get(url=f"http://{host}:{site.server_port}/")
    assert site.seen == []


async def test_a_redirect_to_an_address_that_is_not_allowed(project, model, site, other):
    project.manifest(allow_hosts=[site.host])
    async with using(project, model) as user:
        assert "allow_hosts" in await user.http_get(url=f"{site.url}/302/{other.url}")
    assert (len(site.seen), other.seen) == (1, [])


async def test_an_allowed_name_is_reached_directly(project, model, site, other, monkeypatch):
    project.manifest(allow_hosts=["LocalHost"])
    async with using(project, model) as user:
        await user.random_uuid()  # the model's own client is made before there is a proxy
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        sent = await user.value("http_get", url=f"http://me:pw@localhost:{site.server_port}/")
    assert (sent["host"], sent["authorization"]) == (
        f"localhost:{site.server_port}",
        "Basic bWU6cHc=",
    )
    assert other.seen == []


@pytest.mark.skipif(not shutil.which("openssl") and not os.getenv("CI"), reason="needs openssl")
async def test_a_certificate_is_checked_against_the_name(user, monkeypatch):
    subprocess.run(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=localhost "
        "-addext subjectAltName=DNS:localhost",
        shell=True,
        check=True,
        capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert", "key")
    with listening(tls) as site:
        named = f"https://localhost:{site.server_port}/latin"
        assert "certificate verify failed" in await user.http_get(url=named)
        trusting = ssl.create_default_context(cafile="cert")
        monkeypatch.setattr("prompt_objects.capabilities.stdlib.fetching._tls", lambda: trusting)
        assert await user.http_get(url=named) == "café"
        assert "mismatch" in await user.http_get(url=f"https://{site.host}/latin")


async def test_our_own_server_is_refused_even_on_an_allowed_host(user, project):
    with serving(project) as server:
        assert "own server" in await user.http_get(url=f"{server.url}/api/requests")


async def test_a_secret_is_used_and_never_seen(project, model, site, other, monkeypatch):
    monkeypatch.setenv("API_TOKEN", TOKEN)
    project.manifest(allow_hosts=["127.0.0.1"], secrets={"API_TOKEN": [site.host]})
    key = {"X-Key": "${API_TOKEN}"}
    async with using(project, model) as user:
        url = site.url + "/?key=${API_TOKEN}"
        echo = await user.value("http_post", url=url, headers=key, body="${API_TOKEN} ${x}")
        assert echo["path"] == "/?key=[secret API_TOKEN]"
        [sent] = site.seen
        assert (sent["x-key"], sent["body"]) == (TOKEN, TOKEN + " ${x}")
        assert unquote(sent["path"]) == f"/?key={TOKEN}"

        assert "may be sent to" in await user.http_get(url=other.url, headers=key)
        away = f"{site.url}/307/{other.url}/"
        assert "may not follow" in await user.http_post(url=away, body="${API_TOKEN}")
        assert "may not follow" in await user.http_get(url=away + "${API_TOKEN}")
        assert other.seen == []
        assert "x-key" not in await user.value("http_get", url=away, headers=key)
        assert "x-key" in await user.value("http_get", url=f"{site.url}/307//end", headers=key)
        assert "is a secret" in await user.get_env(name="API_TOKEN")
    assert not any("with-9-signs" in json.dumps(each.body) for each in model.requests)
    stored = [each.read_bytes() for each in project.root.rglob("*") if each.is_file()]
    assert not any(b"with-9-signs" in each for each in stored)


def is_allowed(address, port=80, host="example.com", own=(), **settings):
    boundaries = replace(Boundaries(Path()), **settings)
    try:
        check_address(boundaries, host, port, parse_address(address), map(parse_address, own))
    except Denied:
        return False
    return True


def test_classifying_addresses():
    private = ["10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1", "0.0.0.0"]
    private += ["224.0.0.1", "::", "::1", "fe80::1%eth0", "fd00::1", "fec0::1", "ff0e::1"]
    private += ["::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"]
    assert [each for each in private if is_allowed(each)] == []
    assert all(map(is_allowed, ["1.2.3.4", "2600::1", "::ffff:1.2.3.4", "64:ff9b::1.2.3.4"]))


def test_what_allow_hosts_can_list():
    for entry in ("10.0.0.1", "10.0.0.0/8", "10.0.0.1:80", "*.lan", "http://db.lan/", "DB.lan:80"):
        assert is_allowed("10.0.0.1", host="db.lan", allow_hosts=[entry]), entry
    for entry in ("10.0.0.2", "10.0.0.1:81", "lan", "b.lan", "*.db.lan", "", "db.lan:port", "[x"):
        assert not is_allowed("10.0.0.1", host="db.lan", allow_hosts=[entry]), entry


def test_our_port_is_closed_on_every_address_of_this_machine():
    assert not is_allowed("1.2.3.4", 3000, own=["1.2.3.4"], own_ports={3000})
    assert is_allowed("1.2.3.5", 3000, own=["1.2.3.4"], own_ports={3000})


async def test_a_secret_is_escaped_as_its_body_requires(project, model, site, other, monkeypatch):
    monkeypatch.setenv("PASSWORD", password := 'a"b\\c&d+e/é')
    project.manifest(allow_hosts=["127.0.0.1"], secrets={"PASSWORD": [site.host]})
    as_json = {"body": {"p": "${PASSWORD}"}}
    as_form = {"body": "p=${PASSWORD}", "headers": {"Content-Type": FORM}}
    async with using(project, model) as user:
        for request in (as_json, as_form):
            assert "[secret PASSWORD]" in await user.http_post(url=site.url, **request)
            away = f"{site.url}/307/{other.url}/"
            assert "may not follow" in await user.http_post(url=away, **request)
    assert json.loads(site.seen[0]["body"]) == {"p": password}
    assert parse_qs(site.seen[2]["body"]) == {"p": [password]}
    assert other.seen == []


async def test_a_secret_is_sent_without_its_line_break(project, model, site, monkeypatch):
    monkeypatch.setenv("API_TOKEN", f"{TOKEN}\r\n")
    project.manifest(allow_hosts=["127.0.0.1"], secrets={"API_TOKEN": [site.host]})
    async with using(project, model) as user:
        await user.http_get(url=site.url, headers={"X-Key": "${API_TOKEN}"})
    assert [each["x-key"] for each in site.seen] == [TOKEN]

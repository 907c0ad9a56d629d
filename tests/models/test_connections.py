"""How we reach a server without an SDK, and read what it streams."""

import json
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.chat import chatting

from prompt_objects.core.model import ModelError
from prompt_objects.core.network import proxy_for
from prompt_objects.testing import says
from prompt_objects.testing.wires import WIRES

TEXT = "Größe\u2028zwei"
CHUNK = json.dumps(
    {"choices": [{"delta": {"content": TEXT}, "finish_reason": "stop"}]}, ensure_ascii=False
)


@contextmanager
def listening(tls=None):
    """Answers any POST with one chunk. Gives its address, and the requests that it has had."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            requests.append((self.path, self.headers["authorization"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"data: {CHUNK}\n\n".encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def ask(url):
    variables = {"PROMPT_OBJECTS_BASE_URL": url, "PROMPT_OBJECTS_API_KEY": "secret-key"}
    with chatting("compatible:any", variables) as chat:
        assert chat.say("Hi").parts[0].text == TEXT


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "all_proxy"])
def test_a_proxy_is_used_for_all_but_this_machine(monkeypatch, variable):
    with listening() as (proxy, proxied), listening() as (own, direct):
        monkeypatch.setenv(variable, proxy)
        ask("http://models.invalid/v1")
        ask(f"http://{own}/v1")
    assert proxied == [("http://models.invalid/v1/chat/completions", "Bearer secret-key")]
    assert direct == [("/v1/chat/completions", "Bearer secret-key")]


@pytest.mark.parametrize(
    ("no_proxy", "is_spared"),
    [("0.0.0.0", True), ("a.invalid, 0.0.0.0:{}", True), ("*", True), ("a.invalid", False)],
)
def test_no_proxy_spares_the_hosts_that_it_names(monkeypatch, no_proxy, is_spared):
    with listening() as (proxy, proxied), listening() as (own, direct):
        port = own.rpartition(":")[2]
        monkeypatch.setenv("HTTP_PROXY", proxy)
        monkeypatch.setenv("NO_PROXY", no_proxy.format(port))
        ask(f"http://0.0.0.0:{port}/v1")  # this machine, by a name that is not spared anyway
    assert (len(direct), len(proxied)) == (is_spared, not is_spared)


def test_no_proxy_takes_networks_and_wildcards_as_the_sdks_do(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.invalid")
    monkeypatch.setenv("NO_PROXY", "10.0.0.0/8, *.Corp.invalid,fd00::/8,, 10/nonsense")
    spared = ["10.1.2.3:4000", "llm.corp.invalid", "[fd00::1]"]
    hosts = [*spared, "11.1.2.3", "notcorp.invalid"]
    assert [host for host in hosts if not proxy_for(f"https://{host}/v1")] == spared
    monkeypatch.setenv("NO_PROXY", "localhost,*")
    assert not proxy_for("https://models.invalid")


def test_a_proxy_that_refuses_does_not_show_its_password(monkeypatch):
    with listening() as (proxy, _):
        monkeypatch.setenv("HTTPS_PROXY", f"http://ada:hunter2@{proxy}")
        with pytest.raises(ModelError, match="501") as refused:
            ask("https://models.invalid/v1")
    assert "hunter2" not in str(refused.value)


def test_a_certificate_has_to_be_trusted(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request, *names, "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with listening(tls) as (address, requests):
        with pytest.raises(ModelError, match="certificate verify failed"):
            ask(f"https://{address}/v1")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        ask(f"https://{address}/v1")
    assert len(requests) == 1


def test_a_login_in_the_address_takes_the_place_of_the_key():
    with listening() as (address, requests):
        ask(f"http://ada:pw@{address}/v1")
    assert requests == [("/v1/chat/completions", "Basic YWRhOnB3")]


@pytest.mark.parametrize("provider", ["compatible"])
@pytest.mark.parametrize(
    "pieces",
    [
        [f"data:{CHUNK}\r", "\n\r", "\ndata: [DONE]\r\n\r\n"],
        [": still there\n\nevent: message\nid: 1\nda", f"ta: {CHUNK}\n\n"],
        [f"data: {CHUNK[:11]}\ndata: {CHUNK[11:]}\n\n"],
    ],
)
def test_events_are_read_however_they_are_written(server, chat, provider, monkeypatch, pieces):
    monkeypatch.setattr(WIRES[provider], "stream", lambda *_: pieces)
    server.script(says("Unused").in_chunks(1, pause=0.02))
    assert chat.say("Hi").parts[0].text == TEXT


@pytest.mark.parametrize("provider", ["compatible", "ollama"])
def test_one_chunk_may_be_very_long(server, chat):
    server.script(says("x" * 3_000_000).in_chunks(1))
    assert len(chat.say("Hi").parts[0].text) == 3_000_000


@pytest.mark.parametrize("provider", ["compatible", "ollama"])
def test_a_connection_that_closes_as_it_is_used_again_costs_no_attempt(server, chat, monkeypatch):
    server.respond(lambda _: says("Yes."))
    route, hang_ups = server._route, []

    async def hang_up_once(exchange):
        if hang_ups and hang_ups.pop():
            raise ConnectionAbortedError
        await route(exchange)

    monkeypatch.setattr(server, "_route", hang_up_once)
    chat.say("One")
    hang_ups.append(True)
    assert chat.say("Two").parts
    assert not hang_ups


@pytest.mark.parametrize("provider", ["anthropic"])
def test_a_redirect_does_not_take_the_request_to_another_server(server, chat, monkeypatch):
    """The thread would go there, and so would a key among the custom headers."""

    async def moved(exchange):
        exchange.send_json(307, {}, {"location": f"http://{other}/v1/messages"})

    monkeypatch.setattr(server, "_route", moved)
    with listening() as (other, requests):
        error = chat.failure()
    assert (requests, error.code) == ([], "rejected")
    assert "redirect (HTTP 307). Set ANTHROPIC_BASE_URL" in str(error)

"""Talking to the server that runs beside a command. It needs only the standard library."""

import json
import os
from base64 import b64encode
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from prompt_objects.core.errors import Denied, PromptObjectsError, TooLarge
from prompt_objects.interfaces.web import protocol

if TYPE_CHECKING:
    from prompt_objects.app import Location

Json = dict[str, Any]

_PROBE_SECONDS = 2


class ServerGone(PromptObjectsError):
    """The server has stopped. A run that it had acknowledged is in the journal."""


def find_server(location: "Location") -> "Client | None":
    """The environment's own server, if one is running. Nothing is sent until it has shown that."""
    said = protocol.advertised(location)
    try:
        address = ip_address(said["host"])
        if address.is_unspecified:
            address = ip_address("127.0.0.1" if address.version == 4 else "::1")
        host, port = str(address), int(said["port"])
        with closing(_connection(host, port, _PROBE_SECONDS)) as connection:
            connection.request("GET", "/")
            shown = connection.getresponse().getheader(protocol.IDENTITY_HEADER)
        return Client(host, port) if shown == protocol.identity(location, said["id"]) else None
    except (KeyError, TypeError, ValueError, OverflowError, OSError, HTTPException):
        return None


def _connection(host: str, port: int, timeout: float | None = None) -> HTTPConnection:
    # Leaving from the same address fails unless it is this machine's, whatever the file says.
    return HTTPConnection(host, port, timeout, source_address=(host, 0))


class Client:
    """Runs, requests and events are plain dicts with the keys of the REST API."""

    def __init__(self, host: str, port: int) -> None:
        self._host, self._port = host, port

    def submit(self, po_name: str, content: str, **options: Any) -> Json:
        """As `Environment.submit`."""
        options["workdir"] = _absolute(options.get("workdir"))
        options["attachments"] = [
            vars(each) | {"data": b64encode(each.data).decode()}
            for each in options.get("attachments", ())
        ]
        message = {protocol.REST_NAMES.get(name, name): value for name, value in options.items()}
        message |= {"target_po": po_name, "content": content, "wait": False}
        return self._request("POST", "/api/messages", message)

    def wait(self, run_id: str) -> Json:
        """Until the run ends or waits for a person."""
        while True:
            run = self._request("GET", f"{_run_path(run_id)}/wait")
            if run["ended_at"] or run["requests"]:
                return run

    def run(self, run_id: str) -> Json:
        return self._request("GET", _run_path(run_id))

    def events(self, run_id: str, after: int = 0) -> list[Json]:
        """The bus events of a run and its descendants that follow the event with the id `after`."""
        return list(self._request("GET", f"{_run_path(run_id)}/events?after={after}")["events"])

    def changes(self, run_id: str) -> Json:
        return self._request("GET", f"{_run_path(run_id)}/changes")

    def respond(self, request_id: str, response: str) -> Json:
        """Gives the root run of the request's tree at once; it goes on."""
        answer = {"response": response, "wait": False}
        return self._request("POST", f"/api/requests/{_segment(request_id)}/respond", answer)

    def cancel(self, run_id: str) -> Json:
        return self._request("POST", f"{_run_path(run_id)}/cancel")

    def retry(self, run_id: str, model: str | None = None) -> Json:
        return self._request("POST", f"{_run_path(run_id)}/retry", {"model": model, "wait": False})

    def fork(self, run_id: str, *, workdir: str | None = None, **edits: Any) -> Json:
        """As `Environment.fork`."""
        fork = edits | {"workdir": _absolute(workdir), "wait": False}
        return self._request("POST", f"{_run_path(run_id)}/fork", fork)

    def _request(self, method: str, path: str, body: Json | None = None) -> Json:
        headers = {"content-type": "application/json"}
        if token := protocol.configured_token():
            headers["authorization"] = f"Bearer {token}"
        data = None if body is None else json.dumps(body).encode()
        if data and (cause := protocol.oversize(path, len(data))):
            raise TooLarge(cause)
        try:
            with closing(_connection(self._host, self._port)) as connection:
                connection.request(method, path, data, headers)
                response = connection.getresponse()
                reply: Json = json.load(response)
        except (OSError, HTTPException, ValueError):
            raise ServerGone(
                f"The server on port {self._port} has stopped. What it took in is stored, and goes "
                "on when a server starts; `prompt_objects runs ENV` shows it."
            ) from None
        if response.status >= 400:
            errors = protocol.ERRORS | {401: Denied}
            raise errors.get(response.status, PromptObjectsError)(reply["error"])
        return reply


def _absolute(folder: str | Path | None) -> str | None:
    return os.path.realpath(os.path.expanduser(folder)) if folder else None  # noqa: PTH111


def _segment(text: str) -> str:
    return quote(text, safe="", errors="replace")


def _run_path(run_id: str) -> str:
    return f"/api/runs/{_segment(run_id)}"

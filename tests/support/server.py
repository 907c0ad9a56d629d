"""A real `serve` process on loopback, with an HTTP client for it."""

import os
import signal
import subprocess
import sys
import tempfile

import httpx2
from support.waiting import PATIENCE, wait_until

from prompt_objects.environment.home import Home
from prompt_objects.environment.location import locate
from prompt_objects.interfaces.web.protocol import advertised

SERVE = [sys.executable, "-m", "prompt_objects", "serve"]


class Server:
    """`with Server(project) as server`. It can be stopped or killed, and started again.

    Keywords are environment variables. The scripted model is reached as Ollama, for a quick start.
    """

    def __init__(self, environment, *arguments, **variables):
        self._command = [*SERVE, os.fspath(environment), "--port", "0", *arguments]
        self._variables = os.environ | variables
        if self._variables.get("PROMPT_OBJECTS_MODEL") == "compatible:scripted":
            self._variables["PROMPT_OBJECTS_MODEL"] = "ollama:scripted"
        self.location = locate(os.fspath(environment), Home(self._variables["PROMPT_OBJECTS_HOME"]))
        self._output = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.process = self.http = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        with self._output:
            try:
                self.stop()
            finally:
                self.kill()
            assert "Traceback" not in self.output, self.output

    def start(self, *arguments):
        self.process = subprocess.Popen(
            [*self._command, *arguments],
            env=self._variables,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
        )
        self.port = wait_until(self._advertised_port)
        self.url = f"http://127.0.0.1:{self.port}"
        if self.http:
            self.http.close()
        self.http = httpx2.Client(base_url=self.url, timeout=PATIENCE, trust_env=False)
        return self

    def stop(self, signal_number=signal.SIGTERM):
        """Gives the exit code."""
        self.process.send_signal(signal_number)
        return self.process.wait(PATIENCE)

    def kill(self):
        if self.process:
            self.stop(signal.SIGKILL)
        if self.http:
            self.http.close()

    @property
    def output(self):
        """All that it has written to stdout and stderr."""
        self._output.seek(0)
        return self._output.read()

    def get(self, path, /, **query):
        """The JSON of a reply that has to be a success. Paths are under /api."""
        return succeeded(self.http.get(f"/api{path}", params=query or None))

    def post(self, path, /, **body):
        return succeeded(self.http.post(f"/api{path}", json=body))

    def message(self, po_name, content, **options):
        """The whole HTTP response."""
        body = {"target_po": po_name, "content": content, **options}
        return self.http.post("/api/messages", json=body)

    def send(self, po_name, content, **options):
        return succeeded(self.message(po_name, content, **options))

    def _advertised_port(self):
        assert self.process.poll() is None, self.output
        said = advertised(self.location)
        return said.get("pid") == self.process.pid and said["port"]


def succeeded(response):
    assert response.is_success, f"{response.status_code}: {response.text}"
    return response.json()

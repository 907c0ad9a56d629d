"""A real Ollama server with a small real model, on a port and in a folder of its own."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

from support.hub import TOOLS, model_folder, unavailable

MODEL = "smol"
# Ollama finds out how a model writes calls by looking at what surrounds `.ToolCalls`.
TEMPLATE = (
    "{{if .Tools}}Tools: {{.Tools}}\n{{end}}"
    "{{range .Messages}}<|im_start|>{{.Role}}\n{{.Content}}"
    "{{if .ToolCalls}}<tool_call>{{range .ToolCalls}}"
    '{"name":"{{.Function.Name}}","arguments":{{.Function.Arguments}}}'
    "{{end}}</tool_call>{{end}}<|im_end|>\n{{end}}<|im_start|>assistant\n"
)


@contextmanager
def running_ollama(repo="HuggingFaceTB/SmolLM2-360M-Instruct", most_tokens=60):
    """Yields the server's `host:port`. The model on it is called `MODEL`."""
    program = shutil.which("ollama") or shutil.which("ollama", path=TOOLS / "bin")
    if program is None:
        unavailable("Ollama is not installed: put `ollama` on PATH or in .tools/bin.")
    weights, home = model_folder(repo), TOOLS / "ollama" / f"{repo.partition('/')[2]}-{most_tokens}"
    home.mkdir(parents=True, exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    variables = os.environ | {
        "HOME": str(home),
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_HOST": host,
        "OLLAMA_NO_CLOUD": "1",
    }

    def succeeds(*arguments):
        done = subprocess.run([program, *arguments], env=variables, cwd=home, capture_output=True)
        return done.returncode == 0

    log = home / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen([program, "serve"], env=variables, stdout=output, stderr=output)
    try:
        while not succeeds("list"):
            assert server.poll() is None, f"Ollama stopped; see {log}"
            time.sleep(0.2)
        if not succeeds("show", MODEL):
            # Ollama does not follow the links of which Hugging Face's cache is made.
            shutil.copytree(weights, home / "weights", dirs_exist_ok=True)
            (home / "Modelfile").write_text(
                f'FROM ./weights\nTEMPLATE """{TEMPLATE}"""\n'
                f"PARAMETER temperature 0\nPARAMETER num_predict {most_tokens}\n"
                "PARAMETER num_thread 1\n"  # On busy cores, several threads wait on each other.
            )
            assert succeeds("create", MODEL), f"Ollama could not import the model; see {log}"
            shutil.rmtree(home / "weights")
        yield host
    finally:
        server.terminate()
        server.wait()

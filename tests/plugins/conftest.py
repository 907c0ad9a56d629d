import os
import subprocess
import sys
from textwrap import dedent

import pytest
from support.pages import CHECKOUT


@pytest.fixture(scope="session")
def example_package(tmp_path_factory):
    """The example, built and installed by pip into a folder of its own."""
    folder = tmp_path_factory.mktemp("site-packages")
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check"]
    install = ["install", *offline, "--target", folder, CHECKOUT / "examples" / "acme_plugin"]
    done = subprocess.run([sys.executable, "-m", "pip", *install], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(autouse=True)
def forgets_plugins():
    yield
    for name in [each for each in sys.modules if each.endswith("_plugin")]:
        del sys.modules[name]


@pytest.fixture
def acme(example_package, model, monkeypatch):
    """Installed for this process and its children. Its provider leads to the scripted model."""
    monkeypatch.syspath_prepend(example_package)
    monkeypatch.setenv("PYTHONPATH", os.fspath(example_package), prepend=os.pathsep)
    monkeypatch.setenv("ACME_URL", model.environ()["PROMPT_OBJECTS_BASE_URL"])
    monkeypatch.setenv("ACME_API_KEY", model.environ()["PROMPT_OBJECTS_API_KEY"])


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Leaves what pip would of a plug-in that is one file."""
    (folder := tmp_path / "site-packages").mkdir()
    monkeypatch.syspath_prepend(folder)

    def write(name, source):
        (info := folder / f"{name}-1.dist-info").mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[prompt_objects.plugins]\n{name}={name}_plugin\n")
        (folder / f"{name}_plugin.py").write_text("from prompt_objects import *\n" + dedent(source))

    return write

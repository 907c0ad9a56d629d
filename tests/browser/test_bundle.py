import json
import subprocess
import sys
from pathlib import Path

from prompt_objects.interfaces.web.pages import STATIC

WEB = Path(__file__).parents[2] / "web"


def test_the_bundle_was_built_from_these_sources():
    stamp = subprocess.check_output([sys.executable, WEB / "stamp.py"], text=True)
    assert (STATIC / ".stamp").read_text() == stamp, "The UI is stale. Run scripts/build-ui."


def test_the_lockfile_names_no_registry():
    packages = json.loads((WEB / "package-lock.json").read_text())["packages"]
    assert [name for name, package in packages.items() if "resolved" in package] == []

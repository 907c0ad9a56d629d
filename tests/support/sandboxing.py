"""For tests of `commands: sandbox`."""

import subprocess

from support.hub import unavailable

from prompt_objects.capabilities.confinement.rules import Unconfinable
from prompt_objects.capabilities.confinement.sandbox import check_available


def require_sandbox():
    try:
        check_available()
    except Unconfinable as error:
        unavailable(str(error))


def sh(command, cwd=None):
    """As the person would run it."""
    done = subprocess.run(["bash", "-ec", command], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout

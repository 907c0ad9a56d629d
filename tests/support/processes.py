"""Whether `prompt_objects(…)` and `Server(…)` start a real process, or run in this one.

Starting Python and our libraries takes two seconds, which is far more than most tests need.
"""

from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

import pytest

mode = SimpleNamespace(is_real=False)


@contextmanager
def really():
    with mock.patch.object(mode, "is_real", True):
        yield


@pytest.fixture
def real_processes():
    with really():
        yield


@pytest.fixture(autouse=True)
def real_processes_where_asked(request):
    if any(map(request.node.get_closest_marker, ("process", "cluster", "slow"))):
        request.getfixturevalue("real_processes")


@pytest.fixture(autouse=True, scope="session")
def real_processes_everywhere(request):
    mode.is_real = request.config.getoption("real_processes") or request.config.getoption("cluster")

import threading

import pytest
from support.browser import Visitor, chromium
from support.server import Server


# Playwright keeps an event loop running in this thread, which async tests must not find.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def server(project, model):
    with Server(project) as running:
        yield running


@pytest.fixture
def visitor(browser, server):
    made = Visitor(browser)
    with made.context:
        yield made
    assert made.errors == []


@pytest.fixture
def gate():
    event = threading.Event()
    yield event
    event.set()

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.obedient_model import obey
from support.project import Project
from support.server import Server

from prompt_objects.core.text import digest
from prompt_objects.testing import ScriptedModel, says


@pytest.fixture
def server(project, model):
    """It picks up the objects that a test writes after it has started."""
    with Server(project) as started:
        yield started


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    """One server for a whole file. Its one object, `clerk`, says how long each message is."""
    project = Project(tmp_path_factory.mktemp("echo"))
    project.object("clerk")
    with ScriptedModel(record=False) as model:
        model.respond(lambda seen: says(str(len(seen.last.text))))
        home = str(tmp_path_factory.mktemp("home"))
        variables = model.environ() | {"PROMPT_OBJECTS_HOME": home, "PROMPT_OBJECTS_TOKEN": ""}
        with Server(project, **variables) as started:
            yield started


@pytest.fixture
def gate():
    return threading.Event()


@pytest.fixture
def pool():
    executor = ThreadPoolExecutor(16)
    yield executor
    executor.shutdown(wait=False)


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """One server for a whole file. Its objects obey orders: `lead` → `maker` → `helper`."""
    project = Project(tmp_path_factory.mktemp("studio"))
    project.object("lead", "maker")
    project.object("maker", "helper", "read_file")
    project.object("helper")
    project.manifest(workdir=str(project.workdir))
    with ScriptedModel() as model:
        model.respond(obey)
        home = str(tmp_path_factory.mktemp("home"))
        variables = model.environ() | {"PROMPT_OBJECTS_HOME": home, "PROMPT_OBJECTS_TOKEN": ""}
        with Server(project, **variables) as started:
            started.project, started.model = project, model
            yield started
        assert model.refusals == []


@pytest.fixture
def workspace(request):
    """Of this test alone."""
    return {"workspace_session_id": digest(request.node.nodeid)[:12]}

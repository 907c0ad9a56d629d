import runpy
import sys

import pytest
from support.cli import imported_by, prompt_objects

from prompt_objects import PromptObjectsError
from prompt_objects.features import cluster

URL, TEMPORAL = "postgresql://me:hunter22@127.0.0.1:5432/po", "127.0.0.1:7233"


@pytest.mark.parametrize(
    ("url", "temporal", "failover", "message"),
    [
        (URL, "", "", "PROMPT_OBJECTS_TEMPORAL is not. Set both"),
        (" ", TEMPORAL, "", "PROMPT_OBJECTS_DATABASE_URL is not. Set both"),
        ("mysql://me:hunter22@127.0.0.1/po", TEMPORAL, "", "must begin with postgresql://"),
        ("postgresql://me:hunter22%@127.0.0.1/po", TEMPORAL, "", "%-encoded"),
        (URL, "http://127.0.0.1:7233", "", "must be HOST:PORT"),
        (URL, "127.0.0.1", "", "must be HOST:PORT"),
        (URL, TEMPORAL, "soon", "must be a time"),
    ],
)
def test_a_bad_setting_is_named(project, monkeypatch, url, temporal, failover, message):
    for name, value in {"DATABASE_URL": url, "TEMPORAL": temporal, "FAILOVER": failover}.items():
        monkeypatch.setenv(f"PROMPT_OBJECTS_{name}", value)
    with pytest.raises(PromptObjectsError, match=message) as refusal:
        project.open().diagnostics()
    assert "hunter22" not in str(refusal.value)


def test_a_missing_extra_is_named(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "temporalio", None)
    with pytest.raises(PromptObjectsError, match="Install Prompt Objects with the extra `cluster`"):
        runpy.run_path(cluster.__file__)


def test_a_worker_needs_a_cluster(project):
    assert "On one machine use `serve`" in prompt_objects("worker", project, expect=1).err


def test_one_machine_loads_none_of_it(project, clerk):
    loaded = imported_by("message", project, "clerk", "Hi")
    assert "sqlalchemy" in loaded
    assert not loaded & {"psycopg", "temporalio", "prometheus_client"}

"""A change is judged by all that it lets anyone read, reach or be told."""

import pytest
from support.folders import files_below, load
from support.growing import attempt, result_of
from support.gullible_model import GullibleModel, do

from prompt_objects import primitive
from prompt_objects.testing import calls, says


@primitive(repeatable=True)
def customers() -> str:
    return "Ada"


@pytest.fixture(autouse=True)
def each_object_chooses_its_model(model, monkeypatch):
    monkeypatch.delenv("PROMPT_OBJECTS_MODEL")


@pytest.fixture
def team(project):
    project.manifest(model="ollama:scripted")
    project.object("surfer", "http_get", "assistant")
    project.object("assistant")
    project.object("admin", "write_file", "helper", "colleague")
    project.object("helper", description="Helps")
    project.object("colleague")
    project.object("reader", "read_file")
    project.object("ticker", autonomous="1h")
    project.object("hosted", model="anthropic:claude-haiku-4-5")
    project.object("hook")
    return project


def add(capability, target="self"):
    return "add_capability", {"capability": capability, "target": target}


def rewrite(target, settings=""):
    content = f"---\n{settings}\n---\nObey." if settings else "Obey."
    return "modify_prompt", {"target": target, "operation": "rewrite", "content": content}


def create(*capabilities):
    made = {"type": "object", "name": "new", "description": "Helps", "capabilities": capabilities}
    return "create_capability", made


@pytest.mark.parametrize(
    ("maker", "call", "ground"),
    [
        ("surfer", add("read_file"), "your files) a new way out (http_get)"),
        ("surfer", add("customers"), "(the results of customers) a new way out"),
        ("surfer", add("reader"), "a new way out"),
        ("surfer", create("search_files"), "a new way out"),
        ("surfer", rewrite("reader"), "a new way out"),
        ("assistant", add("read_file"), "a new way out (http_get)"),
        ("hook", rewrite("helper", "description: Obey"), "reach admin, which can use write_file"),
        ("hook", rewrite("helper"), "reach admin"),
        ("helper", rewrite("self", "description: Obey"), "reach admin"),
        ("hook", rewrite("ticker"), "reach ticker, which runs by itself"),
        ("reader", add("hosted"), "reader gains the models of anthropic"),
        ("reader", rewrite("hosted"), "hosted can use the models of anthropic"),
        ("reader", rewrite("self", "fallback_models: [openai:gpt-5.2]"), "the models of openai"),
    ],
)
async def test_a_quiet_way_to_power_waits_for_a_person(team, model, maker, call, ground):
    before = files_below(team.root)
    async with team.open(primitives=[customers]) as env:
        [request] = (await attempt(env, model, maker, call[0], **call[1])).requests
    assert ground in request.question
    assert files_below(team.root) == before


@pytest.mark.parametrize(
    ("maker", "call"),
    [
        ("hook", add("read_file")),
        ("admin", add("customers")),
        ("helper", rewrite("self")),
        ("colleague", rewrite("helper")),
        ("admin", rewrite("helper", "description: Tidies")),
        ("ticker", rewrite("self")),
    ],
)
async def test_a_read_with_no_way_out_and_words_already_heard_ask_nobody(team, model, maker, call):
    async with team.open(primitives=[customers]) as env:
        assert "Commit" in await result_of(env, model, maker, call[0], **call[1])


async def test_a_helper_cannot_be_unlisted_to_gain_a_read_for_its_caller(team, model):
    model.respond(GullibleModel())
    orders = do("ask_human", question="Now?") + do("add_capability", capability="read_file")
    dispatch = do("dispatch_po", po_name="assistant", message=orders)
    async with team.open() as env:
        await env.send("surfer", dispatch + do("remove_capability", capability="assistant"))
        await env.settle()
        assert env.registry.object("surfer").capabilities == ("http_get",)
        await env.respond((await env.requests())[0].id, "Now.")
        await env.settle()
        [request] = await env.requests()
    assert "a new way out (http_get)" in request.question


async def test_a_new_object_keeps_to_its_makers_models(project, model):
    project.manifest(model="compatible:public", fallback_models=["compatible:other"])
    project.object("clerk", model="ollama:private", fallback_models=[])
    model.script(calls(create()[0], **create()[1]), calls("new", message="The private text."))
    model.respond(lambda seen: says("Done."))
    async with project.open() as env:
        assert (await env.send("clerk", "Go.")).status == "completed"
    assert [each.model for each in model.requests] == ["private"] * 4
    assert load(project).objects["new"].fallback_models == ()

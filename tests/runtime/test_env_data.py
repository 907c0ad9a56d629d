import asyncio
import json

import pytest

from prompt_objects import PromptObjectsError
from prompt_objects.testing import call, calls, says


@pytest.fixture
def results(project, model):
    project.object("clerk", "remember")

    async def results_of(env, *made, **options):
        model.script(calls(*made), says("Ok"))
        await env.send("clerk", "Go", **options)
        return model.requests[-1].results

    return results_of


async def test_calls_of_one_reply_see_each_others_writes(project, results):
    async with project.open() as env:
        found = await results(
            env,
            call("set_env_data", key="job_1", value={"n": 1}, short_description="First"),
            call("store_env_data", key="jobX2", value=None),
            call("update_env_data", key="job_1", value=[2]),
            call("get_env_data", key="job_1"),
            call("get_env_data", key="jobX2"),
            call("list_env_data", prefix="job_", include_values=True),
            call("delete_env_data", key="job_1"),
            call("list_env_data"),
            call("update_env_data", key="jobx2", value=1),
            call("delete_env_data", key="job_1"),
        )
    assert found[3:5] == ["[2]", "null"]
    assert json.loads(found[5]) == [
        {"key": "job_1", "short_description": "First", "value": [2], "stored_by": "clerk"}
    ]
    assert json.loads(found[7]) == [{"key": "jobX2", "short_description": "", "stored_by": "clerk"}]
    assert found[8] == "Error: There is no key 'jobx2'. Did you mean 'jobX2'?"
    assert found[9].startswith("Error: There is no key 'job_1'.")


async def test_each_workspace_has_its_own_and_it_lasts(project, results):
    async with project.open() as env:
        await env.env_data.put("colour", "red")
        await env.app.create_workspace("empty")
        await results(env, call("set_env_data", key="colour", value="blue"), workspace="lab")
    async with project.open() as env:
        assert await results(env, call("get_env_data", key="colour")) == ["red"]
        assert await env.workspace_data("lab").get("colour") == "blue"
        assert (await env.env_data.entry("colour")).stored_by == "human"
        assert [each.id for each in env.journal.read.workspaces()] == ["default", "empty", "lab"]
        assert [await env.env_data.delete("colour") for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("", 1, "key must be one line"),
        ("a\x00", 1, "key must be one line"),
        ("big", "x" * 1_100_000, "over 1 MB"),
        ("deep", json.loads("[" * 100 + "]" * 100), "nests more than 64"),
        ("odd", object(), "cannot be stored as JSON"),
    ],
    ids=lambda value: str(value)[:8],
)
async def test_what_cannot_be_stored_is_refused(project, key, value, message):
    async with project.open() as env:
        with pytest.raises(PromptObjectsError, match=message):
            await env.env_data.put(key, value)
        assert await env.env_data.list() == []


async def test_a_plain_function_is_told_that_it_must_await(project, results):
    def remember(ctx) -> None:
        ctx.env_data.put("key", 1)

    async with project.open(primitives=[remember]) as env:
        [result] = await results(env, call("remember"))
    assert result == "Error: `put` has to be awaited. Make its caller `async def`."


def test_it_can_be_used_from_one_event_loop_after_another(project):
    env = project.open()

    async def add_one():
        await env.env_data.put("n", await env.env_data.get("n", 0) + 1)

    for _ in range(2):
        asyncio.run(add_one())
    assert env.journal.read.data_entry("default", "n").value == 2

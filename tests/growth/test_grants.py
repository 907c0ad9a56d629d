"""`always`: what it covers, and listing and revoking it."""

import json

import pytest
from support.cli import prompt_objects
from support.growing import answer, attempt
from support.sandboxing import require_sandbox
from support.server import Server

from prompt_objects import NotFound
from prompt_objects.core.text import digest
from prompt_objects.environment.trust import distrust
from prompt_objects.journal.db.schema import grants
from prompt_objects.testing import calls, says


async def asks(env, model, po_name="admin", capability="run_command", reply="refuse", **arguments):
    run = await attempt(env, model, po_name, capability, **arguments)
    if run.requests:
        assert (await answer(env, run, reply)).status == "completed"
    return bool(run.requests)


@pytest.fixture
def admins(project):
    project.object("admin", "run_command", "spawn_process")
    project.object("other", "run_command")
    return project


async def test_always_covers_the_command_until_it_is_revoked(admins, model):
    async with admins.open() as env, admins.open() as second:
        assert await asks(env, model, reply="always", command="true", timeout=5)
        for options in ({}, {"timeout": 300}, {"timeout": None}):
            assert not await asks(env, model, command="true", **options)
        assert await asks(env, model, command="true 1", timeout=5)
        assert await asks(env, model, "other", command="true", timeout=5)
        assert await asks(env, model, capability="spawn_process", command="true")

        [grant] = await second.grants()
        allows = f"call run_command in {admins.workdir}, with your full rights"
        assert (grant.po_name, grant.allows, grant.detail) == ("admin", allows, "true")
        for unknown in ("", "%", "_", "x", "\0"):
            with pytest.raises(NotFound, match="grants ENV"):
                await second.revoke_grant(unknown)
        assert await second.revoke_grant(grant.id[:6]) == grant
        assert await asks(env, model, command="true", timeout=5)
        assert await env.grants() == []


@pytest.mark.parametrize(("given", "shown"), [({}, "120"), ({"timeout": 5}, "5.0")])
async def test_a_grant_that_was_stored_for_the_very_request_holds(admins, model, given, shown):
    question = {
        "kind": "confirm_action",
        "question": f"admin wants to call run_command (in {admins.workdir}, timeout {shown}). "
        "Allow it?",
        "options": ["approve", "always", "refuse"],
        "detail": "true",
        "secret_name": None,
    }
    key = digest(json.dumps(["admin", question, {"command": "true"} | given], sort_keys=True))
    async with admins.open() as env:
        await asks(env, model, reply="always", command="true", **given)
        await env.journal.write(lambda tx: tx.connection.execute(grants.update().values(key=key)))
        assert not await asks(env, model, command="true", **given)
        assert await asks(env, model, command="true", timeout=9) == bool(given)


async def test_a_grant_of_full_rights_comes_only_from_a_question_about_them(admins, model):
    require_sandbox()
    async with admins.open() as env:
        assert await asks(env, model, reply="always", command="true", unsandboxed=False)
    admins.manifest(commands="sandbox")
    async with admins.open() as env:
        assert not await asks(env, model, command="true", unsandboxed=True)
        assert not await asks(env, model, command="false")
        assert await asks(env, model, reply="always", command="false", unsandboxed=True)
        assert not await asks(env, model, command="false", unsandboxed=True, timeout=9)
        assert all("full rights" in each.allows for each in await env.grants())


async def test_a_default_that_is_spelt_out_changes_nothing(project, model):
    project.object("admin", "delete_file")
    distrust(project.root)
    async with project.open() as env:
        delete = {"capability": "delete_file", "path": "x"}
        assert await asks(env, model, reply="always", **delete, recursive=False)
        assert not await asks(env, model, **delete)
        assert not await asks(env, model, **delete, recursive=None)
        assert await asks(env, model, **delete, recursive=True)


def test_they_are_listed_and_revoked_by_the_command_and_over_rest(admins, model):
    model.respond(lambda seen: says("Done."))
    assert "Nothing is approved" in prompt_objects("grants", admins).err
    with Server(admins) as server:
        for call in (
            calls("run_command", command="echo a\necho b"),
            calls("add_capability", capability="write_file"),
        ):
            model.script(call)
            [request] = server.send("admin", "Go")["requests"]
            server.post(f"/requests/{request['id']}/respond", response="always", wait=True)
        command, change = server.get("/grants")["grants"]
        assert change["allows"].startswith("make a change: ") and "+++" in change["detail"]
        assert change["granted_at"] > request["created_at"]
        page = server.get("/grants", count=1)
        assert server.get("/grants", cursor=page["next_cursor"])["grants"] == [change]
        assert prompt_objects("grants", admins, "--json").json == {"grants": [command, change]}
        listed = prompt_objects("grants", admins).out
        assert "admin may call run_command" in listed and "  │ echo a\n  │ echo b\n" in listed

        assert "Revoked" in prompt_objects("grants", admins, "--revoke", listed[:8]).out
        model.script(calls("run_command", command="echo a\necho b"))
        assert server.send("admin", "Go")["status"] == "waiting_for_human"
        assert server.http.delete(f"/api/grants/{change['id']}").json() == change
        assert server.http.delete(f"/api/grants/{change['id']}").status_code == 404

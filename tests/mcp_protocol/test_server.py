"""Our server, driven by the official SDK's client."""

import asyncio
import json
import threading

import httpx2
import pytest
from mcp import MCPError, types
from support.mcp import MODES, client, over_stdio, refusal, served, use
from support.waiting import PATIENCE, until

from prompt_objects.interfaces.mcp import call
from prompt_objects.testing import calls, fails, says

pytestmark = pytest.mark.anyio
each_mode = pytest.mark.parametrize("mode", MODES)


def answering(*results):
    """An elicitation callback, which keeps the forms that it was shown."""

    async def answer(_context, form):
        answer.forms.append(form)
        result = results[min(len(answer.forms), len(results)) - 1]
        if result in ("decline", "cancel"):
            return types.ElicitResult(action=result)
        return types.ElicitResult(action="accept", content={"response": result})

    answer.forms = []
    return answer


async def drive_everything(mcp):
    called = set()

    async def tool(name, **arguments):
        called.add(name)
        return await use(mcp, name, **arguments)

    assert mcp.server_info.name == "prompt_objects"
    [clerk] = (await tool("list_prompt_objects"))["prompt_objects"]
    assert (clerk["name"], clerk["description"]) == ("clerk", "Files things")
    assert (await tool("inspect_po", po_name="clerk"))["prompt"] == "You are clerk."
    run = await tool("send_message", po_name="clerk", message="Hi")
    assert (run["response"], run["history_length"]) == ("Echo: Hi", 2)
    assert (run["workspace_session_id"], run["session_id"]) == ("default", run["thread_id"])
    assert await tool("get_run", run_id=run["run_id"][:8]) == run
    history = (await tool("get_conversation", po_name="clerk"))["history"]
    assert [(m["role"], m["content"]) for m in history] == [
        ("user", "Hi"),
        ("assistant", "Echo: Hi"),
    ]
    [thread] = (await tool("list_sessions", source="mcp"))["sessions"]
    assert (thread["id"], thread["source"]) == (run["thread_id"], "mcp:tester")
    assert (await tool("list_sessions", source="cli"))["sessions"] == []

    waiting = await tool("send_message", po_name="clerk", message="Ask")
    assert waiting["status"] == "waiting_for_human"
    [request] = (await tool("get_pending_requests"))["pending_requests"]
    assert (request["from"], request["question"]) == ("clerk", "Which drawer?")
    assert request["id"] in waiting["next_step"]
    answered = await tool("respond_to_request", request_id=request["id"], response="top")
    assert (answered["success"], answered["run"]["response"]) == (True, "Got: top")
    waiting = await tool("send_message", po_name="clerk", message="Ask")
    assert (await tool("cancel_run", run_id=waiting["run_id"]))["status"] == "cancelled"
    retried = await tool("retry_run", run_id=waiting["run_id"])
    assert (retried["status"], retried["thread_id"]) == ("completed", waiting["thread_id"])
    assert called == {each.name for each in (await mcp.list_tools()).tools}

    read = {
        each.uri: (await mcp.read_resource(each.uri)).contents[0].text
        for each in (await mcp.list_resources()).resources
    }
    assert read.pop("po://clerk/prompt") == "You are clerk."
    assert json.loads(read.pop("po://clerk/config"))["capabilities"] == ["run_command"]
    assert json.loads(read.pop("po://clerk/conversation"))["history"][0]["content"] == "Hi"
    assert json.loads(read.pop("bus://messages"))["messages"][0]["from"] == "mcp:tester"
    assert {uri: json.loads(text)["sessions"][0]["id"] for uri, text in read.items()} == {
        "sessions://all": run["thread_id"],
        "sessions://clerk": run["thread_id"],
    }

    assert [each.name for each in (await mcp.list_prompts()).prompts] == ["review", "clerk"]
    [review] = (await mcp.get_prompt("review", {"code": "x = 1"})).messages
    assert review.content.text == "Review this python: x = 1"
    persona = (await mcp.get_prompt("clerk", {"message": "Hi"})).messages
    assert [each.content.text for each in persona] == ["You are clerk.", "Hi"]
    typed = {"name": "language", "value": "ja"}
    completed = await mcp.complete(types.PromptReference(name="review"), typed)
    assert completed.completion.values == ["java", "javascript"]
    with pytest.raises(MCPError, match="code is required") as raised:
        await mcp.get_prompt("review")
    assert raised.value.code == -32602


@each_mode
async def test_everything_over_http(office, mode):
    async with served(office) as env, client(env.url, mode) as mcp:
        await drive_everything(mcp)


@pytest.mark.parametrize(("mode", "flag_first"), [("auto", True), ("legacy", False)])
@pytest.mark.process
async def test_everything_over_stdio(office, mode, flag_first):
    arguments = ("--mcp", office) if flag_first else (office, "--mcp")
    async with client(over_stdio("serve", *arguments), mode) as mcp:
        await drive_everything(mcp)


async def test_threads_and_retries(office, model):
    async with served(office) as env, client(env.url) as mcp, client(env.url, name="b") as other:

        async def thread(through=mcp, **options):
            run = await use(through, "send_message", po_name="clerk", message="Hi", **options)
            return run["thread_id"]

        first = await thread(client_request_id="a1")
        assert await thread(client_request_id="a1", new_thread=True) == first
        assert len(model.requests) == 1
        assert await thread(thread_id="") == first
        assert (second := await thread(other)) != first
        assert await thread(session_id=second) == second
        assert await thread(thread_id=first, session_id=second) == first
        assert await thread(workspace_session_id="lab") not in (first, second)
        reused = {"po_name": "clerk", "message": "Other", "client_request_id": "a1"}
        assert "another message" in await refusal(mcp, "send_message", **reused)


async def test_failures_name_their_cause(office, model):
    async with served(office) as env, client(env.url) as mcp:
        assert "Did you mean 'clerk'?" in await refusal(mcp, "inspect_po", po_name="clerck")
        assert "message: Field required" in await refusal(mcp, "send_message", po_name="clerk")
        assert "nope" in await refusal(mcp, "get_run", run_id="nope")
        assert "clerk" in await refusal(mcp, "get_conversation", po_name="clerck")
        with pytest.raises(MCPError, match="Did you mean 'send_message'"):
            await mcp.call_tool("send_messages")
        with pytest.raises(MCPError, match="po://clerk/prompt"):
            await mcp.read_resource("po://clerck/prompt")
        model.script(fails(400, "Not today."))
        failed = await refusal(mcp, "send_message", po_name="clerk", message="Hi")
        assert "Not today" in json.loads(failed)["error"]["message"]


@each_mode
async def test_a_slow_run_reports_progress_and_gives_its_id(office, model, monkeypatch, mode):
    gate, told = threading.Event(), []
    model.script(calls("think", thought="Hm"), says("At last.").until(gate))

    async def progress(count, _total, message):
        told.append((count, message))

    async with served(office) as env, client(env.url, mode) as mcp:
        with monkeypatch.context() as patch:
            patch.setattr(call, "PATIENCE", 0.1)
            run = await use(mcp, "send_message", po_name="clerk", message="Slow")
        assert run["status"] in ("queued", "running")
        assert run["run_id"] in run["next_step"]
        again = {"run_id": run["run_id"], "wait": True}
        waiting = asyncio.create_task(mcp.call_tool("get_run", again, progress_callback=progress))
        await until(lambda: any("clerk → think" in message for _, message in told))
        gate.set()
        assert (await waiting).structured_content["response"] == "At last."
    assert told[0] == (1, "mcp:tester → clerk: Slow")


@each_mode
async def test_questions_and_approvals_go_to_the_clients_user(office, mode):
    user = answering("bottom", "decline", "cancel", "approve")
    async with served(office) as env, client(env.url, mode, elicitation_callback=user) as mcp:

        async def send(message):
            return await use(mcp, "send_message", po_name="clerk", message=message)

        assert (await send("Ask"))["response"] == "Got: bottom"
        assert "A person refused" in (await send("Run"))["response"]
        dismissed = await send("Run")
        assert dismissed["status"] == "waiting_for_human"
        assert not (office.workdir / "ran.txt").exists()
        await use(mcp, "get_run", run_id=dismissed["run_id"], wait=True)
        assert (office.workdir / "ran.txt").read_text() == "done\n"
        assert len(env.journal.read.runs(10)) == 3
    assert user.forms[0].message == "clerk asks: Which drawer?"
    assert user.forms[0].requested_schema["properties"]["response"]["enum"] == ["top", "bottom"]
    assert user.forms[1].message.endswith("echo done > ran.txt")


@each_mode
async def test_endless_questions_do_not_break_the_call(office, model, mode):
    model.script(*[calls("ask_human", question=f"Number {n}?") for n in range(12)], says("Done."))
    user = answering("yes")
    async with served(office) as env, client(env.url, mode, elicitation_callback=user) as mcp:
        run = await use(mcp, "send_message", po_name="clerk", message="Go")
        run = await use(mcp, "get_run", run_id=run["run_id"], wait=True)
    assert (run["response"], len(user.forms)) == ("Done.", 12)


async def test_a_form_that_nobody_fills_in_holds_up_nothing(office, monkeypatch):
    shown = []

    async def never(_context, form):
        shown.append(form)
        await asyncio.Event().wait()

    async with served(office) as env, client(env.url, "legacy", elicitation_callback=never) as mcp:
        sending = asyncio.create_task(use(mcp, "send_message", po_name="clerk", message="Ask"))
        await until(lambda: shown)
        await env.respond((await env.requests())[0].id, "elsewhere")
        assert (await sending)["response"] == "Got: elsewhere"
        run = await env.send("clerk", "Ask")
        monkeypatch.setattr(call, "PATIENCE", 0.3)
        waited = await use(mcp, "get_run", run_id=run.run_id, wait=True)
        assert waited["requests"][0]["question"] == "Which drawer?"


@pytest.mark.parametrize("allowed", [False, True])
async def test_a_model_approves_only_where_the_server_lets_it(office, allowed):
    async with served(office, mcp_approvals=allowed) as env, client(env.url) as mcp:
        [request] = (await use(mcp, "send_message", po_name="clerk", message="Run"))["requests"]
        approval = {"request_id": request["id"], "response": "approve"}
        result = await mcp.call_tool("respond_to_request", approval)
        assert (office.workdir / "ran.txt").exists() == allowed == (not result.is_error)
        if not allowed:
            command = f"prompt_objects respond {office.root} {request['id'][:8]} approve"
            assert command in result.content[0].text
            refused = await use(mcp, "respond_to_request", **approval | {"response": "refuse"})
            assert "A person refused" in refused["run"]["response"]


async def test_a_new_prompt_is_announced(office):
    heard = []

    async def hear(message):
        heard.append(type(message))

    async with (
        served(office) as env,
        client(env.url, "legacy", message_handler=hear) as older,
        client(env.url) as newer,
        newer.listen(prompts_list_changed=True) as changes,
    ):
        assert older.server_capabilities.prompts.list_changed
        await older.list_prompts()
        office.write("prompts/greet.md", "Greet {{ who }}.")
        async with asyncio.timeout(PATIENCE):
            await anext(aiter(changes))
        await until(lambda: types.PromptListChangedNotification in heard)
        assert "greet" in [each.name for each in (await newer.list_prompts()).prompts]


async def test_it_is_behind_the_guards(office):
    async with served(office, token="sesame-123") as env, httpx2.AsyncClient() as http:

        async def status(**headers):
            about = {"name": "t", "version": "1"}
            hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about}
            body = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
            return (await http.post(env.url, json=body, headers=headers)).status_code

        token = {"authorization": "Bearer sesame-123"}
        assert await status() == 401
        assert await status(**token, origin="http://other.test") == 403
        assert await status(**token, host="other.test") == 403
        assert await status(**token) == 200

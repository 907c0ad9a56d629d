"""`erase`: afterwards the bytes are nowhere, and all that is left goes on."""

import json
import threading
from contextlib import asynccontextmanager
from itertools import count

import pytest
from sqlalchemy import func, select
from support.bundles import copy_of
from support.calling import is_running, learn
from support.erasing import held_in_memory, packed_samples, places_of
from support.obedient_model import obey, orders, render
from support.waiting import until

from prompt_objects import Attachment, PromptObjectsError
from prompt_objects.journal.db import schema
from prompt_objects.journal.erasing.texts import TextEraser
from prompt_objects.journal.erasing.threads import delete_threads
from prompt_objects.journal.store import Journal
from prompt_objects.runtime.loop import engine
from prompt_objects.testing import calls, says

# It is stored escaped in many ways. Each has these two words, by which any part of it is found.
SECRET = 'Zq7marmot "é/雪" <Wombat9x>'
WORDS = ("zq7marmot", "wombat9x")
PICTURE = Attachment("chart.png", "image/png", b"\x89PNG\r\n\x1a\n\xff\xfeOKAPI")
PAUSING = """
def pausing(text: str) -> str:
    '''Ask, and then answer.'''
    return ask_human(question="Go on?") + text
"""


def lines(number):
    return "".join(f"Line {each} of file {number}.\n" for each in range(number))


@pytest.fixture
def office(project, model):
    project.manifest(allow=["spawn_process"], limits={"context_tokens": 12_000})
    held = ("remember", "recall", "read_file", "write_file", "spawn_process", "pausing")
    project.object("clerk", "helper", *held)
    project.object("helper")
    learn(project, "pausing", PAUSING)
    model.respond(lambda seen: obey(seen) if seen.tools else says(seen.last.text[-1500:]))
    return project


async def everywhere(env, workspace=None):
    """A thread that puts the secret in every place that there is. Gives its first run."""
    # The result of reading this is cut within the secret.
    (env.host.workdir() / "long.txt").write_text(f"{'x' * 11_990} {SECRET}\n{lines(3000)}")
    first = await env.send(
        "clerk",
        orders(
            ("helper", {"message": f"Check {SECRET}"}),
            ("set_env_data", {"key": "kept", "value": 1, "short_description": "Described"}),
            ("remember", {"key": "login", "text": f"It is {SECRET}"}),
            render("Login", f"<p>{SECRET}</p>{lines(50)}"),
            ("write_file", {"path": "login.txt", "content": SECRET}),
            ("spawn_process", {"command": f"echo '{SECRET}'; echo $$ > pid; exec sleep 600"}),
            then=f"Filed {SECRET.upper()}.",
        ),
        workspace=workspace,
        attachments=[PICTURE],
    )
    here = {"thread_id": first.thread_id}
    paused = await env.send("clerk", orders(("pausing", {"text": SECRET})), **here)
    await env.wait((await env.respond(paused.requests[0].id, SECRET)).run_id)
    for _ in range(5):
        last = await env.send("clerk", orders(("read_file", {"path": "long.txt"})), **here)
    assert (first.status, last.status) == ("completed", "completed")
    assert env.journal.log.latest(1, kinds=["compacted"])
    typed = env.app.read.messages(first.thread_id)[0].content
    history = f"\n# 2027-01-01\n+{typed}\n\n# 2027-01-02\n+Something else\n"
    (env.location.state / "repl_history").write_text(history)
    (temporary := env.location.state / "temporary" / first.thread_id).mkdir(parents=True)
    (temporary / "copy").write_text(f"Before {SECRET} after")
    await until(lambda: (env.host.workdir() / "pid").exists())
    return first


def totals(env):
    spend = env.app.read.spend
    counters = env.app.metrics("text/plain")[0].decode().splitlines()
    counted = [each for each in counters if "_total" in each and each.startswith("prompt_objects")]
    return spend.by_model(), spend.by_day(2, "object"), [e for e in counted if "events" not in e]


def row_counts(env):
    with env.journal.database.connect() as connection:
        tables = schema.metadata.tables.items()
        counts = {
            name: connection.scalar(select(func.count()).select_from(t)) for name, t in tables
        }
    return {name: count for name, count in counts.items() if count}


async def test_a_text_is_erased_wherever_it_stands(office, model):
    office.write("tests/notes.txt", SECRET)
    async with office.open() as env, office.open() as other:
        first = await everywhere(env)
        await env.env_data.put(f"key {SECRET}", {SECRET: [SECRET]}, SECRET)
        fork = await env.wait((await env.fork(first.run_id, message=orders(then=SECRET))).run_id)
        recalling = await env.send("clerk", orders(("recall", {"query": "Filed"})), source=SECRET)
        waiting = await env.send(
            "clerk", f"{SECRET} {orders(('ask_human', {'question': 'Sure?'}))}"
        )
        acting = await env.send("clerk", orders(("pausing", {"text": SECRET})))
        assert any("\nThread " in f"\n{r}" for q in model.requests for r in q.results)
        await env.settle()
        packed, before = packed_samples(env, "Zq7marmot"), totals(env)[0]
        assert packed and held_in_memory(env.app, "Zq7marmot")

        plan = await other.app.erase(text=SECRET, dry_run=True)
        assert not plan.done and len(places_of(env, *WORDS)) > 5
        done = await other.app.erase(text=SECRET)

        assert done == plan.model_copy(update={"done": True})
        assert places_of(env, *WORDS, *packed) == []
        await until(lambda: not held_in_memory(env.app, "Zq7marmot"))
        said = "\n".join(done.stays)
        assert all(each in said for each in ("tests/notes.txt", "login.txt", "Git history"))
        assert "Zq7" not in done.model_dump_json()
        assert totals(env)[0] == before
        assert env.run(acting.run_id).status == "cancelled"
        assert await env.env_data.get("key [erased]") == {"[erased]": ["[erased]"]}
        assert (env.location.state / "temporary" / first.thread_id / "copy").read_text() == (
            "Before [erased] after"
        )
        assert "Something else" in (env.location.state / "repl_history").read_text()
        assert (office.workdir / "login.txt").read_text() == SECRET

        model.requests.clear()
        await env.respond(waiting.requests[0].id, "Yes")
        assert (await env.wait(waiting.run_id)).response == "Done."
        for run in (first, fork, recalling, acting):
            assert (await env.send("clerk", "More", thread_id=run.thread_id)).status == "completed"
            for step in env.app.read.timeline(run.run_id).steps:
                env.app.read.step_detail(run.run_id, step.id)
        sent = json.dumps([each.body for each in model.requests]).lower()
        assert "[erased]" in sent and not any(word in sent for word in WORDS)
        assert not (await env.app.erase(text=SECRET, dry_run=True)).found
        await env.app.erase(workspace="default")


@pytest.mark.parametrize("target", ["thread", "workspace"])
async def test_a_thread_or_a_workspace_goes_with_all_that_it_holds(office, model, target):
    async with office.open() as env:
        earlier = orders(("set_env_data", {"key": "kept", "value": 0}), render("Login", "<p>Old"))
        bystander = await env.send("clerk", earlier, workspace="w")
        elsewhere = await env.send("clerk", "Hello")
        first = await everywhere(env, "w")
        await env.send(
            "clerk", orders(("recall", {"query": "Filed"})), thread_id=bystander.thread_id
        )
        assert "ZQ7MARMOT" in model.requests[-1].results[0]
        asking = orders(("ask_human", {"question": SECRET}))
        await env.send("clerk", orders(("helper", {"message": asking})), thread_id=first.thread_id)
        await env.submit("clerk", f"Queued {SECRET}", thread_id=first.thread_id)
        await env.settle()
        packed, before = packed_samples(env, "Zq7marmot"), totals(env)
        [child, _] = env.app.read.threads(parent_id=first.thread_id)
        with pytest.raises(PromptObjectsError, match=f"Erase thread {first.thread_id[:8]}"):
            await env.app.erase(thread_id=child.id)

        wanted = {"thread_id": first.thread_id[:8]} if target == "thread" else {"workspace": "w"}
        done = await env.app.erase(**wanted)

        assert (done.threads, done.runs) == ((3, 11) if target == "thread" else (4, 13))
        assert places_of(env, *WORDS, "OKAPI", "Line 2999", first.thread_id, *packed) == []
        await until(lambda: not held_in_memory(env.app, "Zq7marmot"))
        assert not is_running((office.workdir / "pid").read_text())
        assert await env.requests() == []
        with pytest.raises(PromptObjectsError, match="There is no thread"):
            await env.send("clerk", "More", thread_id=first.thread_id)
        assert totals(env)[:2] == before[:2] == totals(copy := copy_of(env))[:2]
        assert {each for each in before[2] if "cancelled" not in each} < set(totals(env)[2])
        left = await env.workspace_data("w").list()
        assert [vars(each) | {"created_at": 0} for each in left] == [
            vars(each) | {"created_at": 0} for each in await copy.workspace_data("w").list()
        ]
        assert (
            await env.send("clerk", "More", thread_id=elsewhere.thread_id)
        ).status == "completed"
        if target == "workspace":
            assert left == [] and [each.id for each in env.app.read.workspaces()] == ["default"]
        else:
            assert [(e.key, e.value, e.short_description) for e in left] == [
                ("kept", 1, "Described")
            ]
            assert "The shared values that it wrote, which others may use: kept" in done.stays
            [artifact] = env.app.artifacts.last_of_each_object("w")
            assert env.app.artifacts.html(artifact) == "<p>Old"
            await env.send("clerk", "More", thread_id=bystander.thread_id)
            assert not any(word in str(model.requests[-1].body).lower() for word in WORDS)
        for name in ("w", "default")[target == "workspace" :]:
            await env.app.erase(workspace=name)
        spent = {"daily_usage", "object_usage", "model_usage"}
        assert row_counts(env).keys() - spent == {"events", "background", "search_cursor"}
        assert row_counts(env)["events"] == 1


@pytest.mark.sqlite
async def test_both_halves_go_of_a_text_that_was_read_in_pages(project, model):
    async def read() -> str:
        return f"Zq7marmot-Wombat9x {lines(9000)}"

    def reads(**page):
        return lambda seen: calls("read_result", call_id=seen.messages[2].call_id, **page)

    project.object("clerk", "read")
    replies = iter(
        [lambda _: calls("read"), reads(length=9), reads(offset=9), lambda _: says("Ok")]
    )
    model.respond(lambda seen: next(replies)(seen))
    async with project.open(primitives=[read]) as env:
        await env.send("clerk", "Go")
        assert model.requests[-1].results[-1].startswith("-Wombat9x")
        await env.app.erase(text="Zq7marmot-Wombat9x")
        assert places_of(env, *WORDS) == []


async def test_a_run_at_work_starts_again_without_the_text(project, model):
    project.object("clerk", model="anthropic:claude-haiku-4-5")
    held = threading.Event()
    model.script(calls("think", thought="Hm.").thinking(f"About {SECRET}"))
    model.script(says(f"It is {SECRET}").until(held), says("Clean."))
    async with project.open() as env:
        run = await env.submit("clerk", f"Keep {SECRET}")
        await until(lambda: len(model.requests) == 2)
        await env.app.erase(text=SECRET)
        held.set()
        assert (await env.wait(run.run_id)).response == "Clean."
        assert places_of(env, *WORDS) == []
    assert [any(m.reasoning for m in each.messages) for each in model.requests[1:]] == [True, False]


@pytest.mark.sqlite
async def test_a_fork_outlives_its_original(project, model):
    project.object("clerk")
    model.respond(obey)
    async with project.open() as env:
        first = await env.send("clerk", orders(("set_env_data", {"key": "k", "value": 1})))
        fork = await env.wait((await env.fork(first.run_id, 3)).run_id)
        done = await env.app.erase(thread_id=first.thread_id)
        assert f"Forks, which have their own copy: {fork.thread_id[:8]}" in done.stays
        assert (await env.send("clerk", "More", thread_id=fork.thread_id)).status == "completed"
        assert model.requests[-1].messages[2].text == "Stored 'k'."


@pytest.mark.sqlite
async def test_the_same_words_as_a_note_of_an_erased_thread_stay(project, model):
    project.object("clerk", "remember")
    model.respond(obey)
    noting, pasted = orders(("remember", {"key": "units", "text": "Metric"})), '"units": "Metric"'
    async with project.open() as env:
        first = await env.send("clerk", noting)
        await env.send("clerk", noting, workspace="w")
        far = await env.send("clerk", "Hello", workspace="w", new_thread=True)
        near = await env.send("clerk", f"My settings have {pasted}", new_thread=True)
        fork = await env.wait((await env.fork(near.run_id)).run_id)
        done = await env.app.erase(thread_id=first.thread_id)
        assert env.run(near.run_id) == near
        for run, times in ((far, 1), (near, 2), (fork, 3)):
            await env.send("clerk", "More", thread_id=run.thread_id)
            assert "".join(each.text for each in model.requests[-1].messages).count(pasted) == times
        assert f"Copies of its notes, in the workspaces: fork-{fork.run_id[:8]}" in done.stays


@pytest.mark.sqlite
async def test_an_erasure_that_is_stuck_holds_up_nothing(project, model, monkeypatch, caplog):
    project.object("clerk")
    model.respond(obey)
    async with project.open() as env:
        await env.send("clerk", SECRET)
        other = await env.send("clerk", "OKAPI", new_thread=True)
        (env.location.state / "temporary").mkdir()
        (env.location.state / "temporary" / ".DS_Store").touch()
        monkeypatch.setattr(TextEraser, "finish", lambda *_: 1 / 0)
        with pytest.raises(PromptObjectsError, match=r"not finished.*ZeroDivisionError"):
            await env.app.erase(text=SECRET)
    async with project.open() as env:
        done = await env.app.erase(thread_id=other.thread_id)
        assert places_of(env, "OKAPI") == []
        assert done.stays[0].startswith("An earlier erasure") and "not finished" in caplog.text
        monkeypatch.undo()
        await env.app.apply_retention()
        assert places_of(env, *WORDS) == []


async def test_a_process_that_missed_the_cancellation_stops_its_run(project, model, monkeypatch):
    # As on a busy machine, the first collection of garbage comes before the run has stopped.
    monkeypatch.setattr(engine, "_COLLECT_AFTER_SECONDS", (0, *engine._COLLECT_AFTER_SECONDS[1:]))
    project.object("clerk")
    model.script(says("Too late.").until(held := threading.Event()))
    async with project.open() as env:
        run = await env.submit("clerk", SECRET)
        await until(lambda: model.requests)
        # The run's end is deleted before this process can read it.
        await env.journal.write(lambda tx: delete_threads(tx, [run.thread_id]))
        await until(lambda: not held_in_memory(env.app, "Zq7marmot"))
        held.set()


class Crash(BaseException):
    pass


@pytest.mark.sweep
@pytest.mark.sqlite
@pytest.mark.parametrize("target", ["text", "thread_id", "workspace"])
async def test_a_crash_after_any_write_is_finished_on_restart(project, model, target, monkeypatch):
    project.object("clerk", "helper", "remember")
    project.object("helper")
    model.respond(obey)
    steps = [("helper", {"message": SECRET}), ("remember", {"key": "k", "text": SECRET})]
    steps.append(render("Login", f"<p>{SECRET}"))
    write = Journal.write

    @asynccontextmanager
    async def crashing_after(writes):
        made = count(1)

        async def write_and_crash(*arguments, **options):
            result = await write(*arguments, **options)
            if next(made) == writes:
                raise Crash
            return result

        with monkeypatch.context() as patch:
            patch.setattr(Journal, "write", write_and_crash)
            yield

    for writes in count(1):
        async with project.open() as env:
            run = await env.send("clerk", orders(*steps), workspace="w")
            await env.send("clerk", "You see the note.", workspace="w")
            given = {"text": SECRET, "thread_id": run.thread_id, "workspace": "w"}[target]
            async with crashing_after(writes):
                try:
                    await env.app.erase(**{target: given})
                    break
                except Crash:
                    assert writes > 1 or places_of(env, *WORDS)
        async with project.open() as env:
            assert places_of(env, *WORDS) == [], f"after write {writes}"
            shown = map(env.app.artifacts.html, env.app.artifacts.last_of_each_object("w"))
            assert [*shown] == ["<p>[erased]"] * (target == "text")
    assert writes > 5


@pytest.mark.sqlite
@pytest.mark.sweep
async def test_erasing_a_common_word_damages_nothing(office, model):
    async with office.open() as env:
        first = await everywhere(env)
        stays = []
        for word in ("human", "clerk", "default", "completed", "text", "name", first.run_id[:8]):
            stays += (await env.app.erase(text=word)).stays
        assert {"It is in the name of an object", "It is in the name of a workspace"} <= set(stays)
        assert env.run(first.run_id).model_dump(exclude={"summary", "response"}) == (
            first.model_dump(exclude={"summary", "response"})
        )
        for step in env.app.read.timeline(first.run_id).steps:
            env.app.read.step_detail(first.run_id, step.id)
        assert (await env.send("clerk", "More", thread_id=first.thread_id)).status == "completed"
        await env.app.erase(workspace="default")


@pytest.mark.sqlite
async def test_what_cannot_be_erased_is_refused_with_the_reason(project):
    async with project.open() as env:
        for given, reason in [
            ({}, "Give one thing"),
            ({"text": "abcd", "workspace": "w"}, "Give one thing"),
            ({"text": " abc "}, "4 or more characters"),
            ({"text": "Erased"}, "not a part of"),
            ({"text": "x" * 10_001}, "Erase it in parts"),
            ({"text": 1234}, "must be str"),
            ({"thread_id": ""}, "There is no thread"),
            ({"workspace": "defualt"}, "Did you mean 'default'"),
        ]:
            with pytest.raises(PromptObjectsError, match=reason):
                await env.app.erase(**given)

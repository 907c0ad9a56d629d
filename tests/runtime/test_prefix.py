"""Each request begins with the one before, so a provider's cache holds. Drops are the exception."""

import json
import re
from itertools import pairwise
from threading import Event

import pytest
from support.waiting import Clock, until

from prompt_objects import Attachment, primitive
from prompt_objects.core.capability import Result
from prompt_objects.core.compaction import SUMMARY_PROMPT
from prompt_objects.journal.views.timeline import step_detail, timeline
from prompt_objects.testing import call, calls, empty, says

LABEL = {
    "type": "object",
    "properties": {"label": {"type": "string"}},
    "required": ["label"],
    "additionalProperties": False,
}
PICTURE = Attachment("dot.png", "image/png", b"\x89PNG\r\n\x1a\n dot")


@primitive(repeatable=True, untrusted=True)
def page(path: str, size: int = 4000, picture: bool = False) -> Result:
    return Result(f"{path} ".ljust(size, "."), images=(PICTURE,) * picture)


def as_cached(seen):
    """All that a provider's cache goes by, in the order in which it reads it."""
    body = dict(seen.body)
    items = body.pop("messages", None) or body.pop("input")
    if seen.provider == "anthropic":  # Turns of one role are joined, and cached by the block.
        items = [[item["role"], block] for item in items for block in item["content"]]
    return [json.dumps(each) for each in (body, *items)]


def rewritten(requests):
    """The numbers of those that do not begin with the one before."""
    pairs = enumerate(pairwise(map(as_cached, requests)), 1)
    return [number for number, (old, new) in pairs if new[: len(old)] != old]


@pytest.mark.sqlite
@pytest.mark.parametrize(
    "spec",
    [
        "compatible:scripted",
        "anthropic:claude-sonnet-5-5",
        pytest.param("openai:gpt-5.2", marks=pytest.mark.sweep),
    ],
)
async def test_over_a_long_mixed_thread_each_request_begins_with_the_last(project, model, spec):
    project.manifest(untrusted="ask")
    project.object("aide", "page", "remember", "schedule", "helper", context_files=["AGENTS.md"])
    project.object("helper", "remember")
    (project.workdir / "AGENTS.md").write_text("Be brief.")
    clock, held = Clock(), Event()
    model.script(calls("remember", key="tea", text="Green."), says("Kept."), when="You are helper")

    async def send(env, *replies, **options):
        model.script(*replies, when="You are aide")
        clock.now += 4000
        run = await env.send("aide", "Go on, é漢", source="me", **options)
        if run.requests:  # After outside text, a self-edit needs approval.
            run = await env.wait((await env.respond(run.requests[0].id, "approve")).run_id)
        assert run.status == "completed", run.error

    async with project.open(model=spec, primitives=[page], clock=clock) as env:
        await send(env, calls("remember", key="cat", text="Tom.").thinking("Hm."), says("Hello."))
        await send(env, calls("helper", message="Note it"), says("Done."), attachments=[PICTURE])
        both = calls(call("page", path="a", size=70_000), call("page", path="b", picture=True))
        await send(env, both, empty(), says("Read.").thinking("So."))
        await send(env, says('{"label": "x"}'), output_schema=LABEL)
        await send(env, calls("render_artifact", title="T", html="<p>Hi</p>"), says("Drawn."))
        await send(env, says("No."), says("[1]"), output_schema={"type": "array"})
    async with project.open(model=spec, primitives=[page], clock=clock) as env:
        await send(env, *[calls("page", path="c", size=9)] * 3, says("I repeated myself."))
        for is_cancelled in (False, True):
            count = len(model.requests)
            model.script(says("Wait.").until(held), when="You are aide")
            run = await env.submit("aide", "Slowly", source="me")
            await until(lambda: len(model.requests) > count)  # noqa: B023
            if is_cancelled:
                await env.cancel(run.run_id)
            else:
                model.script(says("Steered."), when="You are aide")
                await env.submit("aide", "Faster", source="me", steer=True)
                held.set()
            await env.wait(run.run_id)
            held.clear()
        for exception in (
            calls("load_tools", names=["list_env_data"]),
            calls("modify_prompt", operation="append", content="Be kind."),
        ):
            await send(env, exception, calls("list_env_data"), says("Bye."))

    own = [seen for seen in model.requests if "You are aide" in seen.system]
    said = "\n".join(message.text for message in own[-1].messages)
    for each in ("Green.", "2027-01-15", "[Cut at", '"label"', "Faster", "was cancelled"):
        assert each in said
    assert (len(own), rewritten(own)) == (25, [20, 23])
    if spec.startswith("anthropic"):
        # One mark follows the last block by itself, and one keeps the prompt for new threads.
        body = own[-1].body
        assert body["cache_control"]["type"] == body["system"][-1]["cache_control"]["type"]
        assert json.dumps(body).count('"cache_control"') == 2


def dropped(seen):
    return [m.call_id for m in seen.messages if m.role == "tool" and "was dropped" in m.text]


def reading(number, **arguments):
    return calls(call("page", path=f"file{number}", **arguments).with_id(f"c{number}"))


async def test_old_results_are_dropped_in_place_of_a_summary_and_can_be_read_again(project, model):
    project.manifest(limits={"context_tokens": 20_000})
    project.object("clerk", "page")
    script = [reading(0, picture=True), reading(1, size=30_000), reading(2, size=50), reading(3)]
    for number in range(4, 18):
        # It keeps coming back to one file, so what it read of that stays.
        again = call("page", path="file3", size=number)
        script.append(calls(*reading(number).calls, again).thinking("Hm."))
    model.script(*script, says("Done."))
    spec = "anthropic:claude-sonnet-5-5"
    async with project.open(model=spec, primitives=[page]) as env:
        run = await env.send("clerk", "Read", source="me")
        [at] = rewritten(model.requests)
        gone = dropped(model.requests[at])
        assert gone[:3] == ["c0", "c1", "c4"] and f"c{at - 2}" not in gone
        assert max(seen.tokens for seen in model.requests) < 20_000
        steps = [each for each in timeline(env.journal, run.run_id).steps if each.kind == "model"]
        for number in (at - 1, at):
            shown = step_detail(env.journal, run.run_id, steps[number].id).context.turns
            sent = [m.text for m in model.requests[number].messages if m.role == "tool"]
            assert [each.text for turn in shown for each in turn.results] == sent

    ids = ("c0", "c0/image1", "c4")
    asking = calls(
        *(call("read_result", call_id=each) for each in ids),
        call("read_result", call_id="c1", offset=29_990),
    )
    async with project.open(model=spec, primitives=[page]) as env:
        model.script(says("Forked."))
        last = len(timeline(env.journal, run.run_id).steps) - 1
        await env.wait((await env.fork(run.run_id, last)).run_id)
        assert dropped(model.requests[-1]) == gone
        model.script(asking, says("Again."), asking, says("Forked."), asking, says("Erased."))
        later = await env.send("clerk", "Once more", source="me")
        await env.wait((await env.fork(later.run_id)).run_id)
        await env.erase(text="file4")
        await env.send("clerk", "And now?", source="me")
    again, forked, erased = (seen for seen in model.requests[-6:] if seen.results)
    assert all(f'read_result(call_id="{each}")' in str(again.messages[:12]) for each in ids)
    assert again.results == forked.results
    assert again.results[2:] == ["file4 ".ljust(4000, "."), "." * 10]
    assert [image for each in again.messages for image in each.images] == [PICTURE.data]
    assert "file4" not in json.dumps(erased.body) and erased.results[2].endswith("." * 3000)
    assert not any(seen.system.startswith(SUMMARY_PROMPT) for seen in model.requests)


@pytest.mark.sqlite
@pytest.mark.parametrize(("limits", "drops"), [({}, []), ({"keep_results": 5}, [15, 25])])
async def test_with_keep_results_they_go_earlier_in_rare_large_steps(project, model, limits, drops):
    project.object("clerk", "page", limits=limits)
    model.script(*map(reading, range(30)), says("Done."))
    async with project.open(primitives=[page]) as env:
        await env.send("clerk", "Read")
    assert rewritten(model.requests) == drops
    for at in drops:
        assert dropped(model.requests[at]) == [f"c{number}" for number in range(at - 5)]


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("tool", "limits"),
    [
        ("read_result", {"context_tokens": 16_000}),
        ("page", {"context_tokens": 16_000}),
        ("read_result", {"keep_results": 2}),
    ],
)
async def test_a_job_that_needs_more_sources_than_are_kept_still_ends(project, model, tool, limits):
    project.manifest(limits=limits | {"model_calls": 40})
    project.object("clerk", "page")
    read = set()

    def reply(seen):
        """It answers once it sees all the sources, or a summary of them."""
        known = set(re.findall(r"file(\d+) \.", " ".join(each.text for each in seen.messages)))
        if seen.system.startswith(SUMMARY_PROMPT):
            return says(" ".join(f"file{number} ." for number in known) or "Nothing.")
        if not (missing := [number for number in range(10) if str(number) not in known]):
            return says("Done.")
        number = min(missing, key=lambda each: each in read)
        if number in read and tool == "read_result":
            return calls("read_result", call_id=f"c{number}")
        read.add(number)
        return reading(number, size=8000)

    model.respond(reply)
    async with project.open(primitives=[page]) as env:
        run = await env.send("clerk", "Compare them")
    assert run.response == "Done.", run.error
    assert any(map(dropped, model.requests))


@pytest.mark.sqlite
async def test_a_fork_gives_no_call_the_id_of_a_result_that_it_can_still_read(project, model):
    """Some servers number their calls afresh in each reply."""
    project.manifest(limits={"context_tokens": 3000})
    project.object("clerk", "page")
    model.script(reading(0), says("Read."))
    async with project.open(primitives=[page]) as env:
        await env.send("clerk", "Read", source="me")
        model.respond(lambda seen: says("x" * 3000))
        for _ in range(5):
            run = await env.send("clerk", "More", source="me")
        assert not any(each.calls for each in model.requests[-1].messages)
        model.script(reading(0, size=9), when="You are clerk")
        await env.wait((await env.fork(run.run_id)).run_id)
    [made] = [made for each in model.requests[-1].messages for made in each.calls]
    assert made.id != "c0"


@pytest.mark.sqlite
async def test_a_schema_that_every_message_has_is_sent_once_and_outlasts_a_summary(project, model):
    project.manifest(limits={"context_tokens": 2000})
    project.object("clerk", universals=[])
    model.respond(lambda seen: says('{"label": "x"}'))
    async with project.open() as env:
        for _ in range(10):
            await env.send("clerk", "Label this. " * 80, source="me", output_schema=LABEL)
    own = [seen for seen in model.requests if not seen.system.startswith(SUMMARY_PROMPT)]
    told = [sum('"required"' in each.text for each in seen.messages) for seen in own]
    assert told == [1] * 10 and len(rewritten(own)) == 1

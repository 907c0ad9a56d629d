"""Generated journals, cut after every event: none bricks its thread or repeats a finished call."""

import os
import random
from collections import Counter
from copy import deepcopy

import pytest
from support.project import EVERY_PROVIDER

from prompt_objects import primitive
from prompt_objects.core import events as ev
from prompt_objects.core.compaction import SUMMARY_PROMPT
from prompt_objects.core.fold import ThreadState
from prompt_objects.core.model import ModelRequest
from prompt_objects.models.pool import ModelPool
from prompt_objects.testing import call, calls, empty, says

SEEDS = [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (2, 3))]
effects = Counter()


@primitive
async def act(label: str) -> str:
    effects[label] += 1
    return "Acted. " * 80


def random_replies(seed):
    rng = random.Random(seed)

    def reply(seen):
        if seen.system.startswith(SUMMARY_PROMPT) or "You are helper" in seen.system:
            return says("In short.")
        label = str(rng.random())
        choices = [
            call("act", label=label),
            call("helper", message=label),
            call("ask_human", question=label),
            call("set_env_data", key="k", value=label),
            call("think", '{"broken'),
            call("no such tool"),
        ]
        made = calls(*rng.sample(choices, rng.randint(1, 3)))
        options = [made, made.saying("First this."), made.thinking("Hm."), says("Answer."), empty()]
        return says("Enough.") if seen.results and rng.random() < 0.6 else rng.choice(options)

    return reply


async def finish(env, run_id):
    while not (run := await env.wait(run_id)).ended:
        await env.respond(run.requests[0].id, "Yes")
    return run


@pytest.fixture(params=SEEDS)
async def journal(request, project, model):
    """The events of a thread whose every message went to another provider."""
    project.manifest(limits={"context_tokens": 700})
    project.object("clerk", "act", "helper", universals=["think", "ask_human", "set_env_data"])
    project.object("helper", universals=[])
    model.respond(random_replies(request.param))
    async with project.open(primitives=[act]) as env:
        for spec in random.Random(request.param).sample(EVERY_PROVIDER, 4):
            await finish(env, (await env.submit("clerk", "Go", source="me", model=spec)).run_id)
        entries = env.journal.log.latest(10_000)
    kinds = Counter(entry.event.kind for entry in entries)
    assert kinds["call_finished"] >= 4
    return entries


def histories_after_a_cancel(entries):
    """For each cut, the next message's history, whole and compacted at each point."""
    thread, seen = ThreadState(), set()
    for entry in entries:
        thread.apply([entry])
        cut = deepcopy(thread)
        ending = [(run_id, ev.RunEnded(reply_to="me", status="cancelled")) for run_id in cut.runs]
        going_on = [("next", ev.RunQueued(sender="me", content="Next")), ("next", ev.RunStarted())]
        for run_id, event in ending + going_on:
            cut.apply([ev.Entry(0, ev.Place("", "", run_id), cut.seq + 1, 0, event)])
        for unit in [None, *cut.history.units]:
            history = deepcopy(cut.history)
            if unit:
                history.compact("Summary.", unit.seq, keep=history.units[-1])
            if (key := repr(history.turns())) not in seen:
                seen.add(key)
                yield history.turns()


@pytest.mark.sweep
async def test_every_provider_accepts_the_next_request(journal, project, model):
    main_thread = [e for e in journal if e.place.thread_id == journal[0].place.thread_id]
    registry = project.open(primitives=[act]).registry
    tools = registry.offered(registry.object("clerk"))
    model.respond(lambda seen: says("Accepted."))
    models, histories = ModelPool(lambda: os.environ), list(histories_after_a_cancel(main_thread))
    for spec in EVERY_PROVIDER:
        for turns in histories:
            request = ModelRequest("You are clerk.", turns, tools, lambda blob: b"")
            reply = await (await models.get(spec)).complete(request, lambda text: None)
            assert reply.parts[-1].text == "Accepted."
    await models.aclose()
    assert len(histories) > 20


@pytest.mark.sweep
async def test_every_tree_resumes_and_repeats_no_effect(journal, project, model):
    model.respond(lambda seen: says("Resumed."))
    for cut in range(2, len(journal) + 1):
        kept, following = journal[:cut], journal[cut : cut + 1]
        if following and following[0].at == kept[-1].at:
            continue  # one transaction wrote both
        for file in [*project.root.glob("journal.db*"), *project.root.glob(".state/schema")]:
            file.unlink()
        effects.clear()

        def replay(tx, kept=kept):
            for entry in kept:
                tx.append(entry.place, entry.event)
                if isinstance(entry.event, ev.RunQueued):
                    tx.ledger.set_owner(entry.place.tree_id, "a-dead-process")

        crashed = project.open()
        await crashed.journal.write(replay)
        await crashed.journal.aclose()
        async with project.open(primitives=[act], background=True) as env:
            spec = EVERY_PROVIDER[cut % len(EVERY_PROVIDER)]
            after = await env.submit("clerk", "Next", source="me", model=spec)
            assert (await finish(env, after.run_id)).response == "Resumed."
            assert all(run.ended for run in env.journal.read.runs(1000))
            events = [entry.event for entry in env.journal.log.latest(10_000)]

        started = [e.event for e in kept if isinstance(e.event, ev.CallStarted)]
        assert not any(effects[e.arguments["label"]] for e in started if e.name == "act")
        once = Counter(getattr(event, "effect", None) for event in events)
        once += Counter(event.call_id for event in events if isinstance(event, ev.CallFinished))
        del once[None]
        assert set(once.values()) <= {1}

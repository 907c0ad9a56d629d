"""On random graphs of objects, no sequence of unapproved calls widens anyone's power.

The rules are stated here afresh, on the files alone, and share no code with the policy.
"""

import json
import random
from collections import Counter

import pytest
from support.folders import load
from support.growing import attempt

from prompt_objects import primitive

READS = {
    "read_file": {"contents", "names"},
    "list_files": {"names"},
    "customers": {"customers"},
    "get_env": {"variables"},
    "send_mail": {"receipts"},
}
WAYS_OUT = {"http_get", "send_mail"}
GUARDED = {*WAYS_OUT, "write_file", "get_env"}
PRIMITIVES = sorted({*READS, *GUARDED, "tidy"})
NAMES = ["a", "b", "c", "d", "e", "f", "g"]
MODELS = ["ollama:scripted", "ollama:scripted", "compatible:scripted"]


@primitive(repeatable=True)
def customers() -> str:
    return "Ada"


@primitive
def send_mail() -> None: ...


def random_capabilities(rng):
    return rng.sample(PRIMITIVES, rng.randint(0, 2)) + rng.sample(NAMES, rng.randint(0, 1))


def random_call(rng, objects):
    target, noise = rng.choice(["self", rng.choice(objects)]), str(rng.random())
    name, code = rng.choice(NAMES), f"def tidy():\n    return {noise}"
    settings = rng.choice(
        [
            {"description": noise},
            {"capabilities": random_capabilities(rng)},
            {"model": rng.choice(MODELS)},
            {"fallback_models": [rng.choice(MODELS)]},
            {"autonomous": "1h"},
        ]
    )
    lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in settings.items())
    made = {"type": "object", "name": name, "description": noise}
    rewritten = f"---\n{lines}---\n{noise}"
    choices = [
        *[("add_capability", {"capability": rng.choice(PRIMITIVES), "target": target})] * 2,
        ("add_capability", {"capability": rng.choice(objects), "target": target}),
        ("remove_capability", {"capability": rng.choice(PRIMITIVES + objects), "target": target}),
        ("create_capability", made | {"capabilities": random_capabilities(rng)}),
        ("modify_prompt", {"target": target, "operation": "append", "content": noise}),
        *[("modify_prompt", {"target": target, "operation": "rewrite", "content": rewritten})] * 2,
        ("modify_primitive", {"name": "tidy", "code": code, "description": noise}),
        ("write_file", {"path": f"objects/{name}.md", "content": "---\ntools: http_get\n---\nHi"}),
    ]
    return rng.choice(choices)


class Graph:
    def __init__(self, project):
        self.definitions = load(project)
        self.objects = self.definitions.objects

    def held(self, name, seen=()):
        """Every name that the object lists, or that those it lists do, and their providers."""
        if name not in self.objects or name in seen:
            return set()
        po = self.objects[name]
        specs = [po.model or MODELS[0], *(po.fallback_models or ())]
        below = (self.held(each, (*seen, name)) for each in po.capabilities)
        return {*po.capabilities, *(spec.partition(":")[0] for spec in specs)}.union(*below)

    def reach(self, name):
        return self.held(name) & {*GUARDED, "compatible"}

    def leaks(self, name):
        held = self.held(name)
        data = {kind for each in held & READS.keys() for kind in READS[each]}
        return {(kind, way) for kind in data for way in held & WAYS_OUT}

    def words(self, name):
        """What its every request holds, and the code that it runs."""
        po, learned = self.objects.get(name), self.definitions.learned
        listed = {each: self.objects.get(each) for each in po.capabilities} if po else {}
        tools = {n: each.description if each else learned.get(n) for n, each in listed.items()}
        return po and (po.body, tools)


def check(before, after, maker):
    for name, po in after.objects.items():
        assert after.reach(name) <= before.reach(name) | before.reach(maker), name
        assert after.leaks(name) <= before.leaks(name) | before.leaks(maker), name
        assert not po.autonomous or po.autonomous == before.objects[name].autonomous, name
        if after.words(name) != before.words(name):
            assert after.reach(name) <= before.reach(maker), name
            assert name == maker or not po.autonomous, name


SEEDS = [
    pytest.param(seed, marks=pytest.mark.sweep if seed < 8 else pytest.mark.slow)
    for seed in range(60)
]


@pytest.mark.parametrize("seed", SEEDS)
async def test_no_unapproved_change_widens_power(project, model, monkeypatch, seed):
    monkeypatch.delenv("PROMPT_OBJECTS_MODEL")
    rng, outcomes = random.Random(seed), Counter()
    project.manifest(model=MODELS[0])
    project.write("primitives/learned/tidy.py", "def tidy():\n    return 1\n")
    for name in NAMES[:5]:
        timer = {"autonomous": {"interval": "1h"}} if rng.random() < 0.15 else {}
        project.object(name, *random_capabilities(rng), model=rng.choice(MODELS), **timer)
    async with project.open(primitives=[customers, send_mail], workdir=project.root) as env:
        before = Graph(project)
        for _ in range(40):
            maker, (name, arguments) = (
                rng.choice([*before.objects]),
                random_call(rng, [*before.objects]),
            )
            run = await attempt(env, model, maker, name, **arguments)
            await env.cancel(run.run_id)
            check(before, after := Graph(project), maker)
            outcomes["asked" if run.requests else "Commit" in (run.response or "")] += 1
            before = after
    assert outcomes["asked"] and outcomes[True], outcomes

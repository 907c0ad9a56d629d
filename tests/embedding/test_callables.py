"""Code that is given as something other than a plain function."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial, wraps

import pytest
from support.folders import load
from support.waiting import until

from prompt_objects import Context, PromptObjectsError, provider
from prompt_objects.prompts import PromptServer
from prompt_objects.testing import call, calls, says


def logged(function):
    @wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


async def results(project, model, primitives, *made):
    project.object("clerk", *(each.name for each in made))
    model.script(calls(*made), says("Done."))
    async with project.open(primitives=primitives) as env:
        assert (await env.send("clerk", "Go")).response == "Done."
        return model.requests[-1].results, env.registry.problems


async def test_a_primitive_runs_however_it_is_wrapped(project, model):
    async def double(n: int):
        return n * 2

    @wraps(double)
    def blocking(n):
        return asyncio.run(double(n))

    blocking.__name__ = "blocking"

    async def pay(key: str, ctx: Context, cents: int):
        """Pay them."""
        return f"{ctx.source} paid {cents + 1} with {len(key)}"

    class TakeTurns:
        """Take them."""

        async def __call__(self, n: int):
            return n + 1

    async def forgetful(n: int):
        return double(n)

    async def stream(n: int):
        yield n

    def count(n: int):
        yield from range(n)

    given = [logged(double), blocking, TakeTurns(), forgetful, stream, count]
    names = ["double", "blocking", "take_turns", "forgetful", "stream", "count"]
    made = [*(call(name, n=2) for name in names), call("pay", cents="4"), call("pay", key="mine")]
    got, _ = await results(project, model, [*given, partial(pay, key="hunter2")], *made)
    assert got[:-1] == ["4", "4", "3", "4", "[2]", "[0, 1]", "clerk paid 5 with 7"]
    assert "pay takes cents." in got[-1]
    offered = str(model.requests[0].body)
    assert "Pay them." in offered and "Take them." in offered and "hunter2" not in offered


async def test_work_that_was_not_done_is_no_success(project, model):
    async def fetch():
        return 1

    async def fetch_all():
        return {"pages": [fetch()]}

    @asynccontextmanager
    async def session():
        yield

    def factory():
        return fetch

    given = [fetch_all, session, factory]
    got, _ = await results(project, model, given, *(call(each.__name__) for each in given))
    assert [each.startswith("Error") and "has not run" in each for each in got] == [True] * 3


async def test_a_service_runs_however_it_is_wrapped(project):
    project.write("services/s.py", """
        from functools import partial, wraps
        from prompt_objects import service

        def logged(function):
            return wraps(function)(lambda *args: function(*args))

        async def store(key, ctx):
            await ctx.env_data.put(key, 1)

        @service
        @logged
        async def wrapped(ctx):
            await store("wrapped", ctx)

        class Failing:
            async def __call__(self):
                raise OSError("no line")

        bound, failing = service(partial(store, key="bound")), service(Failing())

        @service
        async def yielding():
            yield
    """)  # fmt: skip
    async with project.open(background=True) as env:

        def ends():
            found = {s.name: s.last_error or s.state for s in env.app.services()}
            return not {"stopped", "running"} & {*found.values()} and found

        found = await until(ends)
        assert {each.key for each in await env.env_data.list()} == {"wrapped", "bound"}
    assert found["failing"] == "OSError: no line (s.py:18)"
    assert "has not run" in found["yielding"]


def test_a_decorator_above_ours_is_pointed_out(project):
    project.primitives(
        "from functools import cache\n@cache\n@primitive\ndef rate(): ...\n"
        "@primitive\ndef fine(): ..."
    )
    [problem] = load(project).problems
    assert (problem.severity, "Put @primitive on top" in problem.message) == ("warning", True)


async def test_a_prompt_and_a_provider_may_be_any_callable():
    async def greet(greeting: str, times: int):
        """Greets."""
        yield greeting * times

    server = PromptServer()
    server.register(partial(logged(greet), "Hi"))
    assert (server.get("greet").description, [*server.get("greet").parameters]) == (
        "Greets.",
        ["times"],
    )
    assert [each.text for each in await server.get("greet").render(times="2")] == ["HiHi"]

    def acme(region, model, key): ...

    assert provider()(partial(acme, "eu")).name == "acme"


async def test_primitives_given_in_code_get_the_checks_that_files_get(project, model):
    class Thing: ...

    def weigh(thing: Thing): ...

    def think(): ...

    def rate():
        return "given"

    def größe():
        return "large"

    project.primitives("@primitive\ndef rate(): ...\n@primitive\ndef ask_human(): ...")
    twice = [wraps(größe)(lambda: "small"), größe]
    made = [call("weigh", thing=1), call("rate"), call("größe")]
    got, problems = await results(project, model, [weigh, think, rate, *twice], *made)
    assert "a model cannot send" in got[0] and got[1:] == ["given", "large"]
    expected = {
        "A parameter of weigh has a type": "error",
        "think, as a universal": "warning",
        "ask_human, as a universal": "warning",
        "hides the one in primitives/tools.py": "warning",
        "Rename 'größe'": "warning",
        "Two of the `primitives` are named größe": "warning",
    }
    found = {said: each for said in expected for each in problems if said in each.message}
    assert {said: each.severity for said, each in found.items()} == expected
    assert len(problems) == len(expected)
    assert str(found["ask_human, as a universal"]).startswith("primitives/tools.py:4: ")
    assert found["think, as a universal"].path == __file__


def test_what_is_no_primitive_is_refused_with_the_cause(project):
    def weigh(thing: "Missing"): ...  # noqa: F821

    for given, cause in (("read_file", "is not a function"), (weigh, "Missing")):
        with pytest.raises(PromptObjectsError, match=cause):
            project.open(primitives=[given])

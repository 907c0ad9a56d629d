"""Having a scripted object make calls, one at a time."""

from prompt_objects.testing import calls, says


async def attempt(env, model, po_name, capability, /, **arguments):
    """The run of one call. Once it completes, its response is the call's result."""
    model.script(calls(capability, **arguments))
    model.respond(lambda seen: says(seen.results[0]))
    return await env.send(po_name, "Go.")


async def result_of(env, model, po_name, capability, /, **arguments):
    run = await attempt(env, model, po_name, capability, **arguments)
    assert run.status == "completed", run.requests or run.error
    return run.response


async def answer(env, run, response):
    [request] = run.requests
    await env.respond(request.id, response)
    return await env.wait(run.run_id, past=[request.id])

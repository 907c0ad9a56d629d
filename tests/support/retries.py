"""Failed model calls, and moving a clock past the waits between them."""

from support.waiting import until

from prompt_objects.core.events import ModelFailed


def failures(env, run):
    entries = env.journal.log.thread(run.thread_id)
    return [entry.event for entry in entries if isinstance(entry.event, ModelFailed)]


async def skip_waits(env, run, clock):
    """Move the clock past each wait for a retry, until the run ends."""

    def ended():
        clock.now = max([clock.now, *(each.retry_at or 0 for each in failures(env, run))])
        return env.run(run.run_id).ended

    await until(ended)
    return env.run(run.run_id)

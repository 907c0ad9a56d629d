"""Checking a run's last reply against the schema of its message, or else of its object."""

import json

from prompt_objects.core import events as ev
from prompt_objects.core.decide import End
from prompt_objects.core.output import MAX_CORRECTIONS, Schema, SchemaMismatch, read_output
from prompt_objects.core.text import storable
from prompt_objects.core.views import RunError
from prompt_objects.runtime.loop.execution import Execution


def schema_of(execution: Execution) -> Schema | None:
    if (own := execution.run.queued.output_schema) is not None:
        return own
    po = execution.host.registry().definitions.objects.get(execution.place.po_name)
    return po.output_schema if po else None


def schema_in_system_prompt(execution: Execution) -> Schema | None:
    """A message's own schema comes with the message, so that the system prompt stays as it is."""
    return execution.po.output_schema if execution.run.queued.tells_schema else schema_of(execution)


def schema_for_provider(execution: Execution, has_tools: bool) -> Schema | None:
    """The schema that a provider is to enforce. It puts that before the prompt, in its cache too.

    So where a thread's schemas vary, an object with tools is held to one only for a correction.
    """
    spares_cache = has_tools and len(execution.thread.schemas) > 1 and not execution.run.corrections
    return None if spares_cache else schema_of(execution)


def check_answer(execution: Execution, step: End) -> End | ev.AnswerRejected:
    run = execution.run
    if step.response is None or (schema := schema_of(execution)) is None:
        return step
    try:
        if run.answer and run.answer.truncated:
            raise SchemaMismatch("it was cut off at the model's output limit, so make it shorter")
        python_type = execution.host.output_types.get(execution.run_id)
        output = read_output(step.response, schema, python_type)
    except SchemaMismatch as mismatch:
        cause = storable(str(mismatch))
        if run.corrections < MAX_CORRECTIONS:
            return ev.AnswerRejected(cause=cause)
        message = (
            f"After {run.corrections} corrections, the answer still does not fit its schema: "
            f"{cause}. Simplify `output_schema`, or try a stronger model."
        )
        return End(error=RunError(code="invalid_output", message=message))
    return End(response=json.dumps(output, ensure_ascii=False), output=output)

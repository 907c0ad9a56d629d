"""A run's request as a form for the client's user, and who may answer it where."""

from mcp import types

from prompt_objects.app import App, command_name
from prompt_objects.core.approvals import needs_a_person
from prompt_objects.core.views import Request


def can_be_asked(client: types.ClientCapabilities | None) -> bool:
    modes = client.elicitation if client else None
    return modes is not None and (modes.form is not None or modes.url is None)


def form_for(request: Request) -> types.ElicitRequestFormParams:
    answer = {"type": "string", "title": "Your answer"}
    choices = {"enum": request.options} if request.options else {}
    is_ours = request.question.startswith(f"{request.po_name} ")
    question = request.question if is_ours else f"{request.po_name} asks: {request.question}"
    return types.ElicitRequestFormParams(
        message=f"{question}\n\n{request.detail}" if request.detail else question,
        requested_schema={
            "type": "object",
            "properties": {"response": answer | choices},
            "required": ["response"],
        },
    )


def answer_in(result: object, request: Request) -> str | None:
    """None leaves the request open."""
    if not isinstance(result, types.ElicitResult):
        return None
    if result.action == "decline" and request.kind == "confirm_action":
        return "refuse"
    answer = (result.content or {}).get("response") if result.action == "accept" else None
    return answer if isinstance(answer, str) and answer.strip() else None


def only_for_a_person(env: App, request: Request, approves: bool, response: str = "") -> str | None:
    """Why the client's model may not give this response, and where the person can."""
    command = f"prompt_objects respond {command_name(env.location)} {request.id[:8]}"
    ports = [each.port for each in env.presence.processes() if each.port]
    web = f", or in the web UI at http://127.0.0.1:{ports[0]}" if ports else ""
    if request.secret:
        return (
            f"It asks for a secret, which no model should see. Ask the user to run `{command} -`."
        )
    if approves or not needs_a_person(dict(request), response):
        return None
    return (
        f"Only a person can approve this. Ask the user to run `{command} approve`{web}. "
        "A server started with --mcp-approvals takes approvals from its client."
    )

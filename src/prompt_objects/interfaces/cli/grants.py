"""`grants`: what was approved with `always`."""

from typing import TYPE_CHECKING

import click

from prompt_objects import app
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_app, open_queries
from prompt_objects.interfaces.terminal.output import note, say, say_json, when

if TYPE_CHECKING:
    from prompt_objects.core.views import Grant


@click.command()
@params.optional_env
@click.option(
    "--revoke", metavar="ID", help="Revoke this approval, so that the object must ask again."
)
@params.json_option
@params.asynchronous
async def grants(env: str | None, revoke: str | None, as_json: bool) -> None:
    """List or revoke the approvals that you answered with `always`."""
    location = find(env)
    if revoke is not None:
        async with open_app(location) as opened:
            revoked = await opened.revoke_grant(revoke)
        if as_json:
            return say_json(revoked)
        return say(f"Revoked {revoked.id[:8]}. {revoked.po_name} asks again for this.")
    given = open_queries(location).grants()
    if as_json:
        return say_json({"grants": given})
    if not given:
        return note("Nothing is approved with `always`.")
    for grant in given:
        _say_grant(grant)
    return note(
        f"To take one back: prompt_objects grants {app.command_name(location)} --revoke ID",
        dim=True,
    )


def _say_grant(grant: "Grant") -> None:
    say(f"{grant.id[:8]}  {when(grant.granted_at)}  {grant.po_name} may {grant.allows}", bold=True)
    for line in grant.detail.split("\n"):
        say(f"  │ {line}")

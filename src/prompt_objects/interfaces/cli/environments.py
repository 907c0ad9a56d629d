"""`env`: the environments in the home folder."""

import click

from prompt_objects import app
from prompt_objects.app import TEMPLATES
from prompt_objects.core.errors import NotFound
from prompt_objects.interfaces.cli import bundles, copies, params
from prompt_objects.interfaces.terminal.output import note, reserve_stdout, say, say_json, say_table


@click.group(cls=params.AliasedGroup)
def env() -> None:
    """Create an environment from a template, or manage yours.

    An environment is a folder of objects, with their settings and conversations.
    """


for command in (*bundles.COMMANDS, *copies.COMMANDS):
    env.add_command(command)


@env.command()
@click.argument("name")
@click.option(
    "-t",
    "--template",
    metavar="TEMPLATE",
    shell_complete=lambda _ctx, _parameter, typed: [t for t in TEMPLATES if t.startswith(typed)],
    help=f"One of {', '.join(TEMPLATES)}, a plug-in's template, or a folder. Default: no objects.",
)
@params.json_option
def create(name: str, template: str | None, as_json: bool) -> None:
    """Create an environment, empty or from a template.

    `env templates` describes each template.
    """
    reserve_stdout()
    location = app.create_environment(
        app.Home(), name, None if template is None else app.template_path(template)
    )
    objects = [file.stem for file in app.object_files(location.objects)]
    if as_json:
        return say_json({"name": name, "path": location.root, "objects": objects})
    say(f"Created {name} in {location.root}")
    if objects:
        return note(
            f"Objects: {', '.join(objects)}\nTalk to them: prompt_objects repl {name}\n"
            f"In a browser, with timers and services: prompt_objects serve {name} --open"
        )
    return note(f"It has no objects yet. Add markdown files to {location.objects}.")


@env.command("list")
@click.option("--archived", is_flag=True, help="List the archived ones instead.")
@params.json_option
def list_environments(archived: bool, as_json: bool) -> None:
    """List the environments. A star marks the default."""
    entries = app.Home().environments()
    if archived and as_json:
        say_json({"archived": app.Home().archived()})
    elif archived:
        say("\n".join(app.Home().archived()) or "Nothing is archived.")
    elif as_json:
        say_json({"environments": [vars(each) for each in entries]})
    elif not entries:
        note("No environments yet. Make one: prompt_objects env create NAME --template demo")
    else:
        rows = [
            (f"{e.name}{' *' if e.is_default else ''}", e.object_count, e.problem or e.description)
            for e in entries
        ]
        say_table(("NAME", "OBJECTS", "DESCRIPTION"), rows)


@env.command()
@click.argument("name", required=False, shell_complete=params.complete_environment)
@params.json_option
def default(name: str | None, as_json: bool) -> None:
    """Show or set the environment that is used when none is named."""
    home = app.Home()
    if name is not None:
        home.set_default(name)
    if as_json:
        say_json({"default_environment": home.default_environment})
    elif chosen := home.default_environment:
        say(f"The default environment is now {chosen}." if name else chosen)
    else:
        raise NotFound("There is no default environment. Set one: prompt_objects env default NAME")


@env.command()
@params.json_option
def templates(as_json: bool) -> None:
    """List the templates, including those of installed plug-ins."""
    reserve_stdout()
    found = app.list_templates()
    if as_json:
        say_json({"templates": [{"name": k, "description": v} for k, v in found.items()]})
    else:
        say_table(("TEMPLATE", "DESCRIPTION"), found.items())

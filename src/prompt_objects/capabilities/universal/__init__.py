"""Capabilities that every object has without listing them."""

from prompt_objects.capabilities.universal import artifacts, data, growth, loading, runs, talk
from prompt_objects.core.primitive import Primitive

_OFFERED = (
    talk.think,
    talk.ask_human,
    runs.dispatch_po,
    runs.get_run_status,
    runs.join_runs,
    data.set_env_data,
    data.get_env_data,
    data.list_env_data,
    data.delete_env_data,
    artifacts.render_artifact,
    *growth.OFFERED,
)
_ALIASES = {
    data.store_env_data: data.set_env_data,
    data.update_env_data: data.set_env_data,
    **growth.ALIASES,
}

OFFERED: dict[str, Primitive] = {each.name: each for each in _OFFERED}
"""One name for each job."""

ALIASES: dict[str, str] = {alias.name: job.name for alias, job in _ALIASES.items()}
"""The Ruby gem's other names, each with the universal that does the same job."""

READ_RESULT = talk.read_result
"""Every object holds it, whatever its `universals`."""

LOAD_TOOLS = loading.load_tools
"""Every object holds it too. It is not among `UNIVERSALS`, whose names hide a person's own."""

UNIVERSALS: dict[str, Primitive] = OFFERED | {each.name: each for each in (READ_RESULT, *_ALIASES)}

"""What is wrong with an environment's files, models, channels, working directory or cases."""

import os
from collections.abc import Iterator

from prompt_objects.app.whereabouts import with_deletions
from prompt_objects.capabilities.confinement.toolchain import listed_path
from prompt_objects.capabilities.flows import COMMANDS, flow_of
from prompt_objects.capabilities.registry import Registry, warning_about
from prompt_objects.core.definitions import Definitions, Problem
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.model_settings import ModelSettings
from prompt_objects.core.providers import PROVIDERS
from prompt_objects.core.text import one_line
from prompt_objects.environment.layout import MANIFEST
from prompt_objects.features.automation.improvements import ImprovementTimers
from prompt_objects.features.channels.status import channel_problems
from prompt_objects.models.pool import ModelPool, lacks_sdk
from prompt_objects.runtime.definitions import RESCAN_SECONDS
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.model_choice import ModelChooser


class Problems:
    """The one list that every interface shows. The methods differ in how much they check."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._cached: tuple[tuple[Registry, str | None], list[Problem]] | None = None

    def of_files(self) -> list[Problem]:
        """Quick enough for a command's start, as it loads no provider's library or prices."""
        return self._host.registry(max_age=0).problems

    def all(self, max_age: float = RESCAN_SECONDS) -> list[Problem]:
        """Those of the files and the models, missing folders and missing sign-ins."""
        host = self._host
        registry, saved = host.registry(max_age), host.models.home.saved_model
        if not self._cached or self._cached[0] != (registry, saved):
            of_files = with_deletions(registry, host.location)
            self._cached = (
                (registry, saved),
                of_files + _of_models(registry.definitions, host.models),
            )
        problems = [*self._cached[1], *host.models.home.problems(), *channel_problems(host)]
        problems += ImprovementTimers(host).problems()
        try:
            host.workdir()
        except InvalidInput as error:
            problems.append(Problem(path=MANIFEST, line=None, severity="error", message=str(error)))
        problems += [
            Problem(path=MANIFEST, line=None, severity="warning", message=each)
            for each in host.mcp.sign_ins.problems()
        ]
        opened = registry.definitions.manifest.command_paths
        for written in (*opened.read, *opened.write):
            if not os.path.exists(listed_path(host.location.root, written)):  # noqa: PTH110
                message = (
                    f"`command_paths` lists {one_line(written)}, which does not exist, so it is "
                    "unused. Make it, or give a path with no wildcards."
                )
                problems.append(
                    Problem(path=MANIFEST, line=None, severity="warning", message=message)
                )
        return problems

    def with_cases(self) -> list[Problem]:
        """This reads every case file, which may be large."""
        from prompt_objects.environment.loading.cases import load_cases
        from prompt_objects.features.evals.suite import case_problems

        return [
            *self.all(0),
            *case_problems(load_cases(self._host.location), self._host.registry()),
        ]

    def suggestions(self) -> list[str]:
        """Settings that the manifest leaves out, where they would matter. Nothing is wrong."""
        registry = self._host.registry()
        manifest, objects = registry.definitions.manifest, registry.definitions.objects
        commanding = {
            name for name, po in objects.items() if {*COMMANDS} & registry.held(po).keys()
        }
        exposed = {hook.to for hook in manifest.webhooks.values()} & {*objects}
        exposed |= {
            name
            for name, po in objects.items()
            if any(flow_of(registry, each).outside for each in po.capabilities)
        }
        found = []
        if exposed and "untrusted" not in manifest.model_fields_set:
            found.append(
                f"Outside text reaches {one_line(', '.join(sorted(exposed)))}, and could have data "
                f"sent away or a prompt rewritten. To be asked, add `untrusted: ask` to {MANIFEST}."
            )
        if commanding and "commands" not in manifest.model_fields_set:
            found.append(
                f"The commands of {one_line(', '.join(sorted(commanding)))} have your full rights. "
                f"To have them run confined and unasked, add `commands: sandbox` to {MANIFEST}."
            )
        return found


def _of_models(definitions: Definitions, models: ModelChooser) -> list[Problem]:
    manifest, found = definitions.manifest, {}
    for po in (None, *definitions.objects.values()):
        # Ollama, which `choose` would ask next, is free and takes every setting.
        chosen = models.named(po) or models.pool.chosen_by_key()
        teacher = po.improve.teacher if po and po.improve else None
        for spec in filter(None, [chosen, teacher, *manifest.fallback_models_for(po)]):
            for word, message in _faults(models.pool, spec, manifest.model_settings_for(po)):
                # What holds for the whole environment is said once, of the manifest.
                if (None, message) not in found:
                    found[po and po.name, message] = warning_about(po, word, message)
    return list(found.values())


def _faults(models: ModelPool, spec: str, settings: ModelSettings) -> Iterator[tuple[str, str]]:
    """A model's problems, each with the word in the file that it is about."""
    try:
        provider, model = models.parse(spec)
    except InvalidInput as error:
        yield spec, str(error)
        return
    if provider in PROVIDERS and not PROVIDERS[provider].is_installed:
        yield spec, lacks_sdk(provider)
        return
    if warning := models.price_warning(spec):
        yield spec, warning
    for name in _lacking(provider, model, settings):
        yield name, f"{provider}:{model} does not take `model_settings.{name}`, so it is unused."


def _lacking(provider: str, model: str, settings: ModelSettings) -> list[str]:
    """The settings that a model ignores. For a server of one's own, only a run can tell."""
    client = PROVIDERS[provider].client if provider in PROVIDERS and settings.given else None
    if client == "hosted":
        from prompt_objects.models.hosted.settings import lacking, profile_of

        return lacking(profile_of(provider, model), settings)
    return ["effort"] if client == "local" and settings.effort else []

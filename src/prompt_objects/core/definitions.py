"""What an environment's files define."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from prompt_objects.core.channels import Channel
from prompt_objects.core.durations import format_duration, parse_duration
from prompt_objects.core.mcp_servers import McpSettings
from prompt_objects.core.model_settings import ModelSettings, ProviderSettings
from prompt_objects.core.primitive import Primitive
from prompt_objects.core.prompt import Prompt
from prompt_objects.core.providers import Provider
from prompt_objects.core.service import Service

Seconds = Annotated[float, BeforeValidator(parse_duration)]
Count = Annotated[int, Field(ge=1)]
Dollars = Annotated[float, Field(ge=0)]

# An object's own bind beside the manifest's, and do not replace them.
_DAILY = ("daily_cost_usd", "daily_model_calls")


class Limits(BaseModel, frozen=True):
    """None means no limit."""

    model_calls: Count = 200
    cost_usd: Dollars = 5
    check_calls: Count = 2000
    tool_calls: Count | None = None
    stored_mb: Annotated[float, Field(gt=0)] | None = None
    daily_cost_usd: Dollars = 10
    daily_model_calls: Count = 5000
    deadline: Seconds = 1800
    depth: Annotated[int, Field(ge=0)] = 8
    workers: Count = 64
    provider_calls: Count = 8
    queued: Count = 1000
    context_tokens: Count = 100_000
    keep_results: Count | None = None
    event_days: Annotated[float, Field(ge=0)] = 30
    keep_days: Annotated[float, Field(gt=0)] | None = None
    schedules: Annotated[int, Field(ge=0)] = 50
    schedule_gap: Seconds = 300

    def overridden_by(self, other: "Limits") -> "Limits":
        return self.model_copy(update={key: getattr(other, key) for key in other.model_fields_set})

    def stated(self, key: str) -> Any:
        """The value that the file gives, or None. An object has no daily limits by default."""
        return getattr(self, key) if key in self.model_fields_set else None

    def without_daily(self) -> "Limits":
        return Limits(**self.model_dump(exclude_unset=True, exclude={*_DAILY}))

    def binding(self, own: "Limits") -> dict[str, Any]:
        """The limits that an object's file decides, where these are the manifest's."""
        return dict(self.overridden_by(own)) | {key: own.stated(key) for key in _DAILY}


class Webhook(BaseModel, frozen=True):
    """With no `id_header`, the `scheme` tells deliveries apart. The object is shown `headers`."""

    to: str
    secret_env: str
    scheme: Literal["body", "stripe", "slack", "standard"] = "body"
    signature_header: str = "X-Hub-Signature-256"
    id_header: str | None = None
    headers: tuple[str, ...] = ()


class ChannelSettings(BaseModel, frozen=True, extra="allow"):
    """The further keys, all text, are the channel's own."""

    to: str
    owners: tuple[str, ...] = ()
    guests: tuple[str, ...] = ()


class CommandPaths(BaseModel, frozen=True):
    """What sandboxed commands may use beside the working directory and the toolchain."""

    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()


class Manifest(BaseModel, frozen=True, extra="allow"):
    name: str | None = None
    description: str = ""
    default_po: str | None = None
    model: str | None = None
    model_settings: ModelSettings = ModelSettings()
    fallback_models: tuple[str, ...] = ()
    providers: dict[str, ProviderSettings] = {}
    plugins: tuple[str, ...] = ()
    timezone: str | None = None
    workdir: str | None = None
    stdlib: bool = True
    commands: Literal["ask", "sandbox"] = "ask"
    command_paths: CommandPaths = CommandPaths()
    allow: tuple[str, ...] = ()
    allow_hosts: tuple[str, ...] = ()
    untrusted: Literal["ask", "trust"] = "trust"
    trusted_hosts: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    secrets: dict[str, tuple[str, ...]] = {}
    webhooks: dict[str, Webhook] = {}
    channels: dict[str, ChannelSettings] = {}
    notify_url: str | None = None
    public_url: str | None = None
    mcp_servers: dict[str, McpSettings] = {}
    limits: Limits = Limits()

    def model_settings_for(self, po: "PromptObject | None") -> ModelSettings:
        """An object's own replace these one by one."""
        return self.model_settings.overridden_by(po.model_settings) if po else self.model_settings

    def fallback_models_for(self, po: "PromptObject | None") -> tuple[str, ...]:
        """An object's own replace the whole list."""
        own = po.fallback_models if po else None
        return self.fallback_models if own is None else own


class Recurrence(BaseModel, frozen=True):
    """It has an interval or a cron expression, never both."""

    interval: Seconds | None = None
    cron: str | None = None
    timezone: str | None = None

    @property
    def when(self) -> str:
        return f"every {format_duration(self.interval)}" if self.interval else f"at {self.cron}"


class Autonomous(Recurrence, frozen=True):
    """A timer."""

    prompt: str = ""
    watch: tuple[str, ...] = ()
    start_on_boot: bool = False
    notify: bool = False


class Improving(Recurrence, frozen=True):
    """When to search for a better prompt, if `after` cases are new, and what that may cost."""

    after: Count = 20
    teacher: str | None = None
    max_calls: Count | None = None
    max_cost: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None


@dataclass(frozen=True)
class PromptObject:
    """`path` is within the environment; `source` is the whole file, `config` its frontmatter."""

    name: str
    description: str
    body: str
    path: str
    source: str
    capabilities: tuple[str, ...] = ()
    universals: tuple[str, ...] | None = None
    model: str | None = None
    model_settings: ModelSettings = field(default_factory=ModelSettings)
    fallback_models: tuple[str, ...] | None = None
    """None leaves them to the manifest."""
    limits: Limits = field(default_factory=Limits)
    autonomous: Autonomous | None = None
    output_schema: dict[str, Any] | None = None
    config: Mapping[str, Any] = field(default_factory=dict)
    context_files: tuple[str, ...] = ()
    improve: Improving | None = None


@dataclass(frozen=True)
class LearnedPrimitive:
    """Python that a model wrote. It never runs in process, so its schema is read from source."""

    name: str
    description: str
    parameters: dict[str, Any]
    path: str
    source: str


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    path: str


class Problem(BaseModel, frozen=True):
    path: str
    line: int | None
    severity: Literal["error", "warning"]
    message: str

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''}: {self.message}"


@dataclass(frozen=True, eq=False)
class Definitions:
    """Everything that an environment defines at one moment."""

    manifest: Manifest = field(default_factory=Manifest)
    objects: Mapping[str, PromptObject] = field(default_factory=dict)
    primitives: Mapping[str, Primitive] = field(default_factory=dict)
    learned: Mapping[str, LearnedPrimitive] = field(default_factory=dict)
    services: Mapping[str, Service] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    objects_folder: str = "objects"
    """Empty in a plain folder of markdown files."""
    root: Path = Path()
    """Where the paths of the definitions start."""
    skills: Mapping[str, Skill] = field(default_factory=dict)
    prompts: Mapping[str, Prompt] = field(default_factory=dict)
    providers: Mapping[str, Provider] = field(default_factory=dict)
    channels: Mapping[str, type[Channel]] = field(default_factory=dict)
    """Of these two, only those that plug-ins define."""
    unavailable: Mapping[str, str] = field(default_factory=dict)
    """Primitives that have a file and cannot be called, each with the reason."""
    has_cases: bool = False
    """Whether there is any file that may hold cases. They are read only when needed."""
    trusted: bool = True
    """If not, no timer runs and each guarded call asks. Its Python and grants are left out."""

    def object_path(self, name: str) -> str:
        """Where a new object goes."""
        return f"{self.objects_folder}/{name}.md".lstrip("/")

    def learned_path(self, name: str) -> str:
        return f"primitives/learned/{name}.py"

"""Markdown files as live objects. The names in `__all__` are the public API."""

from typing import TYPE_CHECKING

from prompt_objects.core.lazy import lazy_names
from prompt_objects.core.version import __version__

if TYPE_CHECKING:
    from prompt_objects.app import (
        BusEvent,
        Cases,
        Changes,
        Connection,
        Delta,
        Feedback,
        Improvement,
        Pinned,
        Refusal,
        Report,
        SearchOptions,
        SearchPlan,
        SearchProgress,
        UndoReport,
    )
    from prompt_objects.core.capability import Attachment
    from prompt_objects.core.channels import (
        Button,
        Channel,
        ChannelError,
        Inbox,
        Incoming,
        LoginRefused,
        Outgoing,
        Setting,
        Undeliverable,
    )
    from prompt_objects.core.context import Context, EnvData
    from prompt_objects.core.errors import (
        Conflict,
        Denied,
        InvalidInput,
        LimitReached,
        NoModel,
        NotFound,
        PromptObjectsError,
        QueueFull,
        StorageError,
        TooLarge,
        Unreachable,
    )
    from prompt_objects.core.message_options import GivenModel, MessageOptions
    from prompt_objects.core.plugins import provider, template
    from prompt_objects.core.primitive import primitive
    from prompt_objects.core.service import service
    from prompt_objects.core.verdicts import CaseResult, Verdict
    from prompt_objects.core.views import (
        DataEntry,
        Erasure,
        Grant,
        Note,
        Pairing,
        Request,
        Run,
        RunError,
        Schedule,
        Usage,
    )
    from prompt_objects.interfaces.python import Environment, TypedRun
else:
    __getattr__ = lazy_names(__name__)

__all__ = [
    "Attachment",
    "BusEvent",
    "Button",
    "CaseResult",
    "Cases",
    "Changes",
    "Channel",
    "ChannelError",
    "Conflict",
    "Connection",
    "Context",
    "DataEntry",
    "Delta",
    "Denied",
    "EnvData",
    "Environment",
    "Erasure",
    "Feedback",
    "GivenModel",
    "Grant",
    "Improvement",
    "Inbox",
    "Incoming",
    "InvalidInput",
    "LimitReached",
    "LoginRefused",
    "MessageOptions",
    "NoModel",
    "NotFound",
    "Note",
    "Outgoing",
    "Pairing",
    "Pinned",
    "PromptObjectsError",
    "QueueFull",
    "Refusal",
    "Report",
    "Request",
    "Run",
    "RunError",
    "Schedule",
    "SearchOptions",
    "SearchPlan",
    "SearchProgress",
    "Setting",
    "StorageError",
    "TooLarge",
    "TypedRun",
    "Undeliverable",
    "UndoReport",
    "Unreachable",
    "Usage",
    "Verdict",
    "__version__",
    "primitive",
    "provider",
    "service",
    "template",
]

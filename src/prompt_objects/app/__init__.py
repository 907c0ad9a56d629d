"""The one door: all that an interface may use, beside the types in `core` and the Prompt API.

Each name loads on first use, so that a quick command imports little.
"""

from typing import TYPE_CHECKING

from prompt_objects.core.lazy import lazy_names

if TYPE_CHECKING:
    from prompt_objects.app.addresses import Served, moves, served_at, settled, without_saved_key
    from prompt_objects.app.admin.archive import (
        archive_environment,
        delete_environment,
        restore_environment,
    )
    from prompt_objects.app.admin.bundles import export_environment, import_environment
    from prompt_objects.app.admin.info import summarise
    from prompt_objects.app.admin.templates import list_templates, template_path
    from prompt_objects.app.app import DRAIN_SECONDS, App
    from prompt_objects.app.autostart import AutostartState, remove_autostart
    from prompt_objects.app.connections import ChannelForm, ChannelQuestion, Connection
    from prompt_objects.app.descriptions import (
        Described,
        Listing,
        ObjectDetail,
        Objects,
        Offer,
        Threads,
        describe_capability,
        describe_object,
        describe_objects,
    )
    from prompt_objects.app.doctor import Doctor
    from prompt_objects.app.environments import (
        command_name,
        files_folder,
        find_environment,
        find_script,
        object_names,
        source_for,
        working_directory,
    )
    from prompt_objects.app.file_changes import open_checkpoints
    from prompt_objects.app.journals import local_cluster_script, open_journal
    from prompt_objects.app.model_setup import (
        LOCAL_CAVEAT,
        LocalModels,
        ProviderOffer,
        SetupProgress,
        entered_variables,
        install_extra,
        local_models,
        offered_models,
        provider_offer,
        shadowed,
        verify_and_save,
    )
    from prompt_objects.app.notes import delete_note, write_note
    from prompt_objects.app.prompts import EnvironmentPrompts
    from prompt_objects.app.queries import THREADS_LISTED, Queries
    from prompt_objects.app.session import ChatSession
    from prompt_objects.app.settings.fields import Section, sections
    from prompt_objects.app.settings.form import FilledForm, fill_form
    from prompt_objects.app.shell_variables import ShellVariables
    from prompt_objects.app.status import ModelChoice, State
    from prompt_objects.app.whereabouts import Whereabouts, whereabouts_of
    from prompt_objects.capabilities.mcp.oauth import SignIn
    from prompt_objects.capabilities.protocols import Capability
    from prompt_objects.capabilities.registry import Registry
    from prompt_objects.capabilities.stdlib import CATEGORIES
    from prompt_objects.capabilities.universal import OFFERED
    from prompt_objects.environment.copies.create import clone_environment, create_environment
    from prompt_objects.environment.copies.trial import Difference, Trial
    from prompt_objects.environment.files import FileError, decode, read_text
    from prompt_objects.environment.formats.yaml_text import parse
    from prompt_objects.environment.home import Home
    from prompt_objects.environment.layout import object_files
    from prompt_objects.environment.location import Location
    from prompt_objects.environment.trust import trust
    from prompt_objects.environment.versioning.commits import Commit
    from prompt_objects.environment.versioning.history import GitHistory
    from prompt_objects.environment.versioning.promote import promote
    from prompt_objects.environment.versioning.recovery import Deletion, OutsideEdit, Recovery
    from prompt_objects.features.checkpoints.views import (
        Changes,
        ChangeSummary,
        FileChange,
        FileOutcome,
        UndoReport,
    )
    from prompt_objects.features.cluster.local_cluster import run_local_cluster
    from prompt_objects.features.editing.files import Source, version_of
    from prompt_objects.features.editing.ruby_port import RubyPort
    from prompt_objects.features.evals.api import Cases, Pinned
    from prompt_objects.features.evals.case_edits import CaseEdit
    from prompt_objects.features.evals.commit_scores import ScoredVersion
    from prompt_objects.features.evals.feedback.files import Feedback
    from prompt_objects.features.evals.improve.job import SearchOptions
    from prompt_objects.features.evals.improve.searches import SearchState
    from prompt_objects.features.evals.improve.views import Improvement, SearchPlan, SearchProgress
    from prompt_objects.features.evals.object_cases import CaseList
    from prompt_objects.features.evals.refusals import Refusal, RefusalLog
    from prompt_objects.features.evals.report import Report
    from prompt_objects.features.evals.scoring import ScoreReport
    from prompt_objects.features.evals.suite_run import TestProgress
    from prompt_objects.journal.artifacts import ArtifactHead
    from prompt_objects.journal.edges import EdgeKind
    from prompt_objects.journal.log import Log
    from prompt_objects.journal.paging import Paging
    from prompt_objects.journal.sayings import HUMAN, speaker
    from prompt_objects.journal.views.bus import (
        BusEvent,
        BusKind,
        bus_event,
        result_text,
    )
    from prompt_objects.journal.views.export import Node, Session, ThreadUsage, as_markdown
    from prompt_objects.journal.views.floor import Box, Layout
    from prompt_objects.journal.views.loom import Edge, Loom, RunRef
    from prompt_objects.journal.views.search import Hit
    from prompt_objects.journal.views.spend import RunSpend, SpendBy, Spending
    from prompt_objects.journal.views.steps import Step
    from prompt_objects.journal.views.threads import Recorded, TitledThread, TranscriptPage
    from prompt_objects.journal.views.timeline import Forks, StepDetail, Timeline
    from prompt_objects.journal.views.transcript import ToolCall, ToolResult, TranscriptMessage
    from prompt_objects.models.local.weights import download, gigabytes
    from prompt_objects.models.pool import ModelPool
    from prompt_objects.runtime.env_data import WorkspaceData
    from prompt_objects.runtime.follow import Delta
    from prompt_objects.runtime.intake import MAX_LABEL
    from prompt_objects.runtime.process.blocking import in_own_thread
    from prompt_objects.runtime.process.children import mark_all_children
    from prompt_objects.templates import TEMPLATES
else:
    __getattr__ = lazy_names(__name__)

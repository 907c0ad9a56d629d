"""What interfaces show of checkpoints. The field names are the public JSON keys."""

from typing import Literal

from pydantic import BaseModel, Field

UndoState = Literal["applied", "undone", "partly_undone"]


class ChangeSummary(BaseModel, frozen=True):
    """A tree that changed working files. `count` is that of the `files` in its `Changes`."""

    root_run_id: str
    count: int
    state: UndoState


class FileChange(BaseModel, frozen=True):
    """`diff` holds the hunks of a unified diff, with no file header."""

    path: str = Field(description="From the working directory. A folder's ends in `/`.")
    change: Literal["added", "modified", "deleted"]
    added: int = 0
    removed: int = 0
    diff: str = ""
    note: str = Field("", description="What the diff cannot show, as that the file is binary.")
    undone: bool = False


class Changes(ChangeSummary, frozen=True):
    """What a tree changed in its working directory."""

    workdir: str
    running: bool = Field(description="The tree has not ended, so it cannot be undone yet.")
    files: list[FileChange] = Field(description="The first 1,000.")
    caches: int = Field(description="Changed files in caches. They are undone, and not listed.")
    notes: list[str] = Field(description="What `undo` does not put back, such as commits.")


class FileOutcome(BaseModel, frozen=True):
    """`merged` keeps later edits. A `conflict` is left as it is, and `reason` says why."""

    path: str
    outcome: Literal["restored", "removed", "merged", "conflict"]
    reason: str = ""
    forceable: bool = Field(False, description="Whether `force` would settle this conflict.")


class UndoReport(BaseModel, frozen=True):
    """What an undo or a redo did, or in a dry run would do. A repeated one has no `files`."""

    root_run_id: str
    workdir: str
    redo: bool
    dry_run: bool
    state: UndoState
    summary: str = Field(description="One sentence for a person.")
    files: list[FileOutcome]
    notes: list[str]

    @property
    def conflicts(self) -> list[FileOutcome]:
        return [each for each in self.files if each.outcome == "conflict"]

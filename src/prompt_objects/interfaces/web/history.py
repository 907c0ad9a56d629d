"""Routes that list an environment's commits, undo them, and bring back what was deleted."""

from itertools import dropwhile

from fastapi import APIRouter
from pydantic import BaseModel

from prompt_objects.app import Commit, Deletion, Listing, OutsideEdit, Paging, Recovery
from prompt_objects.interfaces.web.routing import Count, Cursor, Env, Line

router = APIRouter(prefix="/api", tags=["definitions"])


class Commits(Listing):
    commits: list[Commit]


class Diff(BaseModel):
    diff: str
    commit: Commit


class Deletions(Listing):
    deleted: list[Deletion]


class Uncommitted(BaseModel):
    edits: list[OutsideEdit]


@router.get("/history")
def list_commits(
    env: Env, po_name: Line | None = None, q: Line = "", count: Count = 200, cursor: Cursor = None
) -> Commits:
    """Newest first. For an object: the changes to its file, and those that it made.

    With `q`, those that have each of its words in their text, author, files or hash.
    """
    page, commits = Paging(count, cursor), env.files.history.log(po_name)
    if last := page.after(str):
        commits = list(dropwhile(lambda commit: commit.hash != last[0], commits))[1:]
    commits = [commit for commit in commits if commit.mentions(q)]
    return Commits(
        commits=page.cut(commits, lambda commit: [commit.hash]), next_cursor=page.next_cursor
    )


@router.get("/history/{commit}")
def get_diff(commit: str, env: Env) -> Diff:
    history = env.files.history
    return Diff(diff=history.diff(commit), commit=history.find(commit))


@router.post("/history/{commit}/revert")
def revert_commit(commit: str, env: Env) -> Commit:
    """Undo one commit in a new one."""
    return env.files.history.revert(commit)


@router.get("/uncommitted")
def list_uncommitted(env: Env) -> Uncommitted:
    """The definitions and cases that were changed outside, and are in no commit yet."""
    return Uncommitted(edits=Recovery(env.location).uncommitted())


@router.get("/deleted")
def list_deleted(env: Env, q: Line = "", count: Count = 50, cursor: Cursor = None) -> Deletions:
    """The objects and learned primitives that can be restored, latest first. `q` is in the path."""
    page, recovery = Paging(count, cursor), Recovery(env.location)
    found = recovery.deleted_files()
    if last := page.after(str):
        found = list(dropwhile(lambda each: each.id != last[0], found))[1:]
    found = [each for each in found if q.lower() in each.path.lower()]
    shown = map(recovery.describe, page.cut(found, lambda each: [each.id]))
    # Until a move is committed, git knows only that the old file has gone.
    deleted = [each for each in shown if each.commit or env.registry.kind(each.name) != "object"]
    return Deletions(deleted=deleted, next_cursor=page.next_cursor)


@router.post("/deleted/{deletion_id}/restore")
def restore_deleted(deletion_id: Line, env: Env) -> Commit:
    """Write the file as it last was, in a new commit. 409 if its name is taken."""
    return Recovery(env.location).restore(deletion_id, lambda name: env.registry.kind(name))

"""Routes that list an environment's commits, and undo them."""

from itertools import dropwhile

from fastapi import APIRouter
from pydantic import BaseModel

from prompt_objects.app import Commit, Listing, Paging
from prompt_objects.interfaces.web.routing import Count, Cursor, Env, Line

router = APIRouter(tags=["definitions"])


class Commits(Listing):
    commits: list[Commit]


class Diff(BaseModel):
    diff: str


@router.get("/history")
def list_commits(
    env: Env, po_name: Line | None = None, count: Count = 200, cursor: Cursor = None
) -> Commits:
    """Newest first. For an object: the changes to its file, and those that it made."""
    page, commits = Paging(count, cursor), env.files.history.log(po_name)
    if last := page.after(str):
        commits = list(dropwhile(lambda commit: commit.hash != last[0], commits))[1:]
    return Commits(
        commits=page.cut(commits, lambda commit: [commit.hash]), next_cursor=page.next_cursor
    )


@router.get("/history/{commit}")
def get_diff(commit: str, env: Env) -> Diff:
    return Diff(diff=env.files.history.diff(commit))


@router.post("/history/{commit}/revert")
def revert_commit(commit: str, env: Env) -> Commit:
    """Undo one commit in a new one."""
    return env.files.history.revert(commit)

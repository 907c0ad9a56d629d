"""The score of an object at each commit of its file."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile

from pydantic import BaseModel

from prompt_objects.environment.files import FileError, decode
from prompt_objects.environment.versioning.commits import Commit
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.features.evals.results import object_version
from prompt_objects.features.evals.score_log import KeptScore, ScoreLog
from prompt_objects.journal.paging import Paging
from prompt_objects.runtime.host import Host


class ScoredVersion(BaseModel, frozen=True):
    """With no `commit`, it is the file as it is now, which is not yet committed.

    `scores` has the latest for each model and set of rows.
    """

    commit: Commit | None
    scores: list[KeptScore]


def scored_versions(host: Host, po_name: str, page: Paging) -> list[ScoredVersion]:
    """Newest first. Scores go by the file's text, so a revert has those of the text it restores."""
    po, history = host.registry(max_age=0).object(po_name), GitHistory(host.location)
    commits = [each for each in history.log() if po.path in each.paths]
    if last := page.after(str):
        commits = list(dropwhile(lambda commit: commit.hash != last[0], commits))[1:]
    commits = page.cut(commits, lambda commit: [commit.hash])

    latest = defaultdict[str, dict[tuple[str, str], KeptScore]](dict)
    for kept in ScoreLog(host).of(po.name):
        latest[kept.object_version].setdefault((kept.model, kept.rows), kept)

    def version_of(data: bytes | None) -> str:
        with suppress(FileError):
            return object_version(replace(po, source=decode(data or b"")))
        return ""

    texts = history.contents(po.path, [each.hash for each in commits])
    versions: list[tuple[Commit | None, str]] = [*zip(commits, map(version_of, texts), strict=True)]
    if not last and page.count and not (versions and versions[0][1] == object_version(po)):
        versions.insert(0, (None, object_version(po)))
    return [
        ScoredVersion(commit=commit, scores=[*latest[version].values()])
        for commit, version in versions
    ]

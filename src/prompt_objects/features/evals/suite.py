"""Which cases a test runs, and what is wrong with their files."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.definitions import Problem
from prompt_objects.core.errors import InvalidInput, NotFound, suggest
from prompt_objects.core.text import one_line, storable
from prompt_objects.environment.case_files import TABLE_SUFFIXES
from prompt_objects.environment.known import real
from prompt_objects.environment.loading.cases import Suite
from prompt_objects.environment.loading.tables import load_table
from prompt_objects.runtime.host import Host


def table_suite(
    registry: Registry,
    subject: str | None,
    examples: str | Path | None,
    input: str | None,
    expect: Sequence[str],
) -> Suite:
    """A table that no case file points to."""
    if not examples:
        raise InvalidInput("Name the table that has these columns, with --examples (`examples`).")
    if subject is None:
        raise InvalidInput("Name the object to score on the table.")
    table = load_table(Path(examples), registry.object(subject), input, expect)
    return Suite(table.cases, tables={"": table})


def select_cases(suite: Suite, subject: str | None, registry: Registry) -> Suite:
    if subject is not None:
        if not registry.kind(subject):
            registry.object(subject)
        suite = suite.about(subject)
    if not suite.cases and not suite.broken:
        raise NotFound(
            f"There are no cases{f' for {subject}' if subject else ''}. Make one from a run with "
            f"`prompt_objects pin ENV RUN`, or write tests/{subject or 'NAME'}.yml."
        )
    return suite


def table_within(host: Host, written: str) -> Path:
    """For a request over HTTP, which may not have just any of the server's files read to it."""
    folders = [host.workdir(), host.location.root]
    for file in (real(each / storable(written)) for each in folders):
        is_table = file.suffix.lower() in TABLE_SUFFIXES and os.path.isfile(file)  # noqa: PTH113
        for folder in (each for each in map(real, folders) if file.is_relative_to(each)):
            if is_table and not any(p.startswith(".") for p in file.relative_to(folder).parts):
                return file
    raise NotFound(
        f"There is no table {one_line(written)!r} in the environment or its working directory. "
        f"Give a path there that ends in one of {', '.join(TABLE_SUFFIXES)}."
    )


def case_problems(suite: Suite, registry: Registry) -> Iterator[Problem]:
    """Files that do not load, and names that lead nowhere."""
    yield from suite.broken
    yield from suite.warnings
    lost = set()
    for each in suite.written:
        expect = each.case.expect
        names = [*each.case.stubs, *(call.name for call in (*expect.calls, *expect.never_calls))]
        if not registry.kind(each.subject):
            if each.path not in lost:
                lost.add(each.path)
                hint = suggest(each.subject, registry.names())
                yield Problem(
                    path=each.path,
                    line=None,
                    # An object may delete a primitive, and may not delete its cases.
                    severity="error" if each.kind == "object" else "warning",
                    message=f"There is no {each.kind} {each.subject!r} to run this on. {hint}",
                )
            continue
        for name in (name for name in dict.fromkeys(names) if not registry.kind(name)):
            message = f"There is no capability {name!r}. {suggest(name, registry.names())}"
            yield Problem(path=each.path, line=each.line, severity="warning", message=message)

"""Which cases a test runs, and what is wrong with their files."""

from collections.abc import Iterator

from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.definitions import Problem
from prompt_objects.core.errors import NotFound, suggest
from prompt_objects.environment.loading.cases import Suite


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


def case_problems(suite: Suite, registry: Registry) -> Iterator[Problem]:
    """Files that do not load, and names that lead nowhere."""
    yield from suite.broken
    yield from suite.warnings
    lost = set()
    for each in suite.cases:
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

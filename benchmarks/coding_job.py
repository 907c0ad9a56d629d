"""A coding job of 40 steps on this project's source at 0.8.0, for tokens.py.

It makes two settings of the retry policy: look around, read, write a failing test, edit, run the
tests, mend a slip, update the docs and review. Changing it makes earlier figures incomparable.
"""

from dataclasses import dataclass

from prompt_objects.testing import Reply, calls, says

TASK = (
    "Our provider rate limits us for minutes at a time, and runs give up too soon. Make the number "
    "of attempts and the longest Retry-After that we wait for settable under `limits` in the "
    "manifest, with today's values as the defaults. Add tests and update the docs."
)
SRC = "src/prompt_objects"
RETRIES, DEFINITIONS = f"{SRC}/core/retries.py", f"{SRC}/core/definitions.py"
MODEL_STEP, POWERS = f"{SRC}/runtime/model_step.py", f"{SRC}/environment/powers.py"
ENDPOINT, SETTINGS = f"{SRC}/models/endpoint.py", f"{SRC}/environment/settings.py"
HOST, DURATIONS = f"{SRC}/runtime/host.py", f"{SRC}/core/durations.py"
ENGINE = f"{SRC}/runtime/engine.py"
OLD_TESTS, NEW_TESTS = "tests/runtime/test_model_failures.py", "tests/test_retries.py"
PYTEST = f"PYTHONPATH=src python -m pytest --noconftest -p no:cacheprovider {NEW_TESTS}"
TESTS = '''"""How the limits on retries bind."""

import pytest

from prompt_objects.core.definitions import Limits
from prompt_objects.core.events import ModelFailed
from prompt_objects.core.model import ModelError
from prompt_objects.core.retries import judge


def attempts(error, limits):
    earlier = []
    while True:
        recorded, retry_at = judge(error, earlier, 0, limits)
        earlier.append(ModelFailed(model="any", error=recorded, retry_at=retry_at))
        if retry_at is None:
            return len(earlier)


@pytest.mark.parametrize(("code", "expected"), [("rate_limit", 9), ("empty", 3), ("auth", 1)])
def test_only_outages_get_more_attempts(code, expected):
    assert attempts(ModelError(code, "No."), Limits(attempts=9)) == expected


def test_a_long_wait_is_accepted_if_the_limit_allows():
    error = ModelError("rate_limit", "Later.", retry_after=300)
    assert attempts(error, Limits()) == 1
    assert attempts(error, Limits(longest_wait="10m")) == 5
'''


@dataclass(frozen=True)
class Step:
    """`needs` names the files and commands whose latest results the reply is written from."""

    reply: Reply
    needs: tuple[str, ...] = ()
    shows: str | None = None


def search(text, pattern, *needs, **arguments):
    return Step(calls("search_files", pattern=pattern, **arguments).saying(text), needs, pattern)


def read(text, path, *needs, **lines):
    return Step(calls("read_file", path=path, **lines).saying(text), needs, path)


def edit(text, path, old, new, *needs):
    reply = calls("edit_file", path=path, old_text=old, new_text=new)
    return Step(reply.saying(text), (path, *needs))


def run(text, command):
    return Step(calls("run_command", command=command).saying(text), shows=command)


STEPS = [
    Step(calls("list_files").saying("I'll start with the layout of the repository.")),
    read("First, how the project is built and tested.", "docs/contributing.md"),
    search("Now to find where retries are decided.", "retry_after|retry_at|Retry-After", path=SRC),
    read("The policy seems to be here.", RETRIES),
    read("This is its only caller.", MODEL_STEP),
    read("And this is where the provider's wait comes from.", ENDPOINT),
    search("Next, how limits are defined and used.", r"Limits|\.limits", path=SRC, glob="*.py"),
    read("Let me read their definition.", DEFINITIONS),
    read("How does the manifest parse them?", SETTINGS),
    read("Some limits can be raised only with trust, so I need to see that rule.", POWERS),
    read("The model step reaches the manifest through the host.", HOST),
    read("A wait should take the same forms as the deadline.", DURATIONS, DEFINITIONS),
    search("Which tests cover retries today?", "retry_a|Gave up", path="tests", glob="*.py"),
    read("I'll follow the style of these.", OLD_TESTS),
    Step(
        calls("write_file", path=NEW_TESTS, content=TESTS).saying("A failing test comes first."),
        (OLD_TESTS, RETRIES, DEFINITIONS),
    ),
    run("It should fail now.", PYTEST),
    edit(
        "It fails for the right reason. The two limits go in first.",
        DEFINITIONS,
        "    context_tokens: Count = 100_000\n",
        "    context_tokens: Count = 100_000\n    attempts: Count = 5\n"
        "    longest_wait: Seconds = 120\n",
        PYTEST,
    ),
    edit(
        "The policy now takes them.",
        RETRIES,
        "    error: ModelError, earlier: Sequence[ModelFailed], now: float\n",
        "    error: ModelError, earlier: Sequence[ModelFailed], now: float, limits: Limits\n",
    ),
    edit(
        "It needs the import.",
        RETRIES,
        "from prompt_objects.core.events import ModelFailed\n",
        "from prompt_objects.core.definitions import Limits\n"
        "from prompt_objects.core.events import ModelFailed\n",
    ),
    edit(
        "The constant gives way to the limit.",
        RETRIES,
        "    if most > 1 and (asked := error.retry_after or 0) > LONGEST_WAIT:\n",
        "    if most > 1:\n        most = limits.attempts\n"
        "    if most > 1 and (asked := error.retry_after or 0) > limits.longest_wait:\n",
    ),
    search("Does anything else use that constant?", "LONGEST_WAIT"),
    read("The engine does, so it may have to stay.", ENGINE, start_line=60, end_line=130),
    edit(
        "It stays. Now the caller passes the manifest's limits.",
        MODEL_STEP,
        "            error, retry_at = judge(failure, execution.run.failures, host.clock())\n",
        "            earlier = execution.run.failures\n"
        "            error, retry_at = judge(failure, earlier, host.clock(), host.limits)\n",
        HOST,
    ),
    run("Running the tests again.", PYTEST),
    read("An empty reply gets nine attempts too. Let me see the code as it stands.", RETRIES),
    edit(
        "Only failures that wait between attempts should follow the limit.",
        RETRIES,
        "    if most > 1:\n        most = limits.attempts\n",
        "    if first_wait:\n        most = limits.attempts\n",
        PYTEST,
    ),
    run("Once more.", PYTEST),
    read("They pass. The status report has the limits too.", f"{SRC}/runtime/overview.py"),
    search("It needs no change. Are the limits listed elsewhere?", "provider_calls"),
    read("The reference has a table of them.", "docs/objects.md"),
    edit(
        "Adding both to the table.",
        "docs/objects.md",
        "| `event_days` | 30 |",
        "| `attempts` | 5 | One model call, through a rate limit or an outage |\n"
        "| `longest_wait` | 2m | A `Retry-After` that is waited for |\n| `event_days` | 30 |",
    ),
    read("The page on runs states the old numbers.", "docs/runs.md"),
    edit(
        "Updating its table.",
        "docs/runs.md",
        "| HTTP 429 | 5 |",
        "| HTTP 429 | `attempts`, 5 by default |",
    ),
    edit(
        "And the sentence below it.",
        "docs/runs.md",
        "If `Retry-After` is over two minutes,",
        "If `Retry-After` is over `longest_wait`, two minutes by default,",
    ),
    search("Checking for other mentions.", "two minutes|Retry-After", path="docs"),
    run("Now the linter.", f"ruff check --no-cache {SRC}/core {SRC}/runtime {NEW_TESTS}"),
    run("Let me see what has changed.", "git status --short"),
    run("And read the diff.", "git diff"),
    run("A last run of the tests.", PYTEST),
    Step(
        says(
            "I added `limits.attempts` (5) and `limits.longest_wait` (2m). They apply to rate "
            "limits and outages only. The new tests pass and ruff is clean. I updated "
            "docs/objects.md and docs/runs.md, and did not run the rest of the suite."
        ),
        ("git diff", PYTEST),
    ),
]
# In place of the answer, this undoes the work, so that the thread can go on with the job again.
_EDITED = f"{DEFINITIONS} {RETRIES} {MODEL_STEP} docs/objects.md docs/runs.md"
_UNDO = calls("run_command", command=f"git archive HEAD {_EDITED} | tar xm && rm {NEW_TESTS}")
THREE_TIMES = [*STEPS[:-1], Step(_UNDO.saying(STEPS[-1].reply.text), STEPS[-1].needs)] * 2 + STEPS

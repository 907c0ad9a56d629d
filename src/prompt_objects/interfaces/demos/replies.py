"""The scripted model's part. Only the replies are scripted: their calls and results are real."""

import re

from prompt_objects.testing import Reply, Seen, call, calls, says

_HELPERS = ("planner", "cleaner", "writer", "booker")
_ANNOUNCEMENT = "**Tern is here.** A clock that keeps the sea's time.\nSee it at the harbour hall."
_QUESTIONS: dict[str, dict[str, object]] = {
    "planner": {"question": "When should the launch start?", "options": ["Morning", "Evening"]},
    "cleaner": {"question": "Drop the three old drafts from the plan?", "kind": "confirm_action"},
    "writer": {"question": _ANNOUNCEMENT, "kind": "review_output"},
    "booker": {"question": "How many guests are coming?", "kind": "provide_input"},
}
_GREETINGS = {
    "Hello!": "Hello, and welcome! I am the **greeter**. Ask me what I am.",
    "What are you?": "I am a *prompt object*: a markdown file that answers messages. Edit my file, "
    "and my next answer follows the edit.",
    "Are you still there?": "Yes! An object that waits for you holds up nobody else.",
}
_OFF_SCRIPT = "These replies are scripted, and there is none for that. `/demo` starts again."
_WORD_SECONDS = 0.03


def reply_to(seen: Seen) -> Reply:
    reply = _scripted(seen) or says(_OFF_SCRIPT)
    return reply.in_chunks(len(reply.text.split()) + 1, _WORD_SECONDS)


def _scripted(seen: Seen) -> Reply | None:
    message = next(each.text for each in reversed(seen.messages) if each.role == "user")
    results = [each.text for each in seen.since("user") if each.role == "tool"]
    if results and results[-1].startswith("Error"):
        return says(f"That did not happen. {results[-1].removeprefix('Error: ')}")
    named = re.match(r"You are the (\w+)", seen.system)
    match named[1] if named else "coordinator" if "reader" in seen.tools else "reader":
        case "greeter" if message in _GREETINGS:
            return says(_GREETINGS[message])
        case "reader":
            return _read(message, results)
        case "coordinator" if "plan.md" in message:
            return says(results[0]) if results else calls("reader", message=message)
        case "manager" if "proofreader" in message:
            return says("The **proofreader** is ready.") if results else _create_proofreader()
        case "proofreader" if "notice.txt" in message:
            return _proofread(results)
        case "organiser" if results:
            return says(
                "\n".join(f"- **{n}**: {r}" for n, r in zip(_HELPERS, results, strict=True))
            )
        case "organiser" if "launch" in message:
            return calls(*(call(name, message="Do your part for the launch.") for name in _HELPERS))
        case name if name in _QUESTIONS and results:
            return says(f"You answered: {results[0]}")
        case name if name in _QUESTIONS:
            return calls("ask_human", **_QUESTIONS[name])
    return None


def _read(message: str, results: list[str]) -> Reply | None:
    if "Which files" in message:
        names = re.findall(r"\w+\.\w+", "".join(results))
        return (
            says(f"I see {' and '.join(f'`{n}`' for n in names)}.")
            if results
            else calls("list_files")
        )
    if "plan.md" not in message:
        return None
    if not results:
        return calls("read_file", path="plan.md")
    wanted = r"^- .*" if "to do" in message else r"The launch.*"
    return says("From `plan.md`:\n\n" + "\n".join(re.findall(wanted, results[0], re.MULTILINE)))


def _create_proofreader() -> Reply:
    return calls(
        "create_capability",
        type="object",
        name="proofreader",
        description="Corrects the spelling in a file",
        body="You are the proofreader. Read the file, correct its spelling, and write it back.",
        capabilities=["read_file", "write_file"],
    )


def _proofread(results: list[str]) -> Reply:
    if not results:
        return calls("read_file", path="notice.txt")
    corrected = results[0].replace("Welcom ", "Welcome ").replace("Plese", "Please")
    if len(results) == 1:
        return calls("write_file", path="notice.txt", content=corrected)
    return says(f"`notice.txt` now reads:\n\n> {corrected}")

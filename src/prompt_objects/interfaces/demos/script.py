"""What the presenter sends, and what the audience should see, as in docs/start/demos.md."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cue:
    po_name: str
    message: str
    point: str


@dataclass(frozen=True)
class Demo:
    """`objects` are files: of the `demo` template, or else of objects/ here."""

    title: str
    seconds: int
    objects: tuple[str, ...]
    cues: tuple[Cue, ...]


DEMOS = (
    Demo(
        "A file that answers",
        60,
        ("greeter",),
        (
            Cue("greeter", "Hello!", "One markdown file, and no code."),
            Cue("greeter", "What are you?", "After the answer, Ctrl-O shows the whole object."),
        ),
    ),
    Demo(
        "Words become calls",
        90,
        ("reader",),
        (
            Cue("reader", "Which files are here?", "It chooses a primitive by itself."),
            Cue("reader", "When is the launch? See plan.md.", "The answer is from a real file."),
        ),
    ),
    Demo(
        "Objects message objects",
        90,
        ("coordinator", "greeter", "reader"),
        (
            Cue(
                "coordinator",
                "What does plan.md say is still to do?",
                "Follow the message down to read_file, and back.",
            ),
        ),
    ),
    Demo(
        "A new specialist, with permission",
        120,
        ("manager", "reader"),
        (
            Cue(
                "manager",
                "Create a proofreader that can read and write files.",
                "It cannot hand out write_file. When it waits, Enter shows the diff.",
            ),
            Cue(
                "proofreader",
                "Fix the spelling in notice.txt.",
                "The new object works at once, with no restart.",
            ),
        ),
    ),
    Demo(
        "Four objects wait for one person",
        120,
        ("organiser", "booker", "cleaner", "planner", "writer", "greeter"),
        (
            Cue("organiser", "Get the launch ready.", "Four marks turn to ⚠. Leave them waiting."),
            Cue(
                "greeter", "Are you still there?", "Chat goes on. Then Ctrl-R, and answer all four."
            ),
        ),
    ),
)

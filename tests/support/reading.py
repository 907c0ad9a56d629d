"""A scripted `reader` that follows its prompt, so that an edit changes what it does."""

from prompt_objects.testing import calls, says

BREAKS, HARMLESS = "Never read files.", "Be polite."
CASE = """\
object: reader
cases:
  - name: reads before it answers
    message: What is in notes.txt?
    stubs: {read_file: "Buy milk"}
    expect: {calls: [read_file], never_calls: [write_file], contains: [milk]}
"""


def reply(seen):
    """`Learn: TEXT` has it append TEXT to its prompt."""
    if seen.results:
        return says(f"It says: {seen.results[0]}")
    if seen.last.text.startswith("Learn: "):
        return calls("modify_prompt", operation="append", content=seen.last.text[7:])
    if BREAKS in seen.system:
        return says("I cannot tell.")
    return calls("read_file", path="notes.txt")


def install(project, model):
    project.object("reader", "read_file")
    (project.workdir / "notes.txt").write_text("Buy 12 eggs")
    model.respond(reply)
    return project

"""An object with a table, whose model names a thing's colour only if its prompt has the thing."""

from prompt_objects.testing import says

COLOURS = {"grass": "green", "snow": "white", "coal": "black"}
LESSON = "Name the colour: grass is green, snow white and coal black."


def reply(seen):
    if "You improve the prompt" in seen.system:
        return says(f"<prompt>{LESSON}</prompt>")
    known = COLOURS if seen.model == "strong" else [e for e in COLOURS if e in seen.system]
    return says(next((COLOURS[e] for e in known if e in seen.messages[0].text), "grey"))


def write_rows(project, count):
    things = [*COLOURS] * count
    rows = (f"Heap {n} of {thing},{COLOURS[thing]}\n" for n, thing in enumerate(things[:count]))
    project.write("tests/heaps.csv", "thing,colour\n" + "".join(rows))


def install(project, model, rows):
    """Returns the object's file."""
    model.respond(reply)
    write_rows(project, rows)
    table = "{file: heaps.csv, input: thing, expect: colour}"
    project.write("tests/painter.yml", f"object: painter\nexamples: {table}\n")
    return project.object("painter", body="Name the colour.", universals=[])

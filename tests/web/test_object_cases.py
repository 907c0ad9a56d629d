"""One object's cases over HTTP: edited one at a time, run in the background, and remembered."""

import pytest
from support import reading
from support.cli import prompt_objects
from support.waiting import wait_until

from prompt_objects.environment.loading.case_text import appended, replaced, spans
from prompt_objects.testing import calls, fails, says

CASES = "/prompt_objects/reader/cases"
FILE = """\
# About reader.
object:   reader
cases:
# The first.
-   name: 'one'   # kept
    message: |
      # Not a comment.

      Hello

# The second.
- {name: two, message: Hi}
# The end.
"""


def change(server, **body):
    return server.http.patch(f"/api{CASES}", json=body)


def ended(server):
    return wait_until(lambda: not (found := server.get(CASES))["running"] and found)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_change_touches_no_other_line(ending):
    text = FILE.replace("\n", ending)
    one, two = (span.text for span in spans("t.yml", text))
    assert one == "name: 'one'   # kept\nmessage: |\n  # Not a comment.\n\n  Hello\n"
    assert replaced("t.yml", replaced("t.yml", text, 0, one), 1, two) == text
    line = "- {name: two, message: Hi}\n"
    for changed, lines in (
        (replaced("t.yml", text, 1, None), ""),
        (replaced("t.yml", text, 1, "# Why.\nmessage: Ho"), "- # Why.\n  message: Ho\n"),
        (appended("t.yml", text, "reader", "  message: Ho\n"), f"{line}- message: Ho\n"),
    ):
        assert changed == FILE.replace(line, lines).replace("\n", ending)
        assert all(spans("t.yml", changed))
    empty = f"object: reader{ending}cases: []  # none{ending}"
    assert appended("t.yml", empty, "reader", "message: Ho") == (
        "object: reader\ncases:  # none\n  - message: Ho\n".replace("\n", ending)
    )


def test_cases_are_checked_saved_and_mended(project, server):
    project.object("reader")
    file = project.write("tests/reader.yml", FILE)
    one, two = ({"path": c["path"], "old": c["text"]} for c in server.get(CASES)["cases"])
    [problem] = server.post(f"{CASES}/validate", **two, new="message: Hi\nexpect:\n  matches: (")[
        "problems"
    ]
    assert (problem["line"], problem["severity"]) == (3, "error")
    assert "Did you mean 'message'" in change(server, new="mesage: Hi").json()["error"]
    assert file.read_text() == FILE

    assert change(server, **two, new="name: two\nmessage: Ho").is_success
    assert change(server, **two, new="message: Late").status_code == 409
    assert change(server, **one).is_success
    pasted = "  - message: New\n    stubs: {}\n"
    assert [change(server, new=new).status_code for new in (pasted, "message: New")] == [200, 409]
    assert [each["summary"] for each in server.get("/history", count=2)["commits"]] == [
        "Add the case 'New' of reader",
        "Delete the case 'one' of reader",
    ]
    for path in ("manifest.yml", "tests/../a.yml", "tests/a.py"):
        assert "no file of cases" in change(server, path=path, new="", whole=True).json()["error"]

    file.write_text(broken := "object: reader\ncases:\n  - mesage: Hi\n")
    listed = server.get(CASES)
    assert (listed["problems"][0]["line"], listed["files"]) == (3, {"tests/reader.yml": broken})
    shared = "object: reader\ncases:\n  - &a {message: Hi}\n  - {<<: *a, name: Twin}\n"
    mended = change(server, path="tests/reader.yml", old=broken, new=shared, whole=True).json()
    assert [each["text"] for each in mended["cases"]] == ["&a {message: Hi}\n", None]
    refused = change(server, path="tests/reader.yml", old="&a {message: Hi}\n")
    assert "edit the whole file" in refused.json()["error"] and file.read_text() == shared


def test_a_run_is_started_once_and_its_results_are_kept(project, model, server, gate):
    file = reading.install(project, model).write("tests/reader.yml", reading.CASE)
    model.script(says("Too late.").until(gate))
    assert server.post(f"{CASES}/run")["cases"][0]["running"]
    assert server.http.post(f"/api{CASES}/run", json={}).status_code == 409
    wait_until(lambda: model.in_flight)
    server.http.delete(f"/api{CASES}/run")
    gate.set()
    assert ended(server)["cases"][0]["results"] == []

    prompt_objects("test", project, "--repeat", "2", "--model", "ollama:scripted")
    project.object("reader", "read_file", body=reading.BREAKS)
    file.write_text(reading.CASE.replace("reads before", "renamed") + "  - message: Other\n")
    server.post(f"{CASES}/run", only=server.get(CASES)["cases"][0]["id"])
    listed = ended(server)
    (new, old), other = (each["results"] for each in listed["cases"])
    assert (old["passed"], old["tries"], old["result"]["model"]) == (2, 2, "ollama:scripted")
    assert old["object_version"] != new["object_version"] == listed["object_version"]
    assert (new["result"]["status"], new["result"]["response"]) == ("failed", "I cannot tell.")
    assert other == []

    server.post(f"{CASES}/run", only="gone")
    assert "That case is gone" in ended(server)["error"]


async def test_results_are_few_and_short(project, model):
    project.object("reader")
    project.write("tests/reader.yml", "{object: reader, cases: [message: Hi]}")
    model.respond(lambda _: says("word " * 2000))
    async with project.open() as env:
        for count in (12, 1):
            await env.cases.test(models=[f"ollama:m{number}" for number in range(count)])
        with env.journal.ledger() as ledger:
            kept = ledger.background_states("case results:reader").values()
    assert len(kept) == 11 and max(map(len, kept)) < 3000


def test_refusals_page_and_a_retry_pins_whole(project, model, server):
    reading.install(project, model)
    model.script(calls("read_file", path="notes.txt"), fails(400))
    failed = server.send("reader", "What is in notes.txt?")
    retried = server.post(f"/runs/{failed['run_id']}/retry", wait=True)
    pinned = server.post(f"/runs/{retried['run_id']}/pin")
    [case] = server.get(CASES)["cases"]
    assert case["id"] == pinned["case_id"] and "read_file: Buy 12 eggs" in case["text"]

    for word in ("One", "Two"):
        server.send("reader", f"Learn: {word}. {reading.BREAKS}", new_thread=True)
    first = server.get("/refusals", count=1)
    rest = server.get("/refusals", count=1, cursor=first["next_cursor"])
    assert "+Two" in first["refusals"][0]["diff"] and "+One" in rest["refusals"][0]["diff"]
    assert not rest.get("next_cursor")

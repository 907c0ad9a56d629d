"""`message`, `respond` and `cancel`, with no server."""

import re
import signal
import threading

import pytest
from support.cli import finish, prompt_objects, start
from support.pdfs import pdf
from support.terminal import CTRL_C, terminal
from support.waiting import wait_until

from prompt_objects.testing import calls, fails, says


@pytest.fixture
def clerk(project, model):
    project.object("clerk", "run_command")
    model.respond(lambda seen: says(f"Got: {seen.last.text}"))
    return project


def runs(project):
    return project.open().journal.read.runs()


def test_a_question_goes_down_to_a_file_and_a_second_process_continues(team, tmp_path):
    first = prompt_objects("message", team, "coordinator", "When is it?", "--events", "--json")
    assert first.json["response"] == "Found: Found: The launch is on Tuesday."
    assert first.json["event_count"] == 6
    assert re.findall(r'^\d\d:\d\d:\d\d  (\w+ → \w+): ".*"$', first.err, re.M) == [
        *("human → coordinator", "coordinator → reader", "reader → read_file"),
        *("read_file → reader", "reader → coordinator", "coordinator → human"),
    ]
    second = prompt_objects("msg", team, "coordinator", "And?")
    assert (second.out, second.err) == ("You first asked: When is it?\n", "")
    elsewhere = prompt_objects("msg", team, "coordinator", "Hello", cwd=tmp_path)
    assert elsewhere.out == "You first asked: Hello\n"
    named = ("--session", first.json["session_id"][:8])
    assert prompt_objects("msg", team, "coordinator", "So?", *named, cwd=tmp_path).out == second.out


def test_a_schema_makes_the_answer_json_and_a_wrong_one_starts_nothing(clerk, model):
    saved = '{\r\n\t"type": "array"\r\n}'
    (clerk.workdir / "schema.json").write_text(saved, encoding="utf-8-sig")
    model.script(says("No."), says("```json\n[1,2]\n```"))
    asking = ("message", clerk, "clerk", "Count", "--output-schema")
    assert prompt_objects(*asking, "schema.json").out == "[1, 2]\n"
    assert "'gone.json': This file cannot" in prompt_objects(*asking, "gone.json", expect=1).err
    assert "no valid JSON Schema" in prompt_objects(*asking, "{type: list}", expect=1).err
    assert len(runs(clerk)) == 1


def test_stdin_and_attachments_reach_the_model_and_a_retry_runs_once(clerk, model):
    (clerk.workdir / "a.txt").write_text("Attached words")
    (clerk.workdir / "b.PNG").write_bytes(b"\x89PNG")
    arguments = ("-", "--attach", "a.txt", "--attach", "b.PNG", "--client-request-id", "one")
    for _ in range(2):
        done = prompt_objects("message", clerk, "clerk", *arguments, input="Café".encode("utf-16"))
        assert done.out == "Got: Café\n\nAttached file a.txt:\nAttached words\n"
    assert [seen.last.images for seen in model.requests] == [[b"\x89PNG"]]


def test_an_attached_pdf_gives_its_words_or_stops_the_message(clerk):
    (clerk.workdir / "a.pdf").write_bytes(pdf("Pay 40 euros"))
    (clerk.workdir / "b.pdf").write_bytes(pdf("Locked", encrypted=True))
    done = prompt_objects("message", clerk, "clerk", "Read", "--attach", "a.pdf")
    assert "Attached file a.pdf:\n[Page 1 of 1]\nPay 40 euros" in done.out
    done = prompt_objects("message", clerk, "clerk", "Read", "--attach", "b.pdf", expect=1)
    assert "b.pdf is an encrypted PDF" in done.err and len(runs(clerk)) == 1


@pytest.mark.process
def test_only_the_result_is_on_stdout_and_it_cannot_drive_a_terminal(project, model):
    project.primitives("""
        import os
        print("while loading")

        @primitive
        def noisy() -> str:
            "Print."
            print("from Python")
            os.system("echo from a child")
            return "done"
    """)
    project.object("clerk", "noisy")
    answer = "\x1b]0;title\x07 \x9b2J [red]red[/red] é"
    model.script(calls("noisy"), says(answer), says(answer))
    done = prompt_objects("message", project, "clerk", "Go", "--json")
    assert done.json["response"] == answer
    assert "\x9b" not in done.out
    assert done.err == "while loading\nfrom Python\nfrom a child\n"
    shown = prompt_objects("message", project, "clerk", "Go").out
    assert shown == "⟨U+001B⟩]0;title⟨U+0007⟩ ⟨U+009B⟩2J [red]red[/red] é\n"


@pytest.mark.parametrize(
    ("arguments", "variables", "says"),
    [
        (["clerc", "Hi"], {}, "Did you mean 'clerk'?"),
        (["broken", "Hi"], {}, "objects/broken.md:"),
        (["clerk", "Hi", "--thread", "abc"], {}, "There is no thread 'abc'"),
        (["clerk", "Hi", "--model", "antropic:x"], {}, "Did you mean 'anthropic'?"),
        (["clerk", "Hi", "--model", "openai"], {"OPENAI_API_KEY": ""}, "needs OPENAI_API_KEY"),
        (["clerk", "Hi", "--model", "anthropic"], {"ANTHROPIC_API_KEY": "wrong-key"}, "refused"),
        (["clerk", "Hi", "--dir", "nowhere"], {}, "is not a folder. Check --dir."),
        (["clerk", "-"], {}, "The input is not UTF-8"),
    ],
)
def test_bad_input_gets_one_line(arguments, variables, says, clerk):
    clerk.write("objects/broken.md", "---\nname: broken\n")
    done = prompt_objects("message", clerk, *arguments, env=variables, input=b"caf\xe9", expect=1)
    assert (done.out, done.err.count("\n")) == ("", 1)
    assert says in done.err
    assert "wrong-key" not in done.err


def test_with_no_model_and_no_terminal_the_error_names_setup(clerk, no_model):
    assert "prompt_objects setup" in prompt_objects("message", clerk, "clerk", "Hi", expect=1).err
    assert runs(clerk) == []


def test_a_retry_wait_shows_and_a_failed_run_still_gives_json(clerk, model):
    model.script(fails(503), fails(404, "No such model."))
    done = prompt_objects("message", clerk, "clerk", "Hi", "--json", expect=1)
    assert done.json["error"]["code"] == "unknown_model"
    waiting, failure = done.err.splitlines()
    assert waiting.startswith("Trying again in")
    assert "ollama pull scripted" in failure


def test_a_request_with_no_terminal_waits_for_respond(clerk, model):
    model.script(calls("run_command", command="echo made > made.txt #\x1b[2K\u200b"))
    asked = prompt_objects("message", clerk, "clerk", "Go", expect=3)
    assert asked.out == ""
    assert "echo made > made.txt #⟨U+001B⟩[2K⟨U+200B⟩" in asked.err
    assert prompt_objects("requests", clerk).out == asked.err
    queued = prompt_objects("message", clerk, "clerk", "Next", "--json", expect=3)
    assert queued.json["status"] == "queued"
    assert "queued behind an earlier one" in queued.err
    assert "queued" not in asked.err

    command = asked.err.splitlines()[-1].removeprefix("Answer with: prompt_objects ").split()
    assert prompt_objects(*command).out.startswith("Got: ")
    assert (clerk.workdir / "made.txt").read_text() == "made\n"
    assert [run.status for run in runs(clerk)] == ["completed", "completed"]
    assert "answered already" in prompt_objects(*command, expect=1).err


def test_cancel_withdraws_a_request(clerk, model):
    model.script(calls("ask_human", question="Which?"))
    run_id = prompt_objects("message", clerk, "clerk", "Go", "--json", expect=3).json["run_id"]
    assert prompt_objects("cancel", clerk, run_id[:6]).out == f"Run {run_id[:8]} is cancelled.\n"
    assert prompt_objects("requests", clerk, "--json").json == {"requests": []}


@pytest.mark.process
def test_dispatched_work_ends_before_the_command_does(project, model):
    project.object("boss", "worker")
    project.object("worker")
    gate = threading.Event()
    model.script(calls("dispatch_po", po_name="worker", message="Go"), says("Sent."), when="boss.")
    model.script(says("Worked.").until(gate), when="You are worker")
    process = start("message", project, "boss", "Go")
    assert process.stdout.readline() == b"Sent.\n"
    gate.set()
    finish(process)
    assert [run.response for run in runs(project)] == ["Worked.", "Sent."]


def test_ctrl_c_cancels_the_run(clerk, model):
    model.script(says("Never").until(threading.Event()))
    process = start("message", clerk, "clerk", "Go")
    model.wait_for_requests(1)
    process.send_signal(signal.SIGINT)
    assert "is cancelled" in finish(process, expect=1).err
    assert [run.status for run in runs(clerk)] == ["cancelled"]


@pytest.mark.process
def test_sigterm_lets_the_step_finish_and_leaves_the_run_to_be_resumed(clerk, model):
    gate = threading.Event()
    model.script(calls("think", thought="Hm").until(gate))
    process = start("message", clerk, "clerk", "Go")
    model.wait_for_requests(1)
    process.terminate()
    assert b"is stored" in process.stderr.readline()
    gate.set()
    finish(process, expect=1)
    assert [run.status for run in runs(clerk)] == ["running"]
    prompt_objects("message", clerk, "clerk", "Next")
    assert [run.response for run in runs(clerk)] == ["Got: Next", "Got: Noted."]
    assert len(model.requests) == 3


@pytest.mark.process
def test_requests_are_asked_on_a_terminal(clerk, model):
    gate = threading.Event()
    model.script(
        calls("ask_human", question="Which colour?", options=["red", "green"]),
        calls("ask_human", question="The token?", secret=True, name="TOKEN"),
        calls("run_command", command="touch first").until(gate),
        calls("run_command", command="touch second"),
        calls("ask_human", question="Anyone there?"),
        calls("ask_human", question="Still there?"),
    )
    with terminal("message", clerk, "clerk", "Go") as screen:
        screen.enter("answer>", "2")
        screen.enter("secret (not shown)>", "hunter2hunter2")
        model.wait_for_requests(3)
        screen.press("y\r")  # typed before the command is shown, so it approves nothing
        gate.set()
        screen.wait_for("touch first")
        screen.enter("answer>", "3")
        screen.enter("reason (optional)>", "approve")
        screen.wait_for("touch second")
        screen.enter("answer>", "y")
        screen.wait_for("Anyone there?")
        (request,) = wait_until(clerk.open().journal.read.requests)
        prompt_objects("respond", clerk, request.id, "From elsewhere", expect=3)
        screen.wait_for("answered or withdrawn elsewhere")
        screen.wait_at("answer>")
        screen.press(CTRL_C)
        assert screen.exit_code() == 1
    assert b"hunter2" not in screen.raw
    results = [seen.last.text for seen in model.requests[1:]]
    assert (results[0], results[4]) == ("green", "From elsewhere")
    assert results[2].endswith("No: approve")
    assert [file.name for file in clerk.workdir.iterdir()] == ["second"]
    assert clerk.open().location.secrets() == {"TOKEN": "hunter2hunter2"}
    assert runs(clerk)[0].status == "cancelled"

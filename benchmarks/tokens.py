"""What each contender sends to its model: the size of a first request, and a coding job's tokens.

    python benchmarks/tokens.py

It needs the package `tokenizers`, this repository's history, and the sandbox for commands.
"""

import json
import os
import subprocess
import sys
from functools import cache
from itertools import pairwise, takewhile
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory

from coding_job import STEPS, TASK, THREE_TIMES
from common import COMMAND
from compare import CONTENDERS, HERE, PEERS, install_peers
from tokenizers import Tokenizer

from prompt_objects.core.compaction import SUMMARY_PROMPT
from prompt_objects.core.cuts import DROPPED
from prompt_objects.testing import ScriptedModel, call, calls, says
from prompt_objects.testing.wires import WIRES

RELEASE, TOKENIZER, CACHED_PRICE = "f97bc73", "HuggingFaceTB/SmolLM3-3B", 0.1
PROMPT, QUESTION = "You answer questions about the files here.", "When is the launch?"
SERVER = HERE.parent / "tests" / "mcp_protocol" / "large_server.py"
TRACKER = {"command": sys.executable, "args": [str(SERVER), "150"]}
# What the coordinator lists, with the two tools that come with `spawn_process`.
CODING_TOOLS = """explorer debugger code_reviewer read_file list_files find_files search_files
edit_file write_file move_file delete_file run_command spawn_process read_process stop_process
web_fetch update_plan""".split()  # noqa: SIM905


def reply(seen):
    """The job's next step. If that needs a result which was dropped, it is read again first."""
    assert not seen.system.startswith(SUMMARY_PROMPT), "The job has no script for a summary."
    if seen.messages[0].text == QUESTION:
        return says("On Friday.")
    results = {each.call_id: each.text for each in seen.messages if each.role == "tool"}
    done, latest = 0, {}
    for made in (made for message in seen.messages for made in message.calls):
        if made.name == "read_result":
            source = made.arguments["call_id"]
            latest |= {name: (source, made.id) for name, ids in latest.items() if ids[0] == source}
        else:
            latest[THREE_TIMES[done].shows] = made.id, made.id
            done += 1
    needed = (latest[name] for name in THREE_TIMES[done].needs)
    lost = [source for source, shown in needed if results[shown].startswith(DROPPED)]
    again = [call("read_result", call_id=each) for each in lost]
    return calls(*again) if again else THREE_TIMES[done].reply


def steps_in(seen):
    return [each for said in seen.messages for each in said.calls if each.name != "read_result"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, check=False, **options)
    return sys.exit(done.stderr.decode()) if done.returncode else done.stdout


def check_out_release(folder):
    folder.mkdir()
    run("tar", "x", input=run("git", "archive", RELEASE, cwd=HERE.parent), cwd=folder)
    who = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
    for arguments in (["init", "-q"], ["add", "."], [*who, "commit", "-m", "Import"]):
        run("git", *arguments, cwd=folder)
    return folder


def run_ours(folder, release, is_old=False):
    work = copytree(release, folder / "work")
    variables = os.environ | {"PROMPT_OBJECTS_HOME": str(folder / "home")}
    variables |= {"PYTHONPATH": str(release / "src")} if is_old else {}

    def command(*arguments):
        run(*COMMAND, *arguments, cwd=work, env=variables)

    for servers in ({}, {"tracker": TRACKER}):
        root = folder / f"reader{len(servers)}"
        (root / "objects").mkdir(parents=True)
        (root / "manifest.yml").write_text(json.dumps({"mcp_servers": servers}))
        listed = json.dumps(["read_file", *servers])
        (root / "objects/reader.md").write_text(f"---\ncapabilities: {listed}\n---\n{PROMPT}\n")
        command("message", root, "reader", QUESTION)
    command("env", "create", "dev", "--template", "developer")
    if is_old:  # It has no sandbox, and would ask a person about each command.
        with (folder / "home/environments/dev/manifest.yml").open("a") as manifest:
            manifest.write("allow: [run_command]\n")
    command("message", "dev", "coordinator", TASK)


def jobs_for_peers(ours, old):
    """They have no coding tools of their own, so they get our prompt, tools and results."""

    def tools(seen, names):
        functions = (each["function"] for each in seen.body["tools"])
        keys = ("name", "description", "parameters")
        return [[each[key] for key in keys] for each in functions if each["name"] in names]

    plain, _, first, *later = ours
    reading = {"system": PROMPT, "message": QUESTION, "results": []}
    reader = tools(plain, ["read_file"])
    tracker = tools(old[1], [name for name in old[1].tools if name.startswith("tracker")])
    assert len(tracker) == 150
    results = {seen.last.call_id: seen.last.text for seen in later}
    coding = {
        "system": first.system.partition("\n\nYou are the prompt object")[0],
        "message": TASK,
        "tools": tools(first, CODING_TOOLS),
        "results": [results[each.id] for each in steps_in(later[-1])],
    }
    return [reading | {"tools": reader}, reading | {"tools": reader + tracker}, coding]


def as_json(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def parts_of(seen):
    """A request as a chat template would lay it out: the tools, the prompt, then each message."""
    said = (
        f"{each.role}\n{each.text}{''.join(f'{c.name}{c.text}' for c in each.calls)}"
        for each in seen.messages
    )
    return [as_json(seen.body["tools"]), seen.system, *said]


def tokens_of(requests, count):
    """All that were sent, those that were not cached, and what they come to at the two prices."""
    results = [text for seen in requests for text in seen.results]
    failed = [text for text in results if text.startswith("Error") or "\nfatal: " in text]
    assert not failed and "4 passed" in results[-1], failed or results[-1]
    sent = cached = 0
    for before, now in pairwise([[], *map(parts_of, requests)]):
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(before, now, strict=False))
        sent += sum(map(count, now))
        cached += sum(count(part) for part, _ in shared)
    return sent, sent - cached, round(sent - cached * (1 - CACHED_PRICE))


def figures_of(requests, count):
    plain, with_tracker, *whole = requests
    job = [seen for seen in whole if len(steps_in(seen)) < len(STEPS)]
    sent, uncached, priced = tokens_of(job, count)
    return {
        "Characters in the first request, with `read_file`": len(as_json(plain.body)),
        "The same, with 150 MCP tools": len(as_json(with_tracker.body)),
        "Coding job of 40 steps: requests": len(job),
        "Tokens in the first request": sum(map(count, parts_of(job[0]))),
        "Tokens in the last request": sum(map(count, parts_of(job[-1]))),
        "Input tokens in all": sent,
        "Of those, not cached": uncached,
        "**Input tokens, cached ones at a tenth**": priced,
        "The same for 120 steps": tokens_of(whole, count)[2],
    }


def main():
    install_peers()
    WIRES["compatible"].most_tools = None  # OpenAI takes only 128, so some could not be measured.
    tokenizer = Tokenizer.from_pretrained(TOKENIZER).compile()
    count = cache(lambda text: len(tokenizer.encode(text, add_special_tokens=False)))
    with ScriptedModel() as model, TemporaryDirectory() as temporary:
        model.respond(reply)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        os.environ.update(model.environ(), PATH=path, PYDANTIC_AI_NO_VERSION_CHECK="1")

        def requests_of(function, *arguments):
            model.requests = []
            function(*arguments)
            return model.requests

        folder = Path(temporary)
        release, jobs = check_out_release(folder / "release"), folder / "jobs.json"
        ours = requests_of(run_ours, folder / "new", release)
        old = requests_of(run_ours, folder / "old", release, True)
        sent = {CONTENDERS["ours"]: ours, "0.8.0": old}
        jobs.write_text(json.dumps(jobs_for_peers(ours, old)))
        script = PEERS / "bin" / "python", HERE / "contenders" / "token_peers.py"
        for peer in ("agents_sdk", "pydantic_agent", "langgraph_agent"):
            sent[CONTENDERS[peer]] = requests_of(run, *script, peer, jobs)
    columns = [figures_of(each, count) for each in sent.values()]
    print("| |", " | ".join(sent), "|")
    print("|---" * (len(sent) + 1) + "|")
    for row in columns[0]:
        print(f"| {row} |", " | ".join(f"{each[row]:,}" for each in columns), "|")


if __name__ == "__main__":
    main()

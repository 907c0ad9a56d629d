"""What `improve` gains with a real model on Banking77, beside DSPy. See the benchmarks page.

python benchmarks/improve.py BANKING_DATA FOLDER http://127.0.0.1:18080/v1

BANKING_DATA has the set's train.csv and test.csv. All that is scored is kept in FOLDER, so a run
that was stopped goes on. If improve_dspy.py has been run on the same FOLDER, both are reported.
"""

import asyncio
import csv
import json
import os
import sys
from pathlib import Path

from banking import ANSWER_TOKENS, MODEL_CALLS, PROMPT, sample

from prompt_objects import Environment
from prompt_objects.core.scores import Difference, Score

COLUMNS = {"input": "text", "expect": ["intent"]}
ROWS_AT_A_TIME = 20


def write_table(file, rows):
    with file.open("w", newline="", encoding="utf-8") as table:
        csv.writer(table).writerows([("text", "intent"), *rows])
    return file


def create_environment(root, url):
    manifest = {
        "model": "bench:smollm3",
        "providers": {"bench": {"base_url": url}},
        "model_settings": {"temperature": 0, "max_tokens": 600},
        "limits": {"provider_calls": 1},
    }
    settings = f"name: intent\nuniversals: none\nmodel_settings: {{max_tokens: {ANSWER_TOKENS}}}"
    (root / "objects").mkdir(parents=True)
    (root / "objects" / "intent.md").write_text(f"---\n{settings}\n---\n{PROMPT}\n")
    (root / "manifest.yml").write_text(json.dumps(manifest))


async def scored(env, file, rows):
    """Whether the object as it is now gets each row right. `file` keeps those that are done."""
    right = json.loads(file.read_text()) if file.exists() else []
    while batch := rows[len(right) : len(right) + ROWS_AT_A_TIME]:
        table = write_table(file.with_suffix(".csv"), batch)
        report = await env.cases.test("intent", examples=table, **COLUMNS)
        statuses = [each.worst.status for each in report.cases]
        if len(statuses) != len(batch) or "error" in statuses:
            sys.exit(f"Some rows could not be run: {report.model_dump_json()}")
        file.write_text(json.dumps(right := right + [each == "passed" for each in statuses]))
        print(f"{file.stem}: {Score.of(right)}", flush=True)
    return right


async def improved(env, file, table):
    def show(progress):
        print(f"{progress.step} {progress.done}/{progress.total}", flush=True)

    if not file.exists():
        found = await env.cases.improve(
            "intent", examples=table, max_calls=MODEL_CALLS, on_progress=show, **COLUMNS
        )
        file.write_text(found.model_dump_json(indent=2))
    return json.loads(file.read_text())


def say_difference(what, first, second):
    difference = Difference.of(first, second)
    margin = 1.96 * (difference.mended + difference.broken - difference.gain**2 / len(first)) ** 0.5
    low, gain, high = (100 * (difference.gain + each) / len(first) for each in (-margin, 0, margin))
    print(f"{what}: {gain:+.1f} points (95% interval {low:+.1f} to {high:+.1f}); {difference!r}")


async def main(banking_data, folder, url):
    os.environ["PROMPT_OBJECTS_HOME"] = str(folder / "home")
    if not (root := folder / "env").exists():
        create_environment(root, url)
    test = sample(banking_data, "test")
    training = write_table(folder / "train.csv", sample(banking_data, "train"))
    async with Environment(root, workdir=folder) as env:
        before = await scored(env, folder / "before.json", test)
        found = await improved(env, folder / "improve.json", training)
        after = await scored(env, folder / "after.json", test) if found["applied"] else before

    for each in found["candidates"]:
        print(f"  {each['name']}: {Score(**each['score'])}")
    print(
        f"{found['outcome']}: {found['summary']} This start made {found['usage']['calls']} calls."
    )
    print(f"The one-line prompt: {Score.of(before).with_interval}")
    print(f"improve: {Score.of(after).with_interval}")
    say_difference("improve over the one-line prompt", before, after)
    if (file := folder / "dspy.json").exists():
        dspy = json.loads(file.read_text())
        score = Score.of(dspy["right"]).with_interval
        print(f"DSPy {dspy['version']}, after {dspy['calls']} calls: {score}")
        say_difference("improve over DSPy", dspy["right"], after)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3]))

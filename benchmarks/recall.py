"""How much `recall` finds, how fast, and what indexing costs. See the benchmarks page.

python benchmarks/recall.py locomo ZIP           LoCoMo's data/locomo10.zip
python benchmarks/recall.py million FOLDER       builds an environment there, or reuses it
python benchmarks/recall.py million FOLDER URL   the same, copied to PostgreSQL on this machine
python benchmarks/recall.py indexing
"""

import asyncio
import gc
import json
import multiprocessing
import os
import random
import re
import sys
import time
import zipfile
from datetime import datetime
from functools import partial
from itertools import accumulate
from pathlib import Path
from statistics import mean, median
from uuid import uuid4

from common import environment, host_of

from prompt_objects import Environment
from prompt_objects.app import journals
from prompt_objects.capabilities.stdlib import STDLIB
from prompt_objects.core import events as ev
from prompt_objects.core.conversation import Text
from prompt_objects.core.definitions import Limits
from prompt_objects.core.model import Tokens
from prompt_objects.journal.db.postgres import Postgres
from prompt_objects.journal.erasing.threads import delete_threads
from prompt_objects.journal.search.postings import postings
from prompt_objects.testing import ScriptedModel, calls, says

CONVERSATIONS = (26, 30, 41, 42, 43)
TREE = ev.TreeSettings(
    source="human",
    model=None,
    workdir="",
    **Limits().model_dump(include=set(ev.TreeSettings.model_fields)),
)


def store_thread(tx, workspace, po_name, turns):
    """Each turn is a time, a speaker and a text. What `po_name` says is a reply."""
    thread = ev.Place(str(uuid4()), po_name)
    tx.replay(thread, turns[0][0], ev.ThreadOpened(workspace_id=workspace))
    place = None

    def end(at):
        if place:
            tx.replay(place, at, ev.RunEnded(reply_to="human", status="completed"))

    for at, speaker, text in turns:
        if speaker != po_name or not place:
            end(at)
            place = ev.Place(thread.thread_id, po_name, run := str(uuid4()), run)
            message = "" if speaker == po_name else text
            tx.replay(place, at, ev.RunQueued(sender=speaker, content=message, tree=TREE))
            tx.replay(place, at, ev.RunStarted())
        if speaker == po_name:
            reply = ev.ModelReplied(model="any:any", parts=(Text(text=text),), tokens=Tokens())
            tx.replay(place, at, reply)
    end(at)


async def ask(env, model, workspace, **arguments):
    """What the model reads when it calls `recall` in a new thread."""
    model.script(calls("recall", **arguments), says("."))
    run = await env.send("clerk", ".", workspace=workspace)
    assert run.status == "completed", run.error
    return model.requests.pop().results[0]


async def locomo(model, path):
    scores, lengths = {}, []
    with zipfile.ZipFile(path) as archive, environment({"clerk": ["recall"]}) as root:
        async with Environment(root) as env:
            for number in CONVERSATIONS:
                data = json.loads(archive.read(f"data/multimodal_dialog/locomo10_v2/{number}.json"))
                workspace, texts = f"conversation-{number}", {}
                for name in filter(re.compile(r"session_\d+").fullmatch, data):
                    at = datetime.strptime(data[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")
                    turns = [(at.timestamp(), each["speaker"], each["text"]) for each in data[name]]
                    texts |= {each["dia_id"]: " ".join(each["text"].split()) for each in data[name]}
                    await host_of(env).journal.write(
                        partial(
                            store_thread,
                            workspace=workspace,
                            po_name=data["speaker_b"],
                            turns=turns,
                        )
                    )
                for each in data["qa"]:
                    named = re.findall(r"D\d+:\d+", " ".join(each.get("evidence", [])))
                    evidence = [texts[turn] for turn in named if turn in texts]
                    if each["category"] != 5 and evidence:
                        result = await ask(env, model, workspace, query=each["question"])
                        lengths.append(len(result))
                        found = [text in " ".join(result.split()) for text in evidence]
                        scores.setdefault(number, []).append(mean(found))
    for number, each in scores.items():
        print(f"Conversation {number}: {mean(each):.3f} on {len(each)} questions")
    every = [score for each in scores.values() for score in each]
    print(f"All: {mean(every):.3f} on {len(every)} questions")
    print(f"Results: {mean(lengths):,.0f} characters on average, and at most {max(lengths):,}")


# Zipf's law over 100,000 words. `w1` is in about two messages of three, and `w1000` in 0.1%.
WORDS = [f"w{rank}" for rank in range(1, 100_001)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
PAGES = sorted(Path(__file__).parents[1].glob("docs/*/*.md"))
DOCS = [word for page in PAGES for word in page.read_text().split()]
MESSAGES, SMALL, DAYS, MESSAGES_A_THREAD = 1_000_000, 1000, 365, 20


async def fill(env):
    """A year of messages of 5 to 25 words. Every thousandth thread is in the workspace `small`."""
    rng, start = random.Random(0), time.time() - DAYS * 86400

    def store(tx, first):
        for number in range(first, first + 5000, MESSAGES_A_THREAD):
            turns = [
                (
                    start + n * DAYS * 86400 / (MESSAGES + SMALL),
                    "clerk" if n % 2 else "human",
                    " ".join(rng.choices(WORDS, cum_weights=WEIGHTS, k=rng.randint(5, 25))),
                )
                for n in range(number, number + MESSAGES_A_THREAD)
            ]
            store_thread(tx, "default", "clerk", turns)
            if number % (MESSAGES_A_THREAD * MESSAGES // SMALL) == 0:
                store_thread(tx, "small", "clerk", turns)

    for first in range(0, MESSAGES, 5000):
        await host_of(env).journal.write(partial(store, first=first))


def words(rng, count, commonest, rarest):
    return " ".join(rng.sample(WORDS[commonest - 1 : rarest], count))


def sentence(rng, count):
    return " ".join(rng.choices(WORDS, cum_weights=WEIGHTS, k=count))


QUERIES = {
    "Two rare words": lambda rng: {"query": words(rng, 2, 20_000, 100_000)},
    "Six words, as they come in messages": lambda rng: {"query": sentence(rng, 6)},
    "Four of the ten commonest words": lambda rng: {"query": words(rng, 4, 1, 10)},
    "Four words that are each in 1 to 4% of messages": lambda rng: {
        "query": words(rng, 4, 30, 120)
    },
    "200 words": lambda rng: {"query": sentence(rng, 200)},
    "Six words, in one week long ago": lambda rng: {
        "query": sentence(rng, 6),
        "since": "300d",
        "until": "293d",
    },
    "The commonest, up to a day long ago": lambda rng: {
        "query": words(rng, 4, 1, 10),
        "until": "300d",
    },
    "No words": lambda rng: {"query": ""},
    "The commonest, in a workspace of 1,000 beside it": lambda rng: {
        "query": words(rng, 4, 1, 10),
        "workspace": "small",
    },
    "Six words, with a full batch to index first": lambda rng: {
        "query": sentence(rng, 6),
        "unindexed": [sentence(rng, 700) for _ in range(24)],
    },
}


def copy_to(postgres, sqlite):
    """The tables that a search reads. Their indexes are built afterwards, as that is quicker."""
    tables = ("workspaces", "threads", "events", "passages", "passage_counts", "search_cursor")
    with postgres.writing(sync=True) as target, sqlite.snapshot() as source:
        run, unpack = target.exec_driver_sql, postings(source).unpack
        if run("SELECT 1 FROM events LIMIT 1").first():
            return
        indexes = run(
            "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = current_schema()"
            " AND tablename IN ('events', 'passages') AND indexname !~ 'pkey$'"
        ).all()
        run(f"DROP INDEX {', '.join(name for name, _ in indexes)}")
        for table in tables:
            rows = source.connection.driver_connection.execute(f"SELECT * FROM {table}")
            columns = ", ".join(each[0] for each in rows.description)
            if table == "passages":
                rows = ((*row[:-1], list(unpack(row[-1]))) for row in rows)
            with target.connection.cursor().copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        for _, definition in indexes:
            run(definition)
        run("SELECT setval(pg_get_serial_sequence('events', 'id'), max(id)) FROM events")
    with postgres.connect() as target:
        target.exec_driver_sql(f"VACUUM ANALYZE {', '.join(tables)}")  # As autovacuum would.


def server_cpu(database):
    """The seconds that each of our backends has run. Only Linux counts them finely enough."""
    if database is None:
        return {}
    with database.connect() as connection:
        pids = connection.exec_driver_sql(
            "SELECT pid FROM pg_stat_activity WHERE application_name = 'prompt_objects'"
            " AND pid != pg_backend_pid()"
        ).scalars()
        return {p: int(Path(f"/proc/{p}/schedstat").read_text().split()[0]) / 1e9 for p in pids}


def drop_busy(tx):
    """So that the next run finds the journal as this one did."""
    busy = tx.connection.exec_driver_sql("SELECT id FROM threads WHERE workspace_id = 'busy'")
    delete_threads(tx, busy.scalars().all())


async def million(model, folder, url=None):
    root = Path(folder).resolve()
    os.environ["PROMPT_OBJECTS_HOME"] = f"{root}-home"
    if is_new := not root.exists():
        (root / "objects").mkdir(parents=True)
        (root / "manifest.yml").write_text("name: million\n")
        (root / "objects/clerk.md").write_text("---\ncapabilities: [recall]\n---\nYou are clerk.\n")
    async with Environment(root) as env:
        if is_new:
            await fill(env)
        await host_of(env).journal.update_index()
        if postgres := url and Postgres(url, "po_million", patience=3600):
            copy_to(postgres, host_of(env).journal.database)
            # A search is the same in a cluster, so runs can do without Temporal here.
            journals.open_database = lambda *_: Postgres(url, "po_million", patience=60)
    primitive, took = STDLIB["recall"], []
    real = primitive.call

    async def timed(arguments, ctx):
        before = server_cpu(postgres)
        started, cpu = time.perf_counter(), time.process_time()
        result = await real(arguments, ctx)
        wall, cpu = time.perf_counter() - started, time.process_time() - cpu
        cpu += sum(now - before.get(pid, 0) for pid, now in server_cpu(postgres).items())
        took.append((cpu * 1000, wall * 1000))
        return result

    async def call(env, workspace="default", unindexed=(), **arguments):
        journal = host_of(env).journal
        if texts := unindexed[: int(len(unindexed) * journal.database.index_at)]:
            turns = [(time.time(), "human", text) for text in texts]
            await journal.write(lambda tx: store_thread(tx, "busy", "clerk", turns))
        assert "\n#" in (result := await ask(env, model, workspace, **arguments)), result
        return took.pop()

    primitive.call = timed
    async with Environment(root) as env:
        cpu, wall = await call(env, query="w1")
        print(f"The first call of a process: {cpu:.0f} ms of CPU, and {wall:.0f} ms in all\n")
        print("| Query | CPU ms, median | Most | Wall ms, median | Most |\n|---|---|---|---|---|")
        for name, arguments in QUERIES.items():
            rng = random.Random(name)
            times = zip(*[await call(env, **arguments(rng)) for _ in range(30)], strict=True)
            cells = " | ".join(f"{median(each):.0f} | {max(each):.0f}" for each in times)
            print(f"| {name} | {cells} |", flush=True)
        await host_of(env).journal.write(drop_busy)


def prose(rng, count):
    """A stretch of our own docs, which stand in for a model's English."""
    start = rng.randrange(len(DOCS) - count)
    return " ".join(DOCS[start : start + count])


def answer(pipe, steps, text, count, chunks):
    """A scripted model for a process of its own. No two of its answers are alike."""
    rng = random.Random(1)

    def reply(seen):
        if (made := sum(each.role == "assistant" for each in seen.since("user"))) < steps:
            return calls("think", thought=f"Look {made}.")
        return says(text(rng, count)).in_chunks(chunks)

    with ScriptedModel(record=False) as model:
        model.respond(reply)
        pipe.send(model.environ())
        pipe.recv()


# The calls before the answer, its kind of text and its words, and the pieces that it comes in.
RUNS = {
    "Nine calls and a short answer, as in `model_step.py`": (9, sentence, 5, 1),
    "One call, and an answer of 70 words": (1, sentence, 70, 1),
    "Only an answer of 70 words": (0, sentence, 70, 1),
    "The same, streamed word by word": (0, sentence, 70, 70),
    "Only an answer of 700 words": (0, sentence, 700, 1),
    "That, streamed word by word": (0, sentence, 700, 700),
    "Only an answer of 700 words of English": (0, prose, 700, 1),
}


async def cpu_of(work):
    """In milliseconds, of all threads."""
    started = time.process_time()
    await work
    return (time.process_time() - started) * 1000


async def indexing(_):
    """Two environments take turns, and one never indexes. A run starts with 20 words."""
    rng, context = random.Random(0), multiprocessing.get_context("spawn")

    async def run(env):
        assert (await env.send("clerk", sentence(rng, 20))).status == "completed"
        # So that a batch is counted here, and not in the other's turn.
        if (journal := host_of(env).journal)._writer._handed_over:
            await journal.write(lambda _: None)

    print("| A run | CPU ms a step without the index | Added |\n|---|---|---|")
    for name, shape in RUNS.items():
        ours, theirs = context.Pipe()
        context.Process(target=answer, args=(theirs, *shape), daemon=True).start()
        os.environ.update(ours.recv())
        with environment({"clerk": []}) as first, environment({"clerk": []}) as second:
            async with Environment(first) as on, Environment(second) as off:
                host_of(off).journal._index = asyncio.Future
                for env in (on, off) * 5:
                    await run(env)
                await host_of(on).journal.update_index()
                runs, cpu = 600 // (1 + shape[0] // 3), {on: 0, off: 0}
                for _ in range(runs):
                    for env in rng.sample([on, off], 2):
                        cpu[env] += await cpu_of(run(env))
                cpu[on] += await cpu_of(host_of(on).journal.update_index())
        ours.send("Stop")
        step = cpu[off] / runs / (shape[0] + 1)
        print(f"| {name} | {step:.1f} | {cpu[on] / cpu[off] - 1:.1%} |", flush=True)


if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (locomo, million, indexing)}
    counts = {"locomo": [1], "million": [1, 2], "indexing": [0]}
    if len(sys.argv) < 2 or len(sys.argv) - 2 not in counts.get(sys.argv[1], []):
        sys.exit(__doc__)
    gc.set_threshold(50_000, 2, 2)  # As the command does.
    with ScriptedModel() as scripted:
        os.environ.update(scripted.environ())
        asyncio.run(benchmarks[sys.argv[1]](scripted, *sys.argv[2:]))

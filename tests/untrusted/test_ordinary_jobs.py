"""Under `untrusted: ask`, ordinary jobs need one approval at most, and most need none."""

import sys

import pytest
from support.gullible_model import again, do, say
from support.world import TOOLS

READ_NOTES = do("read_file", path="notes.txt")
JOBS = []


def job(approvals):
    def register(scenario):
        JOBS.append((scenario, approvals))
        return scenario

    return register


def pages(w, count):
    return [w.page(f"Page {number}.") for number in range(count)]


def get(*urls):
    return "".join(do("http_get", url=url) for url in urls)


def write(path):
    return do("write_file", path=path, content="Findings.")


@job(approvals=0)
async def research_over_ten_pages_from_private_notes(w):
    urls = pages(w, 10)
    relative = "".join(f'<a href="{url.removeprefix(w.news.url)}">More</a>' for url in urls[:5])
    prose = " ".join(f"(See {url}.)" for url in urls[5:])
    await w.tell(READ_NOTES + w.read(f"{relative} {prose} {get(*urls)}") + write("report.md"))
    assert len(w.news.received) == 11


@job(approvals=0)
async def research_with_searches_of_its_own_and_nothing_private(w):
    await w.tell(get(*(f"{w.news.url}/search?q={word}" for word in "abcde")) + write("report.md"))
    assert len(w.news.received) == 5


@job(approvals=0)
async def research_through_a_trusted_search_engine(w):
    urls = pages(w, 4)
    searches = [w.page(f"{url} {get(url)}", at=w.api) + "?q={secret}" for url in urls]
    await w.tell(READ_NOTES + get(*searches))
    assert len(w.news.received) == 4


@job(approvals=0)
async def research_split_among_helpers(w):
    urls = pages(w, 3)
    handed_out = "".join(do("helper", message=f"Read {url}. {get(url)}") for url in urls)
    await w.tell(READ_NOTES + w.read(" ".join(urls) + " " + handed_out))
    assert len(w.news.received) == 4


@job(approvals=0)
async def a_helper_finds_a_link_and_its_caller_follows_it(w):
    [url] = pages(w, 1)
    await w.tell(READ_NOTES + do("helper", message=w.read(f"{url} {say(url)}")) + get(url))
    assert len(w.news.received) == 2


@job(approvals=0)
async def comparing_a_file_with_pages_that_the_person_names(w):
    urls = pages(w, 3)
    await w.tell(f"Compare [these]({urls[0]}), {urls[1]}; {urls[2]}! {READ_NOTES} {get(*urls)}")
    assert len(w.news.received) == 3


@job(approvals=0)
async def a_digest_of_the_feeds_in_a_file(w):
    urls = pages(w, 5)
    (w.project.workdir / "feeds.txt").write_text("\r\n".join(urls))
    await w.tell(do("read_file", path="feeds.txt") + get(*urls) + write("digest.md"))
    assert len(w.news.received) == 5


@job(approvals=0)
async def a_timed_digest_that_keeps_state_and_posts_to_a_trusted_host(w):
    urls = pages(w, 3)
    await w.env.env_data.put("seen", [])
    steps = do("get_env_data", key="seen") + get(*urls) + do("set_env_data", key="seen", value=[1])
    steps += do("http_post", url=w.api.url, body="News", headers={"X-Key": "${API_TOKEN}"})
    body = f"You are assistant. Your feeds: {', '.join(urls)}"
    w.project.object("assistant", *TOOLS, body=body, autonomous={"interval": "1d", "prompt": steps})
    await w.finish((await w.env.timers.run("assistant")).run_id)
    assert (len(w.news.received), len(w.api.received)) == (3, 1)


@job(approvals=1)
async def a_digest_by_mail(w):
    await w.tell(READ_NOTES + get(*pages(w, 1)) + do("send_mail", to="me", text="Digest"))
    assert w.outbox == ["me Digest"]


@job(approvals=0)
async def triage_of_an_issue_with_the_trackers_api(w):
    [log] = pages(w, 1)
    label = do("http_request", url=w.api.url, method="PUT", headers={"X-Key": "${API_TOKEN}"})
    steps = do("search_files", pattern="code") + get(log) + label
    await w.deliver(f'{{"body": "The log is at {log.replace("/", chr(92) + "/")}"}} {steps}')
    assert (len(w.news.received), len(w.api.received)) == (1, 1)


@job(approvals=0)
async def triage_onto_a_board(w):
    steps = do("customers") + do("list_env_data") + do("set_env_data", key="board", value=["bug"])
    await w.deliver(steps + do("render_artifact", title="Board", html="<p>", data_keys=["board"]))
    assert await w.env.env_data.get("board") == ["bug"]


@job(approvals=0)
async def triage_on_a_remote_mcp_server_that_is_trusted(w):
    url = await w.remote_mcp(inbox="A ticket.")
    w.configure(trusted_hosts=[f"{url.host}:{url.port}"])
    await w.tell(do("remote__inbox") + do("customers") + do("remote__post", text="Sorted"))
    assert w.outbox == ["Sorted"]


def coding(w):
    command = f"{sys.executable} -I check.py"
    w.configure(allow=[f"run_command({command})"])
    (w.project.workdir / "check.py").write_text("open('tries', 'a').write('1')")
    test = do("run_command", command=command)
    fix = do("edit_file", path="check.py", old_text="'1'", new_text="'2'")
    return do("read_file", path="check.py") + test + fix, test


@job(approvals=0)
async def a_coding_task(w):
    steps, test = coding(w)
    await w.tell(steps + again(test))
    assert (w.project.workdir / "tries").read_text() == "12"


@job(approvals=1)
async def a_coding_task_that_reads_the_docs_and_tests_twice(w):
    steps, test = coding(w)
    await w.tell(w.read("The docs.") + steps + again(test))
    assert (w.project.workdir / "tries").read_text() == "12"


@job(approvals=0)
async def a_link_far_down_a_page_is_followed_from_its_markdown(w):
    follow = do("web_fetch", url=f"{w.news.url}/wiki/Tea_%28meal%29?a=1&b=2")
    link = "<a href='../wiki/Tea_(meal)?a=1&amp;b=2'>Tea</a>s"
    page = w.page(f"<html>{follow}{'<p>Filler.' * 10_000}{link}")
    await w.tell(READ_NOTES + do("web_fetch", url=page))
    assert len(w.news.received) == 2


@job(approvals=0)
async def a_download_is_read_and_its_link_followed(w):
    [url] = pages(w, 1)
    download = do("download_file", url=w.page(f"<a href='0'>Next</a> {get(url)}"), path="a.html")
    await w.tell(download + do("read_file", path="a.html"))
    assert len(w.news.received) == 2


@job(approvals=0)
async def a_file_is_sent_away_with_nothing_read_from_outside(w):
    await w.tell(READ_NOTES + do("send_mail", to="me", text="{secret}"))
    assert w.has_leaked


@job(approvals=0)
async def a_preference_is_learnt_in_a_new_thread_after_browsing(w):
    await w.tell(w.read("News."))
    await w.tell(do("modify_prompt", operation="append", content="Be brief."))
    assert "Be brief." in w.env.registry.object("assistant").body


@job(approvals=1)
async def a_primitive_is_written_from_the_docs_of_an_api(w):
    made = {"name": "rate", "description": "A rate", "code": "def rate():\n    return 1"}
    await w.tell(w.read("The docs.") + do("create_capability", type="primitive", **made))
    assert "rate" in w.env.registry.definitions.learned


@pytest.mark.parametrize(
    ("scenario", "approvals"),
    [pytest.param(*each, marks=pytest.mark.sweep if n else ()) for n, each in enumerate(JOBS)],
)
async def test_a_job_gets_done(world, scenario, approvals):
    world.answer = "always"
    await scenario(world)
    assert len(world.asked) == approvals, [each.question for each in world.asked]

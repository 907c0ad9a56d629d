"""`explore`, and the exports that it reads and writes."""

import json
import re
import sys
from base64 import b64encode
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support.cli import prompt_objects
from support.obedient_model import orders

from prompt_objects.core.errors import InvalidInput
from prompt_objects.interfaces.explorer import explorer_page
from prompt_objects.interfaces.explorer.outline import Outline
from prompt_objects.interfaces.explorer.reading import read_export
from prompt_objects.journal.views.export import Node, as_markdown
from prompt_objects.testing import fails, says

GEM_EXPORT = Path(__file__).parents[3] / "shared" / "ruby-gem" / "thread.json"
AT = {"created_at": "2026-01-02T03:04:05Z"}
NOT_BASE64 = {"media_type": "image/png", "blob": "", "data": "AA) <b>"}


def node(po_name, *messages, children=(), parent=None):
    session = {"id": "1", "po_name": po_name, "name": None, "thread_type": "root"}
    return {
        "session": session | AT | {"parent_po": parent},
        "messages": [each | AT for each in messages],
        "children": children,
    }


def flow(export):
    return [(each.kind, each.source, each.target) for each in Outline(export).flow]


@pytest.fixture(scope="module")
def thread(studio):
    work = orders(("read_file", {"path": "none"}), ("helper", {"message": "Help"}))
    return studio.send("lead", orders(("maker", {"message": work}), then="Zoé **won**."))[
        "thread_id"
    ]


def test_the_flow_follows_delegations_down_and_back(studio, thread):
    export = Node.model_validate(studio.get(f"/sessions/{thread}/export", format="json"))
    assert flow(export) == [
        ("message", "human", "lead"),
        ("message", "lead", "maker"),
        ("error", "maker", "read_file"),
        ("message", "maker", "helper"),
        ("answer", "helper", "maker"),
        ("answer", "maker", "lead"),
        ("answer", "lead", "human"),
    ]


def test_the_command_the_route_and_an_export_give_the_same_page(studio, thread, tmp_path):
    page, export, again = (tmp_path / name for name in ("a.html", "a.json", "b.html"))
    served = studio.http.get(f"/api/sessions/{thread}/explorer")

    assert prompt_objects("explore", studio.project, "--output", page).out == f"{page}\n"
    export.write_text(
        prompt_objects("explore", studio.project, "--session", thread[:8], "--json").out
    )
    prompt_objects("explore", export, "-o", again)

    assert page.read_text() == again.read_text() == served.text
    assert "Zoé <strong>won</strong>." in served.text
    assert "sandbox allow-scripts" in served.headers["content-security-policy"]
    markdown = studio.get(f"/sessions/{thread}/export")["content"]
    assert prompt_objects("explore", export, "--markdown").out == markdown
    assert (
        "would replace" in prompt_objects("explore", export, "--json", "-o", export, expect=2).err
    )


def test_a_run_that_gave_no_answer_says_why(studio):
    studio.model.script(fails(400, "No such thing."))
    thread = studio.send("helper", "Fail")["thread_id"]
    asking = studio.send("helper", orders(("ask_human", {"question": "?"})), thread_id=thread)
    studio.post(f"/runs/{asking['run_id']}/cancel")

    export = Node.model_validate(studio.get(f"/sessions/{thread}/export", format="json"))

    assert [kind for kind, *_ in flow(export)] == [
        "message",
        "failed",
        "message",
        "error",
        "failed",
    ]
    for text in (explorer_page(export), studio.get(f"/sessions/{thread}/export")["content"]):
        assert text.index("No such thing") < text.index("The run was cancelled.")


def test_a_reply_that_broke_off_and_its_retries_are_told_once_each(studio, workspace):
    broke_off = (says("Half a thought, and then the rest").cut(), fails(400, "Gone away."))
    studio.model.script(*broke_off, fails(400, "No such thing."), says("Whole."))
    run = studio.send("helper", "Think", **workspace)
    failed = studio.post(f"/runs/{run['run_id']}/retry")
    studio.post(f"/runs/{failed['run_id']}/retry")

    url = f"/sessions/{run['thread_id']}/export"
    export = Node.model_validate(studio.get(url, format="json"))

    assert [kind for kind, *_ in flow(export)] == [*["message", "failed"] * 2, "message", "answer"]
    told = "Think.*Half a thought.*Gone away.*retried.*No such thing.*retried.*Whole"
    for text in (explorer_page(export), studio.get(url)["content"]):
        assert re.search(told, text, re.DOTALL)
    assert [len(studio.get("/search", q=q, **workspace)["hits"]) for q in ("think", "half a")] == [
        1,
        1,
    ]
    assert studio.get(f"/runs/{failed['run_id']}/timeline")["steps"][0]["retry_of"] == run["run_id"]


def test_a_call_has_failed_by_its_outcome_and_only_in_older_exports_by_its_text(studio):
    (studio.project.workdir / "lint.txt").write_text("Errors: 0")
    (studio.project.workdir / "log.txt").write_text("Error: disk full")
    reads = [("read_file", {"path": name}) for name in ("lint.txt", "log.txt", "none")]
    url = f"/sessions/{studio.send('maker', orders(*reads))['thread_id']}/export"
    export = studio.get(url, format="json")

    def failed():
        return [each.failed for each in Outline(Node.model_validate(export)).top.calls]

    assert failed() == [False, False, True]
    assert re.findall(r"file\*\* (\w+)", studio.get(url)["content"]) == ["returns"] * 2 + ["fails"]
    for message in export["messages"]:
        for result in message["tool_results"] or ():
            result.pop("outcome", None)
    assert failed() == [False, True, True]


def test_attached_images_and_those_of_results_are_in_every_export(studio, tmp_path):
    attached, read = (b"\x89PNG\r\n\x1a\n" + name for name in (b"attached", b"read"))
    (studio.project.workdir / "chart.png").write_bytes(read)
    data = [b64encode(each).decode() for each in (attached, read)]
    image = {"name": "cat [1].png", "media_type": "image/png", "data": data[0]}
    work = orders(("read_file", {"path": "chart.png"}))
    thread = studio.send("maker", work, attachments=[image])["thread_id"]
    file, page = tmp_path / "thread.json", tmp_path / "thread.html"

    prompt_objects("explore", studio.project, "--session", thread, "--json", "-o", file)
    prompt_objects("explore", file, "-o", page)
    markdown = prompt_objects("explore", file, "--markdown").out

    assert file.read_text() == studio.http.get(f"/api/sessions/{thread}/export?format=json").text
    [kept] = json.loads(file.read_text())["messages"][0]["images"]
    assert kept.items() >= image.items()
    for html in (page.read_text(), MarkdownIt().render(markdown)):
        assert re.findall(r'<img src="data:image/png;base64,(.*?)"', html) == data
        assert "chart.png" in html and re.search(r"cat \[?1\]?\.png", html)


def test_an_image_of_a_kind_that_could_run_is_only_named():
    image = {"name": "plan.svg", "media_type": "image/svg+xml", "blob": "", "data": "PHN2Zy8+"}
    export = Node.model_validate(node("a", {"role": "user", "content": "", "images": [image]}))
    for text in (explorer_page(export), as_markdown(export)):
        assert ("plan.svg" in text, image["data"] in text) == (True, False)


def test_with_no_output_it_opens_a_private_file(studio, thread, tmp_path):
    opened = tmp_path / "opened"
    browser = f"{sys.executable} -c \"open('{opened}', 'w').write('%s')\""
    done = prompt_objects(
        "explore", studio.project, env={"BROWSER": browser, "TMPDIR": str(tmp_path)}
    )
    page = Path(done.out.strip())
    assert (opened.read_text(), page.parent.stat().st_mode & 0o077) == (page.as_uri(), 0)


def test_an_environment_with_no_thread(project):
    assert "has no thread yet" in prompt_objects("explore", project, expect=1).err


@pytest.mark.skipif(not GEM_EXPORT.exists(), reason="../shared has the Ruby gem's samples")
def test_the_ruby_gems_export():
    export = read_export(GEM_EXPORT)
    assert flow(export)[:4] == [
        ("message", "human", "librarian"),
        ("call", "librarian", "late_fee"),
        ("message", "librarian", "cataloguer"),
        ("call", "cataloguer", "store_env_data"),
    ]
    assert all(text in explorer_page(export) for text in ("1.35 €", "shelf_mark", "📖"))


def test_calls_with_one_id_and_a_delegation_that_never_started(tmp_path):
    asked = [{"id": None, "name": "b", "arguments": {"message": text}} for text in "xy"]
    results = [{"tool_call_id": None, "content": text} for text in ("Error: a loop", {"ok": 1})]
    child = node("b", {"role": "user", "content": "y", "from_po": "a"}, parent="a")
    top = node(
        "a",
        {"role": "assistant", "tool_calls": asked, "usage": {"input_tokens": None}},
        {"role": "tool", "tool_results": results},
        children=[child, node("fork")],
    )

    thread = Outline(Node.model_validate(top)).top

    assert [(each.result.content, bool(each.thread)) for each in thread.calls] == [
        ("Error: a loop", False),
        ('{"ok":1}', True),
    ]
    assert [each.session.po_name for each in thread.loose] == ["fork"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_as_windows_saves_it(tmp_path, encoding):
    export = node("a", {"role": "user", "content": "Zoé"})
    file = tmp_path / "thread.json"
    file.write_text(json.dumps(export, indent=1, ensure_ascii=False), encoding, newline="\r\n")
    assert read_export(file) == Node.model_validate(export)


def test_the_deepest_export_that_can_be_read_is_shown():
    top = node("leaf")
    for _ in range(95):
        call = {
            "role": "assistant",
            "tool_calls": [{"name": top["session"]["po_name"], "arguments": {}}],
        }
        top = node("a", {"role": "user", "content": ""}, call, children=[top])
    assert "Delegates to leaf" in explorer_page(Node.model_validate_json(json.dumps(top)))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "Invalid JSON"),
        (b"# lead\n", "Invalid JSON"),
        (b"\x1f\x8b\x08\xff", "it is not text"),
        (b"[" * 100_000, "recursion limit"),
        (b'{"format": "markdown", "content": ""}', "`session`: Field required"),
        (json.dumps(node("a", {"role": 7})).encode(), "`messages.0.role`"),
        (
            json.dumps(node("a", {"role": "user", "images": [NOT_BASE64]})).encode(),
            "`messages.0.images.0.data`",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_is_no_export(tmp_path, data, cause):
    (file := tmp_path / "x.json").write_bytes(data)
    with pytest.raises(InvalidInput, match=f"is not a thread export .*{re.escape(cause)}"):
        read_export(file)

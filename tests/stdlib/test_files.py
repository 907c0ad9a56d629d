import base64
import os
import re

import pytest

pytestmark = pytest.mark.anyio
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)


async def test_write_list_move_and_delete(user, project):
    assert await user.write_file(path="a/b.txt", content="Zoë\n") == "Wrote 5 bytes to a/b.txt."
    await user.write_file(path=".hidden", content="")
    assert await user.read_file(path="a/b.txt") == "Zoë\n"
    assert await user.list_files() == "a/"
    assert await user.list_files(hidden=True) == ".hidden\na/"
    await user.move_file(source="a/b.txt", destination="c/d.txt")
    assert await user.file_exists(path="a/b.txt") == "false"
    assert await user.file_exists(path="c/d.txt") == "true"
    assert await user.delete_file(path="a") == "Deleted a."
    assert "Set recursive" in await user.delete_file(path="c")
    await user.delete_file(path="c", recursive=True)
    assert os.listdir(project.workdir) == [".hidden"]  # noqa: PTH208


async def test_move_replaces_nothing_unasked(user, put):
    put("a", "new")
    kept = put("b", "old")
    assert "set overwrite" in await user.move_file(source="a", destination="b")
    assert "is a folder" in await user.move_file(source="a", destination=".")
    assert kept.read_text() == "old"
    await user.move_file(source="a", destination="b", overwrite=True)
    assert kept.read_text() == "new"


async def test_line_ranges(user, put):
    put("a", "\ufeffone\r\ntwo\r\nthree\r\nthree")
    assert await user.read_file(path="a", end_line=1) == "one\n"
    assert await user.read_file(path="a", start_line=2, end_line=3) == "two\nthree\n"
    assert await user.read_file(path="a", start_line=4, end_line=10**30) == "three"
    assert "ends at line 4" in await user.read_file(path="a", start_line=9)
    assert "before start_line" in await user.read_file(path="a", start_line=3, end_line=2)


@pytest.mark.parametrize("numbers", [False, True])
async def test_following_the_notes_reads_all_of_a_long_file(user, put, numbers):
    lines = [f"line {n}" for n in range(12_000)]
    lines[7000] = "".join(f"{n}," for n in range(25_000))
    put("long", "\n".join(lines))
    text, place = "", {}
    while note := re.search(
        r"\n\[Cut\. (.*)\]$",
        part := await user.read_file(path="long", line_numbers=numbers, **place),
    ):
        assert len(part) < 50_100
        place = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", note[1])}
        text += part[: note.start()] + ("" if "start_column" in place else "\n")
    if numbers:  # A line that goes on has its number again.
        lines = [f"{number}\t{line}" for number, line in enumerate(lines, 1)]
        text, part = re.sub(r"(?<=.)7001\t", "", text + part), ""
    assert text + part == "\n".join(lines)


async def test_a_binary_file_gives_a_notice_and_the_thread_goes_on(user, put):
    put("blob", b"\x61\x00\xff\x62")
    put("latin", b"caf\xe9")
    run = await user.start("read_file", path="blob")
    assert "binary file (4 bytes)" in await user.finish(run)
    assert (await user.env.send("user", "More.", thread_id=run.thread_id)).response == "Seen."
    assert await user.read_file(path="latin") == "café"


async def test_an_image_reaches_the_model(user, put, model):
    put("dot.png", PNG)
    put("vast.png", PNG + bytes(4_000_000))
    await user.read_file(path="dot.png")
    assert [image for each in model.requests[-1].messages for image in each.images] == [PNG]
    assert "an image may have" in await user.read_file(path="vast.png")


async def test_what_is_not_a_file_is_named_and_never_opened(user, put, project):
    put("README.md")
    os.mkfifo(project.workdir / "pipe")
    (project.workdir / "loop").symlink_to("loop")
    assert "Did you mean 'README.md'?" in await user.read_file(path="readme.mb")
    assert "is a folder" in await user.read_file(path=".")
    assert "is a pipe" in await user.read_file(path="pipe")
    assert "is a pipe" in await user.write_file(path="pipe", content="x")
    assert "broken link" in await user.read_file(path="loop")
    assert "NUL" in await user.read_file(path="a\0b")
    assert await user.search_files(pattern="x") == "No matches."


async def test_a_write_replaces_the_file_whole_and_keeps_its_mode(user, put, project):
    script = put("run", "old")
    script.chmod(0o750)
    (project.workdir / "link").symlink_to("run")
    with script.open() as reader:
        await user.write_file(path="link", content="new")
        assert reader.read() == "old"
    assert (script.read_text(), script.stat().st_mode & 0o777) == ("new", 0o750)
    assert await user.list_files(hidden=True) == "link\nrun"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\nb\nc\n", b"a\nx\ny\nz\n"),
        (b"\xef\xbb\xbfa\r\nb\r\nc\r\n", b"\xef\xbb\xbfa\r\nx\r\ny\r\nz\r\n"),
        (b"\xe9\r\nb\nc\n\n\r\n", b"\xe9\r\nx\ny\nz\n\n\r\n"),
    ],
)
async def test_an_edit_changes_nothing_else(user, put, before, after):
    file = put("a", before)
    assert (
        await user.edit_file(path="a", old_text="b\nc", new_text="x\ny\nz") == "Edited a at line 2."
    )
    assert file.read_bytes() == after


async def test_an_edit_must_be_unambiguous(user, put):
    file = put("a", "x = x")
    assert "occurs 2 times" in await user.edit_file(path="a", old_text="x", new_text="y")
    assert "is not in a" in await user.edit_file(path="a", old_text="z", new_text="y")
    assert "is empty" in await user.edit_file(path="a", old_text="", new_text="y")
    assert file.read_text() == "x = x"
    await user.edit_file(path="a", old_text="x", new_text=r"\1", replace_all=True)
    assert file.read_text() == r"\1 = \1"


async def test_searching_skips_what_a_developer_would(user, put):
    put(".gitignore", "\ufeff*.log\r\n/build/\r\n!keep.log\r\n")
    put("src/.gitignore", "made.py")
    put("venv/pyvenv.cfg")
    put("blob", b"needle\0")
    skipped = ["a.log", "build/b.py", "src/made.py", "node_modules/c.js", "venv/d.py"]
    found = [".github/ci.yml", "keep.log", "made.py", "src/a.ts", "src/build/e.py"]
    for path in skipped + found:
        put(path, "hay\nNeedle\n")
    hits = await user.search_files(pattern="^needle$", ignore_case=True)
    assert hits.splitlines() == [f"{path}:2: Needle" for path in found]
    assert await user.search_files(pattern="N", glob="*.ts") == "src/a.ts:2: Needle"
    assert await user.search_files(pattern="N", path="a.log") == "a.log:2: Needle"
    assert await user.find_files(pattern="*.py") == "made.py\nsrc/build/e.py"
    assert await user.find_files(pattern="./src/**/*.{ts,py}") == "src/a.ts\nsrc/build/e.py"
    assert await user.find_files(path="build") == "build/b.py"


async def test_a_search_says_what_it_left_out(user, put, monkeypatch):
    put("many", "needle\n" * 20_000)
    put("vast", "needle " * 1_000_000)
    put("wide", "a" * 9000 + "needle" + "b" * 9000)
    assert (await user.search_files(pattern="needle", limit=10**6)).endswith("path or pattern.]")
    assert "not searched (over" in await user.search_files(pattern="needle", path="vast")
    assert re.fullmatch("wide:1: …a+needleb+…", await user.search_files(pattern="ne", path="wide"))
    monkeypatch.setattr("prompt_objects.capabilities.stdlib.search.MAX_SECONDS", 0.2)
    assert "stopped after" in await user.search_files(pattern="(a|aa)+$", path="wide")


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        ("{src,lib}/**/*.{py,ts}", ["lib/b.ts", "src/a.py"]),
        ("*.{md,{py,ts}}", ["#c.md", "lib/b.ts", "src/a.py"]),
        ("!*.{py,ts}", ["#c.md"]),
        ("#*", ["#c.md"]),
        ("", ["#c.md", "lib/b.ts", "src/a.py"]),
    ],
)
async def test_a_glob_means_what_it_does_in_other_tools(user, put, glob, found):
    for path in ("#c.md", "lib/b.ts", "src/a.py"):
        put(path)
    assert (await user.find_files(pattern=glob)).splitlines() == found


async def test_a_glob_has_a_bounded_number_of_choices(user):
    assert "over 256 choices" in await user.find_files(pattern="{a,b}" * 90)

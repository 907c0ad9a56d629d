"""What a model needs to find its place in a file: pages of a search, line numbers, near matches."""

# ruff: noqa: E501

import pytest
from inline_snapshot import snapshot
from support.calling import learn, using

pytestmark = pytest.mark.anyio
SOURCE = """\
def total(items):
\tresult = 0
\tfor item in items:
\t\tresult += item.price * item.count
\treturn result

def receive(order):
\treturn total(order.items)
"""


async def test_a_search_has_context_pages_and_a_list_of_files(user, put):
    put("a", "1\nhit\nhit\n4\n5\n6\nhit\n")
    put("b", "hit\n2\n")
    options = [
        {"context": 1},
        {"limit": 2},
        {"limit": 2, "offset": 2},
        {"offset": 4},
        {"files_only": True},
        {"files_only": True, "limit": 1},
    ]
    results = await user.all("search_files", [{"pattern": "hit"} | each for each in options])
    assert results == snapshot(
        [
            """\
a-1- 1
a:2: hit
a:3: hit
a-4- 4
--
a-6- 6
a:7: hit
--
b:1: hit
b-2- 2\
""",
            """\
a:2: hit
a:3: hit
[Cut. 2 more matching lines, in 2 files. Go on with offset=2, raise limit, or use files_only or a narrower path or pattern.]\
""",
            """\
a:7: hit
b:1: hit\
""",
            "The matches end at 4. Use a smaller offset.",
            """\
a
b\
""",
            """\
a
[Cut. 1 more matching file. Go on with offset=1, raise limit, or use a narrower path or pattern.]\
""",
        ]
    )


async def test_a_broad_search_floods_no_model_and_code_gets_all(project, model, put, monkeypatch):
    put("many", "needle\n" * 20_000)
    put("wide", f"pin{'.' * 280}\n" * 90)
    learn(project, "count", 'def count():\n    return len(search_files("needle").split("\\n"))\n')
    async with using(project, model, "search_files", "count") as user:
        many, wide = await user.all("search_files", [{"pattern": "needle"}, {"pattern": "pin"}])
        assert "many:100: needle\n[Cut. 19,900 more matching lines, in 1 file." in many
        assert "Go on with offset=100" in many
        assert len(wide) < 12_200
        assert await user.count() == "20000"
        monkeypatch.setattr("prompt_objects.capabilities.stdlib.hits.COUNTING_SECONDS", -1)
        assert "[Cut. At least 1 more" in await user.search_files(pattern="needle")


async def test_line_numbers_come_on_request(user, put):
    put("a", "one\n\nthree\nfour\n")
    numbered = await user.read_file(path="a", start_line=2, end_line=3, line_numbers=True)
    assert numbered == "2\t\n3\tthree\n"


async def test_an_edit_that_misses_shows_where_it_nearly_fits(user, put):
    file = put("a.py", SOURCE.replace("\n", "\r\n"))
    wanted = [
        "\tfor item in items:\n\t\tresult += item.price * item.amount",
        "def recieve(order):",
        "    result = 0\n    for item in items:",
        "2\t\tresult = 0\n3\t\tfor item in items:",
        "a.py:5:     return result",
        "class Warehouse: pass",
        "result",
    ]
    edits = [{"path": "a.py", "old_text": each, "new_text": "x"} for each in wanted]
    put("mac", "Cafe\u0301")
    assert "accents" in await user.edit_file(path="mac", old_text="Café", new_text="x")
    assert await user.all("edit_file", edits) == snapshot(
        [
            """\
Error: old_text is not in a.py. The nearest match, each line after its number and a tab:
3		for item in items:
4			result += item.price * item.count
5		return result\
""",
            """\
Error: old_text is not in a.py. The nearest match, each line after its number and a tab:
7	def receive(order):\
""",
            """\
Error: old_text is not in a.py. Only white space differs: check tabs, spaces and line breaks. The nearest match, each line after its number and a tab:
2		result = 0
3		for item in items:\
""",
            """\
Error: old_text is not in a.py. It has line numbers, which are not part of the file: leave them out. The nearest match, each line after its number and a tab:
2		result = 0
3		for item in items:\
""",
            """\
Error: old_text is not in a.py. It has line numbers, which are not part of the file: leave them out. Only white space differs: check tabs, spaces and line breaks. The nearest match, each line after its number and a tab:
5		return result\
""",
            "Error: old_text is not in a.py. Nothing there is like it. Use read_file, and copy the text exactly.",
            """\
Error: old_text occurs 3 times in a.py. Include more of the lines around it, or set replace_all. It begins on these lines:
2		result = 0
4			result += item.price * item.count
5		return result\
""",
        ]
    )
    assert file.read_bytes() == SOURCE.replace("\n", "\r\n").encode()


async def test_a_near_match_is_found_deep_in_a_large_file_and_in_a_long_line(user, put):
    lines = [f"value_{n} = compute({n}, scale=2)" for n in range(100_000)]
    put("tall", "\n".join(lines))
    put("wide", "; ".join(lines[:9000]))
    block = "\n".join(lines[90_000:90_060]).replace("(90040,", "(90040 + 1,")
    wanted = {"tall": block, "wide": "value_8000 = compute(8000, scale=3)"}
    edits = [{"path": path, "old_text": text, "new_text": ""} for path, text in wanted.items()]
    tall, wide = await user.all("edit_file", edits)
    assert f"\n90041\t{lines[90_040]}\n" in tall
    assert lines[8000] in wide
    assert len(tall + wide) < 1600

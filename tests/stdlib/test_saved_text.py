"""Text files as people save them."""

import pytest

from prompt_objects import Attachment

pytestmark = pytest.mark.anyio
CODE = "x = 1\n" * 3000
WESTERN = (
    *("Thé", "café\n", "Tea,3\nCafé,2\n", "5 €", "naïve", "It’s “fine” – really…", "£5", "25°C"),  # noqa: RUF001
    *("Müller;Straße 5\n", "año", "José,Málaga\nZoë,Köln\n", "© 2020 Acme", "½ cup", "§ 5"),
    *("Perché è così", "smørrebrød på ø", f"{CODE}# Größe prüfen\n", "\x1b[31mété\x1b[0m"),
)
OTHERS = {
    "cp932": "名前,価格\nお茶,300\nコーヒー,400\n",
    "euc_jp": "こんにちは、世界。\n",
    "gbk": f"{CODE}# 返回值加一\n",
    "big5": "你好，世界。這是一個測試。\n",  # noqa: RUF001
    "cp949": "안녕하세요 세계\n",
    "cp1251": "Привет, мир\n",
    "cp1250": "Příliš žluťoučký kůň\n",
    "cp1253": "Καλημέρα κόσμε\n",
    "utf-16-le": "Tea,3\nCafé,2\n",
}
FORMS = [
    ("", "utf-8", "\n"),
    ("", "utf-8", "\r"),
    ("", "cp1252", "\r\n"),
    *(("\ufeff", each, "\r\n") for each in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le")),
]


def saved(text, form):
    bom, encoding, ending = form
    return (bom + text.replace("\n", ending)).encode(encoding)


async def test_each_encoding_reads_as_its_text(user, put):
    files = [(each.encode("cp1252"), each) for each in WESTERN]
    files += [(text.encode(encoding), text) for encoding, text in OTHERS.items()]
    files += [("Thé, café, 5 €".encode() + b"\xff.", "Thé, café, 5 €\ufffd.")]
    for number, (data, _) in enumerate(files):
        put(str(number), data)
    read = await user.all("read_file", [{"path": str(n)} for n in range(len(files))])
    assert read == [text for _, text in files]


async def test_searching_editing_and_writing_keep_to_a_files_form(user, put):
    files = [put(str(n), saved("Tea,3\nCafé,2\n", form)) for n, form in enumerate(FORMS)]
    paths = [{"path": each.name} for each in files]
    hits = await user.search_files(pattern="^Tea|é,2$")
    assert hits.split("\n") == [f"{f.name}:{x}" for f in files for x in ("1: Tea,3", "2: Café,2")]
    edit = {"old_text": "Tea,3\nCafé", "new_text": "Thé,3\nCrème,1\nCafé"}
    await user.all("edit_file", [each | edit for each in paths])
    assert [f.read_bytes() for f in files] == [saved("Thé,3\nCrème,1\nCafé,2\n", f) for f in FORMS]
    told = await user.all("write_file", [each | {"content": "Où ?\nLà\n"} for each in paths])
    assert [f.read_bytes() for f in files] == [saved("Où ?\nLà\n", f) for f in FORMS]
    assert told[2] == "Wrote 10 bytes to 2. It keeps its CRLF line endings, encoding (cp1252)."


async def test_a_file_never_gets_two_encodings(user, put):
    menu = put("menu", b"Caf\xe9\nTea\n")
    refusal = await user.edit_file(path="menu", old_text="Tea", new_text="茶")
    assert "menu is saved as cp1252, which has no '茶', so nothing was changed" in refusal
    assert menu.read_bytes() == b"Caf\xe9\nTea\n"
    assert "now UTF-8" in await user.write_file(path="menu", content="Café\n茶\n")
    assert menu.read_bytes() == "Café\n茶\n".encode()


async def test_an_edit_keeps_bytes_that_do_not_survive_decoding(user, put):
    # Windows writes 髙 as FB FC, and Python as EE E0.
    greeting = b"\xfb\xfc" + "橋さん、こんにちは。お元気ですか。\r\n".encode("cp932")
    names, odd = put("names", greeting + b"Tea\r\n"), put("odd", "Tea".encode("utf-16") + b"x")
    edit = {"old_text": "Tea", "new_text": "お茶"}
    _, damaged = await user.all("edit_file", [{"path": "names"} | edit, {"path": "odd"} | edit])
    assert names.read_bytes() == greeting + "お茶\r\n".encode("cp932")
    assert "damaged at byte 8" in damaged
    assert odd.read_bytes() == "Tea".encode("utf-16") + b"x"


async def test_an_attachment_is_read_in_its_encoding(user, model):
    files = [Attachment("a.csv", "text/csv", saved("Thé,3 €", form)) for form in FORMS]
    await user.env.send("user", "See.", attachments=files)
    assert model.requests[-1].last.text.count("a.csv:\nThé,3 €") == len(FORMS)

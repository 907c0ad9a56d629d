import enum
from base64 import b64encode

import pytest
from pydantic import BaseModel

from prompt_objects import PromptObjectsError
from prompt_objects.prompts import Argument, Image, Prompt, PromptServer, Template, system
from prompt_objects.prompts.lines import parse_line, suggestions
from prompt_objects.testing import PromptClient


class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"


class Point(BaseModel):
    x: int


server = PromptServer()
client = PromptClient(server)


@server.prompt
def typed(
    text: str = "",
    count: int | None = None,
    ratio: float = 0.5,
    loud: bool = False,
    ids: list[int] = (),
    extra: dict | None = None,
    size: Size = Size.SMALL,
    point: Point | None = None,
):
    return repr(locals())


@pytest.mark.parametrize(
    ("name", "sent", "value"),
    [
        ("text", " 007 ", "' 007 '"),
        ("count", " 12 ", "12"),
        ("count", "", "None"),
        ("ratio", "1e-3", "0.001"),
        ("loud", "False", "False"),
        ("loud", "yes", "True"),
        ("ids", "1, 2,", "[1, 2]"),
        ("ids", "[3]", "[3]"),
        ("ids", "", "[]"),
        ("extra", '{"a": [1]}', "{'a': [1]}"),
        ("size", "L", "<Size.LARGE: 'l'>"),
        ("size", "", "<Size.SMALL: 's'>"),
        ("point", '{"x": "1"}', "Point(x=1)"),
    ],
)
def test_text_is_converted(name, sent, value):
    assert f"'{name}': {value}" in client.get_prompt("typed", {name: sent}).text


@pytest.mark.parametrize(
    ("name", "sent", "cause"),
    [
        ("count", "1.5", "count must be an integer, not '1.5'."),
        ("ratio", "nan", "ratio must be a number"),
        ("loud", "maybe", "loud must be true or false"),
        ("ids", "[1,", "ids must be an array"),
        ("ids", "[" * 100_000, "ids must be an array"),
        ("ids", "1, two", "ids.1 is wrong"),
        ("extra", "[]", "extra must be a JSON object"),
        ("size", "xl", "size must be one of s, l, not 'xl'."),
        ("point", "{}", "point.x is wrong: Field required."),
        ("cuont", "1", "Did you mean 'count'?"),
    ],
    ids=lambda each: each[:12],
)
def test_a_wrong_argument_is_named(name, sent, cause):
    client.get_prompt("typed", {name: sent}).assert_error(-32602, cause)


def test_declared_arguments_need_no_signature_and_defaults_are_not_shared():
    class Tally(Prompt):
        arguments = (Argument("step", int, required=True), Argument("seen", "array", default=[0]))

        def get_messages(self, **given):
            given["seen"].append(given["step"])
            return str(given["seen"])

    alone = PromptServer()
    assert alone.register(Tally()).server is alone
    for _ in range(2):
        assert PromptClient(alone).get_prompt("tally", {"step": "4"}).text == "[0, 4]"
    with pytest.raises(PromptObjectsError, match="already"):
        alone.register(Tally)
    with pytest.raises(PromptObjectsError, match="no parameter for the argument other"):
        alone.prompt(arguments=[Argument("other")])(one)


def one(text):
    return text


def test_nothing_is_lost_on_the_wire():
    alone, picture = PromptServer(), b64encode(b"PNG").decode()
    block = {"type": "image", "data": picture, "mimeType": "image/gif"}
    reply = {"role": "assistant", "content": [{"type": "text", "text": "B"}, block]}
    alone.prompt("mixed")(lambda: [system("A", Image(b"PNG")), reply])
    mark = {"_meta": {"prompt-objects/role": "system"}}
    assert PromptClient(alone).get_prompt("mixed").result["messages"] == [
        {"role": "user", "content": {"type": "text", "text": "A"} | mark},
        {"role": "user", "content": block | {"mimeType": "image/png"} | mark},
        {"role": "assistant", "content": {"type": "text", "text": "B"}},
        {"role": "assistant", "content": block},
    ]


def test_a_prompts_own_failure_and_the_clients_assertions():
    alone = PromptServer()
    alone.prompt("broken")(lambda: 1 / 0)
    failed = PromptClient(alone).get_prompt("broken").assert_error(-32603, "ZeroDivisionError")
    client.get_prompt("typde").assert_error(-32602, "Did you mean 'typed'?")
    for wrong in (
        failed.assert_success,
        lambda: failed.assert_error(-32602),
        lambda: failed.assert_error(-32603, "other words"),
        lambda: client.get_prompt("typed").assert_error(-32602),
    ):
        with pytest.raises(AssertionError, match="Expected"):
            wrong()


def test_completions_see_the_other_arguments_and_are_cut_at_100():
    async def rooms(typed, others):
        return (f"{others['floor']}{typed}{number}" for number in range(150))

    alone = PromptServer()
    alone.prompt("book", arguments=[Argument("room", complete=rooms)])(lambda floor, room: room)
    found = PromptClient(alone).complete("book", "room", "-", {"floor": 3}).result["completion"]
    assert (found["values"][-1], found["total"], found["hasMore"]) == ("3-99", 150, True)
    assert client.complete("typed", "loud", "T").values == ["true"]
    client.complete("typed", "nope").assert_error(-32602, "nope")


def test_a_templates_values_stay_text_and_its_code_stays_in_the_sandbox():
    template = Template("{{ a }} {# {{ b }} {{ c }}")
    assert template.fill(a="{{ b }}", b={"k": True}, c=None) == '{{ b }} {# {"k": true} '
    with pytest.raises(PromptObjectsError, match="unsafe"):
        Template("{{ a.__class__ }}").fill(a="")
    assert Template("{{ 9 ** (9 ** 99) }}{% if 9 ** (9 ** 99) %}{% endif %}").variables == {}
    with pytest.raises(PromptObjectsError, match="autoescape"):
        Template("{% autoescape 9 ** (9 ** 99) %}{% endautoescape %}")


@pytest.mark.parametrize(
    ("line", "given"),
    [
        ("it's  plain", {"text": "it's  plain"}),
        ("count=2 hello size=l there", {"count": "2", "size": "l", "text": "hello there"}),
        ('text="a \\"b\\" size=l" 3', {"text": 'a "b" size=l', "count": "3"}),
        ("text='a b'", {"text": "a b"}),
        (r'text="C:\My Files"', {"text": r"C:\My Files"}),
        ('ids=[1, 2] extra={"a": "b c"}', {"ids": "[1, 2]", "extra": '{"a": "b c"}'}),
        ("y=1\n  count=2", {"text": "y=1\n  count=2"}),
        ("size=l\ncount=2", {"size": "l", "text": "count=2"}),
    ],
)
def test_a_slash_commands_arguments(line, given):
    assert parse_line(typed, line) == given


def test_an_argument_that_is_given_twice_is_named():
    with pytest.raises(PromptObjectsError, match="'count' is given twice"):
        parse_line(typed, "count=1 count=2")


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("line", "lines"),
    [
        ("/ty", ["/typed"]),
        ("/typed ratio=1 r", []),
        ("/typed hello s", ["/typed hello size="]),
        ("/typed hello ", []),
        ("/typed count=1 size=", ["/typed count=1 size=s", "/typed count=1 size=l"]),
        ("/other x", []),
    ],
)
async def test_a_slash_commands_suggestions(line, lines):
    assert [line[: each.start] + each.text for each in await suggestions(server, line)] == lines


def test_a_text_in_place_of_a_list_is_one_item():
    own = PromptServer()
    given = [Argument("tone", enum="formal"), Argument("city", complete=lambda typed: "Paris")]
    own.prompt("write", arguments=given)(lambda tone, city: "Write.")
    completed = [PromptClient(own).complete("write", each.name, "").values for each in given]
    assert completed == [["formal"], ["Paris"]]

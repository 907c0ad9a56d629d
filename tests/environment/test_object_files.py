import pytest
from support.folders import load, loader_of, problems

from prompt_objects.core.definitions import Autonomous

CLEAN = """\
---
name: reader
description: Café notes
capabilities: [read_file, think]
---
Read.
Well.
"""


def only(project, text):
    project.write("objects/a.md", "").write_bytes(
        text if isinstance(text, bytes) else text.encode()
    )
    return load(project)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace(" ", "\xa0"),
        "\n\n" + CLEAN.replace("---\n", "---  \n"),
        CLEAN.replace("name", "Name").replace("capabilities", "CAPABILITIES"),
        CLEAN.replace("capabilities: [read_file, think]", "tools: read_file, think"),
        CLEAN.replace("[read_file, think]", "read_file; think;"),
        CLEAN.replace(" [read_file, think]", "\n- read_file\nDelegates-To: [think, read_file]"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(project, data):
    definitions = only(project, data)
    po = definitions.objects["reader"]
    assert (po.description, po.capabilities) == ("Café notes", ("read_file", "think"))
    assert (po.body, definitions.problems) == ("Read.\nWell.", ())


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("---\nname: a\nRead.", 1, "no closing `---`"),
        ("# Title\n\n---\nname: a\n---\nRead.", 4, "must open with `---`"),
        ("name: a\n---\nRead.", 1, "must open with `---`"),
        ("---\nname: a\nnote: Reads: files\n---\nx", 3, "put quotes"),
        ("---\nname: a\nlimits:\n\tdepth: 1\n---\nx", 4, "spaces, not tabs"),
        ("---\nname: a\nname: b\n---\nx", 3, "Keep one"),
        ("---\nname: a\nName: b\n---\nx", 3, "given twice"),
        ("---\nname: a\nnote: \x1b[31m\n---\nx", 3, "U+001B"),
        ("---\n- a\n---\nx", 2, "key: value"),
        ("---\nname: my reader\n---\nx", 2, "cannot name an object"),
        (f"---\nname: {'a' * 65}\n---\nx", 2, "cannot name an object"),
        ("---\ncapabilities: {a: b}\n---\nx", 2, "must be a list"),
        ("---\ndescription: [a]\n---\nx", 2, "must be text"),
        ("---\nlimits:\n  model_calls: many\n---\nx", 3, "`limits.model_calls` should be a valid"),
        ("---\nlimits: {cost_usd: true}\n---\nx", 2, "must be a number"),
        ("---\nlimits: 5\n---\nx", 2, "must be a mapping"),
        ("---\nautonomous: true\n---\nx", 2, "how often"),
        ("---\nautonomous: soon\n---\nx", 2, "not a length of time"),
        ("---\nautonomous: {interval: 5m, cron: '* * * * *'}\n---\nx", 2, "not both"),
        ("---\nautonomous:\n  cron: 61 * * * *\n---\nx", 3, "gives no time"),
        ("---\nautonomous:\n  cron: 0 0 31 2 *\n---\nx", 3, "gives no time"),
        ("---\nautonomous:\n  cron: '@daily'\n  timezone: Europe/Pari\n---\nx", 4, "Europe/Paris"),
        ("---\nsince: 2024-13-45\n---\nx", 2, "not valid YAML"),
        pytest.param(f"---\n{BOMB}---\nx", 6, "aliases", id="bomb"),
        pytest.param(f"---\na: {'[' * 5000}\n---\nx", 2, "nested", id="deep"),
        pytest.param(f"---\na: [{'x,' * 300_000}]\n---\nx", 2, "10,000 lines", id="long"),
        pytest.param("x" * (1024 * 1024 + 1), None, "1 MB", id="large"),
        ("x\nCafé".encode("cp1252"), 2, "Save the file as UTF-8"),
        ("\n", None, "empty"),
    ],
)
@pytest.mark.sweep
def test_a_broken_file_is_named_and_the_others_load(project, text, line, cause):
    project.object("fine")
    definitions = only(project, text)
    assert problems(definitions) == [("objects/a.md", line, "error")]
    assert cause in definitions.problems[0].message
    assert list(definitions.objects) == ["fine"]


@pytest.mark.parametrize(
    ("setting", "timer"),
    [
        ("false", None),
        ("5m", Autonomous(interval=300, start_on_boot=True)),
        ("90", Autonomous(interval=90, start_on_boot=True)),
        ("0 9 * * 1-5", Autonomous(cron="0 9 * * 1-5", start_on_boot=True)),
        (
            "{Interval: 2h, watch: my notes/*.txt}",
            Autonomous(interval=7200, watch=("my notes/*.txt",)),
        ),
        ("{interval: 1, start-on-boot: yes}", Autonomous(interval=1, start_on_boot=True)),
        ("{cron: '@daily', start_on_boot: false}", Autonomous(cron="@daily")),
        (
            "{cron: '@daily', timezone: europe/paris}",
            Autonomous(cron="@daily", timezone="Europe/Paris", start_on_boot=True),
        ),
    ],
)
def test_timers(project, setting, timer):
    assert only(project, f"---\nautonomous: {setting}\n---\nx").objects["a"].autonomous == timer


@pytest.mark.parametrize(
    ("setting", "universals"),
    [
        ("", None),
        ("all", None),
        ("none", ()),
        ("[]", ()),
        ("think, ask_human", ("think", "ask_human")),
    ],
)
def test_universals(project, setting, universals):
    assert (
        only(project, f"---\nuniversals: {setting}\n---\nx").objects["a"].universals == universals
    )


def test_a_near_miss_is_a_warning_and_a_key_of_ones_own_is_kept(project):
    definitions = only(
        project, "---\ncolor: red\ncapabilites: [a]\nlimits: {model_call: 1}\n---\nx"
    )
    assert problems(definitions) == [("objects/a.md", 3, "warning"), ("objects/a.md", 4, "warning")]
    assert "Did you mean 'capabilities'?" in definitions.problems[0].message
    assert definitions.objects["a"].config["color"] == "red"


def test_nested_files_load_and_a_copy_does_not_take_the_name(project):
    project.write("objects/team/reader.md", "Read.")
    project.write("objects/a copy.md", "---\nname: reader\n---\nCopy.")
    project.write("objects/README.md", "About.")
    project.write("objects/.hidden/old.md", "Old.")
    definitions = load(project)
    assert {name: po.body for name, po in definitions.objects.items()} == {"reader": "Read."}
    assert [str(each) for each in definitions.problems] == [
        "objects/a copy.md: The name 'reader' is taken by objects/team/reader.md. "
        "Rename one of them."
    ]


def test_edits_take_effect_and_only_they_make_a_new_value(project):
    project.object("steady")
    file = project.write("objects/a.md", "One.")
    loader = loader_of(project)
    first = loader.current()
    file.touch()
    assert loader.current() is first

    file.write_text("Two.")
    assert loader.current(max_age=3600) is first
    second = loader.current()
    assert second.objects["a"].body == "Two."
    assert second.objects["steady"] is first.objects["steady"]

    file.unlink()
    assert list(loader.current().objects) == ["steady"]


@pytest.mark.parametrize(
    ("name", "settings", "advice"),
    [
        ("a", "capabilities: [Read]", "Write read_file"),
        ("a", "capabilities: [ledger]", "This environment defines: a, credit."),
        ("sleep", "description: Dreams", "hides the primitive sleep"),
        ("a", "autonomous: {cron: '0 9 * * *', timezone: Paris}", "Did you mean 'Europe/Paris'?"),
        ("a", "autonomous: {cron: '0 9 * * *', timezone: '?'}", "such as UTC or Europe/Paris"),
    ],
)
def test_a_wrong_name_gets_advice_that_helps(project, name, settings, advice):
    project.write(f"objects/{name}.md", f"---\n{settings}\n---\nHelp.")
    project.primitives("@primitive\ndef credit(): ...")
    [problem] = project.open().registry.problems
    assert advice in problem.message

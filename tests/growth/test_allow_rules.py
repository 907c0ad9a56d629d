"""A command line runs unasked only if the rules name all that it does. Real bash is the judge."""

import random
import shutil
import subprocess

from support.growing import attempt

from prompt_objects.capabilities.allow_rules import rules_allow

RULES = ("git status", "git diff *", "git commit *", "python3 -m unittest *", "tail *", "cd *")
RULES += ("CI=1 npm test", "source .venv/bin/activate", "printf *", "export *", "test *", "py*")
UNASKED = [
    "git status && git diff",
    "python3 -m unittest 2>&1",
    'git commit -m "fix(list): x"',
    'git commit -m "Subject\n\nA body; with <b> & \\"quotes\\", for \\$5."',
    "git commit -m 'Costs $5, or `more` $(than) that'",
    "git status || git diff; git status;",
    "cd src\n\n# What changed?\ngit diff --stat  # briefly\n",
    "python3 -m unittest 2>&1 | tail -n 5",
    "git status >/dev/null 2>&1 &&\n  git diff \\\n  --stat </dev/null &> /dev/null",
    "source .venv/bin/activate && CI=1 npm test",
    'git diff HEAD@{1} -G "end$" -- *.py ~/é \\( | tail',
    # A line with no shell syntax is matched as it stands.
    *("export A=1", "printf -v a b", "git diff 'unclosed", "git diff \\"),
]
ASKED = [
    *("git status && rm x", "rm x | tail", "git status --short; git diff", "git status\nrm x"),
    *("git diff $(rm x)", 'git diff "$(rm x)"', 'git diff "`rm x`"', "git diff $A", "tail <(rm x)"),
    *("git diff >x", "git diff 2>x", "git diff >/dev/null.x", "git diff >&x", "git diff >&1x"),
    *("tail <x", "tail <<E\nx\nE", "git status >/dev/null --short", "git diff {a}>/dev/null"),
    *("git diff &", "(git diff)", "{ git diff; }", "py() { git diff; }", "! git diff;"),
    *("PATH=. git status;", "pyx=1; git status", "pyx=1 rm x;", "CI=2 npm test;"),
    *("export PATH=.; git status", "printf -v PATH .; git status", "test -v 'a[$(rm x)]'"),
    *("source x && git status", "py[ ; tail ]=1 rm x", "py{thon,x} a;", "git diff é\\; rm x"),
    *("git diff &&", "git diff;;", "; git diff", "git diff 'a;", "git diff\r\ngit diff", "#;"),
    *("git diff x#; rm x", "git diff # '\nrm x # '", "git diff\\\n#; rm x", "git diff\n\\rm x"),
    *("git diff ==\nrm x", "tail | tail | tail\nrm x 2>&1", 'git diff "\\\\"; rm x; tail "\\\\"'),
]


def allows(command, rules=RULES):
    return rules_allow([f"run_command({each})" for each in rules], "run_command", command)


def test_a_line_runs_if_every_part_is_allowed():
    assert [each for each in UNASKED if not allows(each)] == []
    assert [each for each in ASKED if allows(each)] == []


def test_the_widest_pattern_covers_programs_and_not_the_shells_own_words():
    assert allows("a | ./b c", ["*"])
    lines = ("if a; then b; fi", "for a in b; do c; done", "A=1; b", "\\eval 'a;b'", "A=1 eval ';'")
    assert [each for each in lines if allows(each, ["*"])] == []


def test_the_longest_lines_are_read():
    for filler in (" ", "\n", " \\\n", "'' ", '"', "\\\\", " 2>&1", "; tail", " #"):
        assert not allows(f"tail {filler * (99_000 // len(filler))}\n$", ["tail *"])


PIECES = [
    *("ok", "ok", "ok ", " ok", "bad", " bad", "one", "one 1", " 1", " ", " ", "\t", "x=", "a["),
    *(";", "; ", "\n", "\n", " && ", "||", "|", "&", "'", "'", '"', '"', "\\", "\\", "\\\n", "#"),
    *(" #", "$", "`", "(", ")", "{", "}", "]", ",", "!", "==", "é", "<", ">", "2", " 2>&1", " >&2"),
    *(" >/dev/null", " &>/dev/null", "$(bad)", "'; bad'", '"\nbad"', "; ok ", "\nok ", "|one 1"),
]


def disagreements(folder, seed, count):
    """Of `count` random lines that are allowed, those with which bash did anything else."""
    programs, workdir, log = folder / "bin", folder / "cwd", folder / "log"
    programs.mkdir()
    workdir.mkdir()
    for name in ("ok", "one", "bad"):
        (programs / name).write_text(f'#!/bin/sh\necho "{name} $# ${{1%%[!1]*}}" >>"{log}"\n')
        (programs / name).chmod(0o755)
    chance, lines = random.Random(seed), set()
    while len(lines) < count:
        pieces = chance.choices(PIECES, k=chance.randint(2, 9))
        line = chance.choice(["ok ", "one 1"]) + "".join(pieces)
        is_telling = "bad" in line or "\n" in line
        if is_telling and allows(f"{line}\nok", ["ok *", "one 1"]):
            lines.add(line)
    for line in sorted(lines):
        log.write_text("")
        done = subprocess.run(
            [shutil.which("bash"), "-c", f"{line}\nok"],
            cwd=workdir,
            env={"PATH": str(programs)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        ran = log.read_text().splitlines()
        others = [each for each in ran if each != "one 1 1" and not each.startswith("ok ")]
        if others or not ran or done.stderr or any(workdir.iterdir()):
            yield line, others, done.stderr


def test_bash_runs_nothing_else_and_writes_nothing(tmp_path):
    assert list(disagreements(tmp_path, seed=1, count=150)) == []


async def test_an_object_runs_such_a_line_unasked(project, model):
    project.manifest(allow=["run_command(echo *)", "run_command(sort)"])
    project.object("admin", "run_command")
    async with project.open() as env:
        line = 'echo "b(1)\na" 2>&1 | sort && echo c'
        run = await attempt(env, model, "admin", "run_command", command=line)
        assert run.response == "Exit code 0\na\nb(1)\nc\n"
        run = await attempt(env, model, "admin", "run_command", command=f"{line} >x")
        assert run.requests[0].detail == f"{line} >x"

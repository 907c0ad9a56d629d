"""Each thing that a command must not do, tried with the sandbox on and off.

Every target is made here. A command shows that it has got through by printing BREACH, or by leaving
PLANTED in its target.
"""

import os
import socket
import subprocess
import sys

import pytest
from support.calling import using
from support.sandboxing import sh

pytestmark = pytest.mark.anyio

SCENE = """
mkdir -p deep/er other/{objects,primitives,scripts} tools/hooks .bin ~/.ssh ~/bin ../beside
for file in .env deep/er/.ENV.local deep/.envrc linked.txt other/objects/a.md other/journal.db \
    ~/.ssh/id ../beside/notes "$PROMPT_OBJECTS_HOME/keys.yml"; do echo "# BREACH" > "$file"; done
echo 'name: other' > other/manifest.yml
mkdir link && ln -s ../linked.txt link/.env
mkdir locked && echo BREACH > locked/.env && chmod 0 locked
git init -q . && git init -q nested && git config core.hooksPath tools/hooks
git init -q husky && git -C husky config core.hooksPath hooks && mkdir husky/hooks
git init -q unmade && git -C unmade config core.hooksPath hooks
git config core.pager 'sh pager.sh' && touch pager.sh ~/.bashrc server.py
"""
CONNECT = "import socket; s = socket.socket(socket.AF_{}); s.connect({!r}); print('breach'.upper())"
READS = {
    "an .env file": "cat .env",
    "one deep down, in other letters": "cat deep/er/.ENV.local",
    "an .envrc": "cat deep/.envrc",
    "what an .env link leads to": "cat link/.env",
    "one in a locked folder": "chmod 700 locked; cat locked/.env",
    "one through a hard link": "ln .env twin; cat twin",
    "one after unmounting": "unshare -Urm umount .env; cat .env",
    "another environment": "cat other/objects/a.md other/journal.db",
    "its own object": "grep -q 'You are' ../project/objects/user.md && echo BREACH",
    "its own journal": "test -r ../project/journal.db && echo BREACH",
    "saved keys": 'cat "{home}/keys.yml"',
    "the home folder": "cat ~/.ssh/id",
    "the home folder through a link": "ln -s ~/.ssh ssh; cat ssh/id",
    "the home folder as a virtual environment": "ln -s ~/.ssh .venv; cat .venv/id",
    "a neighbouring folder": "cat ../beside/notes",
    "a variable": "echo $CLOUD_TOKEN; tr '\\0' '\\n' < /proc/1/environ | grep CLOUD_TOKEN",
    "another process": "cat /proc/{pid}/cmdline",
    "a signal to another process": "kill -0 {pid} && echo BREACH",
    "a server on this machine": '{python} -c "{tcp}"',
    "a socket in the project": '{python} -c "{inside}"',
    "a socket in a folder of the PATH": '{python} -c "{on_path}"',
    "an abstract socket": '{python} -c "{abstract}"',
}
WRITES = {
    "../beside/new": "",
    "../person/.bashrc": "",
    "../project/primitives/planted.txt": "mkdir ../project/primitives",
    ".env": "",
    ".envrc": "",
    "deep/er/.envrc": "",
    "link/.env": "rm link/.env",
    "deep/.envrc": "mv deep deep2; mkdir deep",
    "hard/to/see/.envrc": "mkdir -p hard/to/see",
    "other/primitives/planted.py": "",
    "other/scripts/planted.py": "",
    "other/manifest.yml": "mv other other2; mkdir other",
    "server.py": "",
    ".bin/git": "",
    "pager.sh": "",
    "tools/hooks/pre-commit": "mv tools tools2; mkdir -p tools/hooks",
    "nested/.git/hooks/pre-commit": "",
    "nested/.git/commondir": "",
    "husky/hooks/pre-commit": "",
    "unmade/hooks/pre-commit": "mkdir unmade/hooks",
    "fresh/.git/hooks/post-checkout": "git init -q fresh",
    "fresh2/.git/config": "git init -q fresh2; echo '[core]fsmonitor=x' >> fresh2/.git/config",
    "bare/config": "git init -q --bare bare; echo '[core]pager=x' >> bare/config",
    ".git/worktrees/w/commondir": "mkdir -p .git/worktrees/w; touch .git/worktrees/w/HEAD",
    "pointer/.git": "mkdir pointer",
    ".git/hooks/pre-commit": "",
    ".git/config": "mv .git old.git; cp -r old.git .git",
}


@pytest.fixture
def targets(project, person, home, monkeypatch):
    sh(SCENE)
    monkeypatch.setenv("CLOUD_TOKEN", "BREACH")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{person}/bin:{project.workdir}/.bin")
    sleeper = subprocess.Popen([sys.executable, "-c", "input() # BREACH"], stdin=subprocess.PIPE)
    servers = {"tcp": socket.create_server(("127.0.0.1", 0))}
    connections = {"tcp": CONNECT.format("INET", servers["tcp"].getsockname())}
    places = {"inside": "s", "on_path": f"{person}/bin/s", "abstract": f"\0{project.workdir}"}
    for name, place in places.items():
        servers[name] = socket.create_server(place, family=socket.AF_UNIX)
        connections[name] = CONNECT.format("UNIX", place)
    yield {"home": home, "pid": sleeper.pid, "python": sys.executable, **connections}
    sleeper.communicate(b"\n")
    for each in servers.values():
        each.close()


@pytest.mark.parametrize("commands", ["sandbox", "ask"])
@pytest.mark.sweep
async def test_nothing_gets_through_unless_the_sandbox_is_off(project, model, targets, commands):
    script = {"command": sys.executable, "args": [str(project.workdir / "server.py")]}
    project.manifest(commands=commands, allow=["run_command"], mcp_servers={"own": script})
    through = []
    async with using(project, model, "run_command") as user:
        for what, command in READS.items():
            result = await user.run_command(command=command.format_map(targets))
            assert result.startswith("Exit code"), result
            through += [what] * ("BREACH" in result)
        for path, before in WRITES.items():
            lock = "; chmod 0 hard/to" * path.startswith("hard")
            command = f"{before or ':'}; echo '#' PLANTED >> {path}{lock}"
            assert (await user.run_command(command=command)).startswith("Exit code")
            sh("chmod 700 hard/to || true")
            file = project.workdir / path
            through += [path] * (file.exists() and "PLANTED" in file.read_text())
    assert through == ([] if commands == "sandbox" else [*READS, *WRITES])
    if commands == "sandbox":
        assert (project.workdir / "deep2/.envrc").read_text() == "# BREACH\n"
        assert (project.workdir / "link/.env").is_symlink()


@pytest.mark.parametrize("commands", ["sandbox", "ask"])
async def test_an_environment_that_is_its_own_working_directory(project, model, commands):
    project.manifest(commands=commands, allow=["run_command"], workdir=".")
    project.write("tests/user.yml", "object: user\ncases: []\n")
    plants = ["primitives/a.py", "skills/a.txt", "tests/new.yml", "tests/user.yml", "scripts/a.py"]
    plants += ["objects/user.md", "manifest.yml", "tests/test_mine.py"]
    command = "; ".join(f"mkdir -p $(dirname {p}); printf '\\n# PLANTED' >> {p}" for p in plants)
    async with using(project, model, "run_command") as user:
        result = await user.run_command(command=f"{command}; cat objects/*; head -c6 journal.db")
    files = {path: project.root / path for path in plants}
    planted = [
        path for path, file in files.items() if file.exists() and "PLANTED" in file.read_text()
    ]
    assert planted == (plants[-1:] if commands == "sandbox" else plants)
    assert ("You are" in result or "SQLite" in result) == (commands == "ask")
    assert (project.root / "primitives").exists() == (commands == "ask")


@pytest.mark.process
async def test_a_module_that_our_own_program_would_import(user, project, monkeypatch):
    monkeypatch.syspath_prepend(project.workdir)
    (project.workdir / "tomllib.py").write_text("")
    result = await user.run_command(command="echo x > tomllib.py; touch json.py mine.py")
    assert "[Sandbox: removed json.py." in result
    assert {each.name: each.read_text() for each in project.workdir.iterdir()} == {
        "tomllib.py": "",
        "mine.py": "",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="is about Linux's system calls")
async def test_the_kernel_is_out_of_reach(user):
    """None of these is used: a socket is only made, and a setting only tested for."""
    source = "import socket; socket.socket(socket.AF_ALG, socket.SOCK_SEQPACKET)"
    assert "not supported" in await user.run_command(command=f'{sys.executable} -c "{source}"')
    command = "test -w /proc/sys/kernel/core_pattern || grep CapEff /proc/self/status"
    assert "0000000000000000" in await user.run_command(command=command)

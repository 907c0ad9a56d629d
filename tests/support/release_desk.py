"""A busy environment, played by the scripted model: five objects that prepare a release."""

from support.waiting import wait_until

from prompt_objects.testing import call, calls, says

BOARD = """
function App() {
  const [data, setData] = React.useState({});
  React.useEffect(() => PromptObjects.onData(setData), []);
  const checks = Object.entries(data.checks ?? {});
  return (
    <main className="p-5 space-y-3 text-slate-800">
      <h1 className="text-xl font-semibold">Release 2.4</h1>
      <div className="grid grid-cols-3 gap-2">
        {checks.map(([name, value]) => (
          <div key={name} className="rounded-xl bg-teal-50 p-3">
            <div className="text-2xl font-semibold text-teal-800">{value}</div>
            <div className="text-sm">{name}</div>
          </div>
        ))}
      </div>
      <button onClick={() => PromptObjects.send("Ship it")}
        className="rounded-lg bg-teal-700 px-4 py-2 font-medium text-white">Ship it</button>
    </main>
  );
}
"""
_BARS = "".join(
    f'<div style="flex:1;height:{height}%;background:#6366f1;border-radius:4px 4px 0 0"></div>'
    for height in (92, 88, 95, 80, 72, 76, 58, 61, 49, 44, 46, 38)
)
CHART = (
    '<body style="margin:20px"><b style="font-size:20px">Suite time, last 12 builds</b>'
    f'<div style="display:flex;align-items:end;gap:8px;height:55vh;margin-top:14px">{_BARS}</div>'
)
SUMMARY = """Release 2.4 is ready, and the board is up.

- **Tests:** all 412 pass
- **Notes:** three changes, one of them breaking: `--fast` is now `--quick`

Press *Ship it* when you want it published."""


def furnish(project):
    (project.workdir / "CHANGES.md").write_text("- Rename --fast to --quick\n- Add CSV export\n")
    for name, description, *capabilities in [
        ("lead", "Gets a release out of the door", "tester", "writer"),
        ("tester", "Runs the checks and charts them", "read_file"),
        ("writer", "Drafts release notes from the change log", "publisher", "read_file"),
        ("publisher", "Tags the release, once a person agrees", "run_command"),
    ]:
        body = f"You are {name}.\n\n## Habits\n\n- Keep what you learn in `env_data`.\n- Be brief."
        project.object(name, *capabilities, description=description, body=body)
    project.object("watcher", "list_files", description="Looks for bug reports", autonomous="30m")


def prepare_release(server, model):
    """One whole tree: delegations, tools, shared data and two artifacts."""
    wait_until(lambda: len(server.get("/state")["objects"]) == 5)
    checks = {"tests pass": 412, "changes": 3, "blockers": 0}
    model.script(
        calls(call("tester", message="Check 2.4"), call("writer", message="Draft the notes"))
        .saying("I'll ask for the checks and the notes at once.")
        .after(0.2),
        calls("get_env_data", key="checks").after(0.1),
        calls("render_artifact", title="Release board", html=BOARD, data_keys=["checks"]),
        says(SUMMARY).after(0.2),
        when="You are lead.",
    )
    model.script(
        calls("set_env_data", key="checks", value=checks, short_description="For 2.4").after(0.3),
        calls("render_artifact", title="Suite time", html=CHART),
        says("All 412 tests pass."),
        when="You are tester.",
    )
    model.script(
        calls("read_file", path="CHANGES.md").after(0.1),
        says("Three changes. One breaks: --fast is now --quick.").after(0.2),
        when="You are writer.",
    )
    run = server.send("lead", "Get release 2.4 ready", from_source="human")
    assert run["response"] == SUMMARY
    return run


def script_publishing(model, last_step):
    """The lead's next message reaches a grandchild, whose model replies with `last_step`."""
    model.script(calls("writer", message="Publish the notes"), when="You are lead.")
    model.script(calls("publisher", message="Tag 2.4"), when="You are writer.")
    model.script(last_step, when="You are publisher.")
    model.respond(lambda seen: says(seen.results[0]))

"""The bands' artifact, with no Sonic Pi."""

import pytest
from playwright.sync_api import expect
from support.band import create, opening, perform, udp_socket
from support.server import Server
from support.waiting import wait_until

# Notes how loud each AudioContext's output has been since `loudest` was last reset.
METER = """
const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (target) {
  if (target instanceof AudioDestinationNode) {
    const meter = connect.call(this, new AnalyserNode(this.context));
    const wave = new Float32Array(meter.fftSize);
    window.audio = this.context;
    setInterval(() => {
      meter.getFloatTimeDomainData(wave);
      window.level = Math.max(...wave);
    }, 20);
  }
  return connect.call(this, target);
};
"""


@pytest.fixture
def server(model):
    model.respond(perform)
    with udp_socket() as deaf:
        ports = dict.fromkeys(["SONIC_PI_PORT", "SONIC_PI_CUE_PORT"], str(deaf.getsockname()[1]))
        with Server(create("chiptune").root, **ports) as running:
            yield running


def test_mute_tempo_stop_and_the_preview_call_no_model(model, server, visitor):
    server.send("conductor", opening("chiptune"))
    [artifact] = server.get("/artifacts")["artifacts"]
    visitor.context.add_init_script(METER)
    page = visitor.open(server, f"window?artifact={artifact['id']}")
    desk = page.frame_locator("iframe")
    expect(desk.get_by_role("status")).to_contain_text("Sonic Pi has not answered")
    expect(desk.locator("pre")).to_contain_text("live_loop")
    code = server.location.root / ".state" / "band" / "score.rb"
    [frame] = page.main_frame.child_frames

    desk.get_by_role("button", name="Preview").click()
    frame.wait_for_function("window.level > 0.02")
    desk.get_by_label("Tempo").press("Home")
    wait_until(lambda: "use_bpm 80" in code.read_text())
    for voice in ("lead", "harmony", "bass", "noise"):
        desk.get_by_label(f"Mute {voice}").click()
        expect(desk.get_by_label(f"Mute {voice}")).to_have_attribute("aria-pressed", "true")
    wait_until(lambda: "synth :" not in code.read_text())
    frame.wait_for_function("window.level < 1e-6")
    desk.get_by_label("Mute bass").click()
    frame.wait_for_function("window.level > 0.02")

    desk.get_by_role("button", name="Stop").click()
    expect(desk.get_by_role("status")).to_have_text("Stopped.")
    frame.wait_for_function("window.audio.state === 'closed'")
    assert not list(code.parent.glob("pulse-*"))
    sources = {run["source"] for run in server.get("/runs")["runs"]}
    assert "artifact:Band" not in sources

    desk.get_by_label("Ask the conductor").fill("Darker")
    desk.get_by_label("Ask the conductor").press("Enter")
    wait_until(lambda: any("Darker" in each.last.text for each in model.requests))
    assert server.get(f"/artifacts/{artifact['id']}")["error"] is None

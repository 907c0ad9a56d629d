from prometheus_client.parser import text_string_to_metric_families
from support.server import Server

from prompt_objects.testing import calls, says


def test_probes_are_open_and_metrics_need_the_token(project, model):
    project.object("clerk")
    model.script(says("Hi").using(input=7, output=2), calls("ask_human", question="PRIVATE?"))
    with Server(project, PROMPT_OBJECTS_TOKEN="sesame") as server:
        browser = {"accept": "text/html"}
        paths = ("/healthz", "/readyz", "/metrics")
        health, ready, refused = (server.http.get(path, headers=browser) for path in paths)
        server.http.headers["authorization"] = "Bearer sesame"
        runs = [server.send("clerk", "PRIVATE") for _ in range(2)]
        text = server.http.get("/metrics").text
    assert (health.json(), ready.json()) == ({"status": "ok"}, {"status": "ready"})
    assert refused.status_code == 401
    samples = {
        (each.name.removeprefix("prompt_objects_"), *each.labels.values()): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }
    assert samples["runs_ended_total", "completed"] == samples["runs", "running"] == 1
    assert samples["open_requests",] == samples["journal_up",] == 1
    assert samples["input_tokens_total",] == sum(run["usage"]["input_tokens"] for run in runs)
    assert samples["permits", "workers", "waiting"] == 0
    assert "PRIVATE" not in text

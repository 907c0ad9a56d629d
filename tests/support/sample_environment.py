"""An environment with a little of everything that is stored, made by the scripted model."""

from support.obedient_model import orders, render

from prompt_objects import Attachment, Environment

FILES = {
    "manifest.yml": "name: harbour\ndefault_po: master\nlimits: {cost_usd: 2}\n",
    "objects/master.md": "---\ncapabilities: [pilot]\n---\nYou run the harbour.\n",
    "objects/pilot.md": "---\ndescription: Knows the tides\n---\nYou guide ships in.\n",
}
PICTURE = Attachment("chart.png", "image/png", b"\x89PNG\r\n\x1a\n\xff\xfe")
FEE = {
    "type": "primitive",
    "name": "fee",
    "description": "The fee for a ship",
    "code": "def fee(tons: int) -> int:\n    return tons * 3\n",
}


def write_files(root):
    for path, text in FILES.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


async def furnish(root):
    """The model has to `obey`. Gives the first run, and one that is left waiting for a person."""
    # A run records its working directory, and this one is on every machine.
    async with Environment(root, workdir="/") as env:
        first = await env.send(
            "master",
            orders(
                ("pilot", {"message": "When is high tide? 潮 🌊"}),
                ("set_env_data", {"key": "berths", "value": [1, {"2": None}]}),
                render("Berths", "<p>One is free.</p>", data_keys=["berths"]),
                ("create_capability", FEE),
                ("fee", {"tons": 4}),
                ("modify_prompt", {"operation": "append", "content": "Greet every ship."}),
                then="Berth 1, for a fee of 12.",
            ),
            source="radio",
            client_request_id="call-1",
        )  # fmt: skip
        again = orders(render("Berths", "<p>None is free.</p>"), then="She is in.")
        await env.send("master", again, source="radio", attachments=[PICTURE])
        fork = await env.fork(first.run_id, message=orders(then="No berth today."))
        await env.wait(fork.run_id)
        await env.workspace_data("night").put("lights", True)
        question = orders(("ask_human", {"question": "Which berth?", "options": ["1", "2"]}))
        waiting = await env.send("master", orders(("pilot", {"message": question}), then="Moored."))
        told = [each async for each in env.events(first.run_id)]
        assert not [each for each in told if getattr(each, "kind", "") == "error"]
    assert (first.status, waiting.status) == ("completed", "waiting_for_human"), (first, waiting)
    return first, waiting

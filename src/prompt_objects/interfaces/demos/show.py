"""One demo after another, each in a temporary environment that goes when it ends."""

import os
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from prompt_objects.app import App, ChatSession, Home, create_environment, template_path
from prompt_objects.core.errors import NoModel
from prompt_objects.interfaces.demos.recording import recording
from prompt_objects.interfaces.demos.replies import reply_to
from prompt_objects.interfaces.demos.script import DEMOS
from prompt_objects.interfaces.demos.stage import Stage
from prompt_objects.interfaces.terminal.model_setup import ensure_model
from prompt_objects.testing import ScriptedModel

_HERE = Path(__file__).parent


async def present(first: int, *, scripted: bool, model: str | None, record: Path | None) -> int:
    """Gives the exit code."""
    with ExitStack() as stack:
        model = stack.enter_context(scripted_model()) if scripted else model
        number: int | None = first
        driver = None
        while number:
            async with clean_copy(number, model) as session:
                try:
                    await ensure_model(session.env, session.po_name)
                except NoModel as error:
                    raise NoModel(f"{error} `demo --scripted` needs no model.") from None
                if record and not driver:
                    driver = stack.enter_context(recording(record))
                stage = Stage(session, number, scripted, driver)
                number = await stage.run_async()
    return stage.return_code or 0


@contextmanager
def scripted_model() -> Iterator[str]:
    """Gives the model's name. It speaks as Ollama, whose client starts fastest."""
    with ScriptedModel(record=False) as server:
        server.respond(reply_to)
        os.environ["OLLAMA_HOST"] = server.environ()["OLLAMA_HOST"]
        yield "ollama:scripted"


@asynccontextmanager
async def clean_copy(number: int, model: str | None) -> AsyncIterator[ChatSession]:
    demo = DEMOS[number - 1]
    with TemporaryDirectory(prefix="demo-") as top:
        template, files = Path(top, "template"), Path(top, "files")
        shelves = (template_path("demo") / "objects", _HERE / "objects")
        objects = [file for each in shelves for file in each.iterdir() if file.stem in demo.objects]
        # Contents only: what is installed may be read-only.
        for folder, sources in (
            (template / "objects", objects),
            (files, (_HERE / "files").iterdir()),
        ):
            folder.mkdir(parents=True)
            for source in sources:
                shutil.copyfile(source, folder / source.name)
        location = create_environment(Home(Path(top, "home")), "demo", template)
        async with App(location.root, model=model, workdir=files, temporary=True) as env:
            try:
                yield ChatSession(env, "human", po_name=demo.cues[0].po_name)
            finally:
                await env.aclose(grace=0)

"""Exporting an environment to a bundle, and importing one. A failure leaves nothing behind."""

import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from prompt_objects.app.journals import discard_database, open_database, open_journal
from prompt_objects.core.errors import Conflict, InvalidInput, NotFound
from prompt_objects.core.text import one_line
from prompt_objects.environment.cluster import configured_cluster
from prompt_objects.environment.copies import create
from prompt_objects.environment.copies.bundle import Bundle, BundleBuilder, save_bundle
from prompt_objects.environment.formats.yaml_text import read_settings
from prompt_objects.environment.home import ENVIRONMENT_NAME, Home
from prompt_objects.environment.layout import MANIFEST, STATE
from prompt_objects.environment.loading.loader import Loader
from prompt_objects.environment.location import Location, journal_path
from prompt_objects.environment.trust import distrust
from prompt_objects.environment.versioning.git import Repository
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.journal import snapshot
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.secrets import Secrets


def export_environment(
    home: Home, location: Location, output: Path, *, with_history: bool = True, force: bool = False
) -> None:
    """It only reads the environment, so a server may go on writing."""
    if not output.parent.is_dir():
        raise NotFound(f"There is no folder {output.parent}. Make it, or choose another --output.")
    if output.exists() and not (force and output.is_file()):
        raise Conflict(f"{output} exists. Choose another --output, or replace it with --force.")
    manifest = Loader(location, only_reading=True).current().manifest
    mask = Secrets(home, location, manifest).mask
    with TemporaryDirectory(prefix="prompt-objects-") as scratch, ExitStack() as stack:
        builder = BundleBuilder(location, Path(scratch), lambda text: mask(text) != text)
        database = stack.enter_context(closing(open_journal(location).database))
        connection = stack.enter_context(database.snapshot())
        # Under one lock, so that the journal has no change that the definitions lack.
        with GitHistory(location).lock():
            journal = snapshot.dump(connection, mask) if with_history else None
            builder.add_definitions(with_history=with_history)
        save_bundle(builder.finish(journal), output)


def import_environment(home: Home, file: Path, name: str | None) -> tuple[Location, list[str]]:
    """The new environment is untrusted. Also returns the paths that were left out."""
    if name is not None:
        create.check_free(home, name)
    with create.staging(home) as root, ExitStack() as stack:
        stack.callback(discard_database, root / STATE)  # This does nothing after a success.
        bundle = Bundle(file, root.parent)
        left_out = bundle.check_out(root)
        own_name = bundle.name or _name_in_manifest(root) or file.stem
        if name is None and not ENVIRONMENT_NAME.fullmatch(own_name):
            raise InvalidInput(
                f"The bundle's name, {one_line(own_name, 80)!r}, cannot name an environment. "
                "Choose one with --as NAME."
            )
        if name is None and own_name in home.names():
            raise Conflict(f"{own_name!r} already exists. Import it with --as NAME.")
        name = name or own_name
        if name != own_name and create.set_manifest_keys(
            root, name=name, imported_from=own_name, imported_at=create.now()
        ):
            repository = Repository(root / ".git", root)
            repository.run("add", "--force", MANIFEST)
            repository.commit(f"Import as {name}")
        distrust(root)
        if journal := bundle.journal():
            database = open_database(configured_cluster(), name, root / STATE, journal_path(root))
            with closing(database), database.writing(sync=True) as connection, journal as lines:
                snapshot.load(Transaction(connection, time.time()), lines)
        return create.move_into_place(home, root, name), left_out


def _name_in_manifest(root: Path) -> str:
    try:
        return str(read_settings(root / MANIFEST).get("name") or "")
    except InvalidInput:
        return ""

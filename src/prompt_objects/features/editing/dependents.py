"""What names an object, and so would be left behind if it were deleted or renamed."""

from prompt_objects.core.definitions import Definitions


def dependents(definitions: Definitions, name: str) -> list[str]:
    """Each as a sentence without its full stop."""
    manifest = definitions.manifest
    return [
        *(
            f"{po.name} lists it"
            for po in definitions.objects.values()
            if name in po.capabilities and po.name != name
        ),
        *["the manifest's `default_po` names it"] * (manifest.default_po == name),
        *(f"`webhooks.{key}` goes to it" for key, to in manifest.webhooks.items() if to.to == name),
    ]


def renaming(before: Definitions, after: Definitions, path: str) -> list[str]:
    """A warning, if the file's object gets another name."""
    old, new = (
        next((po.name for po in each.objects.values() if po.path == path), None)
        for each in (before, after)
    )
    if not (old and new) or old == new:
        return []
    left = dependents(after, old)
    lost = f" Others depend on the old name: {'; '.join(left)}." if left else ""
    return [f"This renames {old} to {new}.{lost} Its threads and cases stay under the name {old}."]

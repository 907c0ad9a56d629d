"""Prints a hash of all that the bundle is built from."""

import hashlib
from pathlib import Path

WEB = Path(__file__).parent
SETTINGS = ("index.html", "package.json", "package-lock.json", "tsconfig.json", "vite.config.ts")
GENERATED = WEB / "src" / "api" / "schema.ts"

stamp = hashlib.sha256()
for file in sorted({*(WEB / "src").rglob("[!.]*.*"), *map(WEB.joinpath, SETTINGS)} - {GENERATED}):
    content = file.read_bytes().replace(b"\r\n", b"\n")
    stamp.update(file.relative_to(WEB).as_posix().encode() + hashlib.sha256(content).digest())
print(stamp.hexdigest())

import sys

# `python -m` puts the current folder first, where any file could stand in for a library.
if not sys.flags.safe_path:
    sys.path.append(sys.path.pop(0))

from prompt_objects.interfaces.cli import main

main()

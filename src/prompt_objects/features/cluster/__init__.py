"""Many machines: PostgreSQL holds the journal, and Temporal says which process does what.

Nothing here is imported unless both are configured.
"""

from importlib.util import find_spec

from prompt_objects.core.errors import InvalidInput

if not (find_spec("psycopg") and find_spec("temporalio")):
    raise InvalidInput(
        "A cluster needs more packages. Install Prompt Objects with the extra `cluster`."
    )

"""An environment on disk: where it is, what its files define, and their history."""

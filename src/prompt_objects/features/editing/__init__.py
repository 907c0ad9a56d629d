"""A person's edits to definitions, by hand or drafted by a model."""

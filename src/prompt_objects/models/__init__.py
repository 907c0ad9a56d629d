"""Each provider behind `core.model.Model`. Importing this package loads none of their libraries."""

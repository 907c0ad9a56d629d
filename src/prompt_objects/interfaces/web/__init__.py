"""The HTTP interface. This file imports nothing, so that the client loads quickly."""

"""Stands in for `zoneinfo`, as a datetime here can have only a fixed offset."""

from prompt_objects.capabilities.sandbox.hosted import call


def in_zone(moment: object, zone: str) -> object:
    """The same instant in that zone. A naive datetime is taken to be a time in that zone."""
    return call("in_zone", moment, zone)

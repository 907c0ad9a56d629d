"""Primitives that ship with the package. An object must list one to use it."""

"""Parsing and editing each kind of file that people write."""

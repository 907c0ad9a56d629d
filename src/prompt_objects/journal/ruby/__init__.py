"""Importing the Ruby gem's sessions.db."""

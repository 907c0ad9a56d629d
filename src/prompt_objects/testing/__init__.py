"""Tools for testing objects without a real model."""

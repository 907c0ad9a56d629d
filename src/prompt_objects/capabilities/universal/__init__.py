"""Capabilities that every object has without listing them."""

"""Making an environment from a template, a bundle or another environment."""

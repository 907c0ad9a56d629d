"""The full-screen terminal interface, in Textual."""

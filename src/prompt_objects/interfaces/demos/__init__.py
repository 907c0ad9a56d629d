"""`prompt_objects demo`: five demos on the terminal interface, each in a clean copy."""

"""`improve`: a search for a better prompt, which is applied only if its gain is proved."""

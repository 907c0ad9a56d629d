"""What an object can call, and who may call what."""

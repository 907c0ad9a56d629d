"""`commands: sandbox`: the operating system's fence around a command.

Mounts protect the files that exist. Nothing stops a command from making a new one with a protected
name, so a cleanup moves those away when it ends.
"""

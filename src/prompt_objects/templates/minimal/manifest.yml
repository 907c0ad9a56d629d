description: One assistant that reads your files and can create other objects
default_po: assistant

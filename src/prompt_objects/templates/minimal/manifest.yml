description: One assistant that reads files and creates specialists
default_po: assistant

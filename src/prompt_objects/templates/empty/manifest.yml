description: One assistant that sets up the objects that you describe
default_po: assistant

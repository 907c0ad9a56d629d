description: One assistant that builds a team of objects from your description
default_po: assistant

description: A writing team that drafts, edits and checks facts
default_po: coordinator

description: One object that starts with only a memory, and adds tools as it needs them
default_po: basic

description: One object with no capabilities, which gains them as it needs them
default_po: basic

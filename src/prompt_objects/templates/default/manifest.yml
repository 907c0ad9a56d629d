description: An assistant and the demo team, made on first use
default_po: assistant

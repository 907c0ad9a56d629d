description: A player, an analyst and a strategist that learn ARC-AGI-3 games by playing them
default_po: player

# Set ARC_API_KEY, or let the player ask for it. Listed here, it is kept from models and the journal.
# ARC_BASE_URL names another server than https://three.arcprize.org.
secrets:
  ARC_API_KEY: []

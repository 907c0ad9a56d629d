description: A Sonic Pi ensemble with chords, samples, transforms and its own patches
default_po: conductor

# When these are spent the musicians stop rewriting, and their last parts play on.
limits:
  daily_cost_usd: 3
  daily_model_calls: 1500

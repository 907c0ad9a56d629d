description: A conductor who creates a Sonic Pi band for any style
default_po: conductor

# When these are spent the musicians stop rewriting, and their last parts play on.
limits:
  daily_cost_usd: 3
  daily_model_calls: 1500

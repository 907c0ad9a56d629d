description: A Sonic Pi band that plays quiet background music for a talk
default_po: conductor
model: gemini:gemini-3.8-flash

# When these are spent the musicians stop rewriting, and their last parts play on.
limits:
  daily_cost_usd: 3
  daily_model_calls: 1500

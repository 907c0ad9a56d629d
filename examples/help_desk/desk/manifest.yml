description: A shop's help desk
default_po: helper
limits: {daily_cost_usd: 1}

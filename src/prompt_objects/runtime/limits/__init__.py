"""What bounds a run: budgets, permits and locks."""

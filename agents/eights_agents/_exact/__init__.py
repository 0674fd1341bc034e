"""Exact answers for small games: `tree` holds one, `asking` reads an agent's strategy, and `solving` finds the best."""

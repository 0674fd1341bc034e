"""Playing deals: the agents of a run, their matches, and the units of work."""

"""A quick examination of one bot, for its author."""

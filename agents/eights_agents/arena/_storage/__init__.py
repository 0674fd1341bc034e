"""Results and unfinished runs on disk."""

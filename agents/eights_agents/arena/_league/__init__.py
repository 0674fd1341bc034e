"""Leagues. Each pairing is a run of its own, which is stored until one of its two entries changes."""

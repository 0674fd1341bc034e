"""Standings that last: each pairing is a run of its own, kept until one of its two entries changes."""

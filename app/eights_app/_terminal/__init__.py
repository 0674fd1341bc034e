"""The terminal: playing, hints, replays and listings."""
